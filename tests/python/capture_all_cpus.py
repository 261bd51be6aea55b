"""Captures every CPU until a command has been seen to sleep. Prints JSON."""

import json

import perfly

with perfly.capture("sched:sched_switch", all_cpus=True, command=["sleep", "600"]) as samples:
    sleep = next(sample for sample in samples if sample.prev_comm == "sleep" and sample.prev_state == 1)
    other = next(sample for sample in samples if sample.prev_pid != samples.pid)
print(json.dumps([sleep.prev_pid == samples.pid, sleep.comm, other.event, samples.returncode]))
