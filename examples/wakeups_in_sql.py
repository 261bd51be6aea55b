"""Who wakes whom, asked of DuckDB: wakeups_in_sql.py sched.data"""

import sys

import duckdb
import perfly

wakeups = perfly.open(sys.argv[1]).table(["sched:sched_wak*"], ["event", "sample_comm", "comm"])
query = "select event, sample_comm, comm, count(*) as times from wakeups group by all order by times desc, 1, 2, 3"
for event, waker, woken, times in duckdb.sql(query).fetchmany(10):
    print(f"{times:8} {event} {waker} -> {woken}")
