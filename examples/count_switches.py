"""The commonest context switches: count_switches.py sched.data"""

import collections
import sys

import perfly

with perfly.open(sys.argv[1]) as recording:
    switches = recording.samples("sched:sched_switch")
    counts = collections.Counter((sample.prev_comm, sample.prev_state, sample.next_pid) for sample in switches)

for (comm, state, next_pid), count in counts.most_common(10):
    print(f"{count:8} {comm} in state {state} -> {next_pid}")
