"""The same count through table() and polars. Also writes how long it took without importing polars."""

import sys
import time

import polars

start = time.perf_counter(), time.process_time()

import perfly  # noqa: E402

switches = perfly.open(sys.argv[1]).table("sched:sched_switch", ["prev_comm", "prev_state", "next_pid"])
counts = polars.DataFrame(switches).group_by(switches.columns).len()
print(len(counts), counts["len"].sum())
print(time.perf_counter() - start[0], time.process_time() - start[1])
