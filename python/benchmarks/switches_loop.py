"""Counts switches in a plain loop."""

import sys

import perfly

counts: dict[tuple[str, int, int], int] = {}
for sample in perfly.open(sys.argv[1]).samples("sched:sched_switch"):
    key = (sample.prev_comm, sample.prev_state, sample.next_pid)
    counts[key] = counts.get(key, 0) + 1
print(len(counts), sum(counts.values()))
