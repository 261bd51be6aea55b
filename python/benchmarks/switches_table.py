"""The same count through table() and DuckDB. Also writes how long it took without importing DuckDB."""

import sys
import time

import duckdb

start = time.perf_counter(), time.process_time()

import perfly  # noqa: E402

switches = perfly.open(sys.argv[1]).table("sched:sched_switch", ["prev_comm", "prev_state", "next_pid"])
counts = duckdb.sql("select prev_comm, prev_state, next_pid, count(*) from switches group by all").fetchall()
print(len(counts), sum(row[3] for row in counts))
print(time.perf_counter() - start[0], time.process_time() - start[1])
