"""A script for perf's own module, which watches every CPU while two processes take turns. Prints JSON."""

import json
import os
import sys

if sys.argv[1] == "perfly":
    from perfly import perf
else:
    import perf


class tracepoint(perf.evsel):
    def __init__(self, system, name):
        fields = perf.SAMPLE_PERIOD | perf.SAMPLE_TID | perf.SAMPLE_CPU | perf.SAMPLE_RAW | perf.SAMPLE_TIME
        config = perf.tracepoint(system, name)
        perf.evsel.__init__(
            self, type=perf.TYPE_TRACEPOINT, config=config, freq=0, sample_period=1, wakeup_events=1, sample_type=fields
        )


def take_turns():
    """The child, named pong, sleeps at least once for each turn."""
    there, back = os.pipe(), os.pipe()
    child = os.fork()
    if child == 0:
        with open("/proc/self/comm", "w") as comm:
            comm.write("pong")
        for _ in range(20):
            os.read(there[0], 1)
            os.write(back[1], b"x")
        os._exit(0)
    for _ in range(20):
        while True:
            with open(f"/proc/{child}/stat") as stat:
                if "(pong) S" in stat.read():
                    break
            os.sched_yield()
        os.write(there[1], b"x")
        os.read(back[0], 1)
    os.waitpid(child, 0)
    return child


cpus = perf.cpu_map()
events = perf.evlist(cpus, perf.thread_map(-1))
events.add(tracepoint("sched", "sched_switch"))
events.open()
events.mmap()
pong = take_turns()
ready = events.poll(timeout=-1)
switches = []
for cpu in cpus:
    while event := events.read_on_cpu(cpu):
        if isinstance(event, perf.sample_event) and event.prev_pid == pong and event.prev_state == 1:
            own = [event.sample_cpu == cpu, event.sample_tid == pong, event.common_pid == pong, event.sample_period]
            types = [type(getattr(event, name)).__name__ for name in ("next_comm", "next_pid", "sample_time")]
            switches.append([event.prev_comm, event.prev_prio, event.type, repr(event), *own, *types])
print(json.dumps({"ready": ready > 0, "unknown": perf.tracepoint("sched", "nothing"), "switches": switches}))
