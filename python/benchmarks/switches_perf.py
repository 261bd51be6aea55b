"""The same count, for `perf script -s`."""

counts: dict[tuple[str, int, int], int] = {}


def sched__sched_switch(
    event: str,
    context: object,
    cpu: int,
    seconds: int,
    nanoseconds: int,
    pid: int,
    comm: str,
    callchain: object,
    prev_comm: str,
    prev_pid: int,
    prev_prio: int,
    prev_state: int,
    next_comm: str,
    next_pid: int,
    next_prio: int,
) -> None:
    key = (prev_comm, prev_state, next_pid)
    counts[key] = counts.get(key, 0) + 1


def trace_end() -> None:
    print(len(counts), sum(counts.values()))
