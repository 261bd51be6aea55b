"""Recordings whose every time is chosen, so that each figure is exact."""

import json
import pathlib

import pytest
from support import builder
from support.environment import DATA, perfly
from support.waits import entries, waits

LOST_SAMPLES, SWITCH, SWITCH_OUT, PREEMPTED = 13, 14, 1 << 13, 1 << 14
LOCK, CONDITION, DISK, PIPE = 1, 2, 4, 6
KERNEL = 0xFFFFFFFF81000000
KERNEL_FUNCTIONS = ["_text", "try_to_wake_up", "futex_wake", "hrtimer_wakeup", "asm_common_interrupt", "_etext"]
MILLISECOND = 1_000_000
OPTIONS = ["--kallsyms", "kallsyms"]


class Scenario:
    def __init__(self, big_endian=False, **names):
        self.recording = recording = builder.Recording(big_endian)
        fields = builder.DEFAULT | builder.CALLCHAIN | builder.RAW
        self.off = recording.event("off-cpu", config=3, sample_type=fields)
        self.wakeup = recording.event("off-cpu-wakeup", config=9, sample_type=fields)
        self.short = recording.event(
            "off-cpu-short", config=9, config1=100 * MILLISECOND, sample_type=builder.DEFAULT | builder.RAW
        )
        recording.kernel_map(KERNEL, 0x1000)
        for name, tid in names.items():
            recording.comm(tid, name, time=100)

    def facts(self, cause=0, subject="", idle=False, elapsed=0, runnable=0):
        head = self.recording.pack("BBH", cause, 0, idle | bool(elapsed) << 1 | bool(runnable) << 2)
        return head + self.recording.words([n for n in (elapsed, runnable) if n]) + b"\0" + subject.encode() + b"\0"

    def leave(self, tid, time, cause, subject="", preempted=False, **more):
        self.recording.sample(self.off, pid=tid, time=time, raw=self.facts(cause, subject, **more))
        self.recording.side_band(SWITCH, b"", SWITCH_OUT | PREEMPTED * preempted, pid=tid, time=time + 1)

    def wake(self, tid, time, by, name="waker", through="futex_wake"):
        chain = [builder.KERNEL_MARK, *(KERNEL + 16 * KERNEL_FUNCTIONS.index(f) for f in ("try_to_wake_up", through))]
        raw = self.recording.pack("i", tid) + name.encode() + b"\0" + self.facts()
        self.recording.sample(self.wakeup, pid=by, time=time, mode=builder.KERNEL, callchain=chain, raw=raw)

    def resume(self, tid, time):
        self.recording.side_band(SWITCH, b"", pid=tid, time=time)

    def mark(self, event, time):
        self.recording.side_band(LOST_SAMPLES, bytes(8), time=time, event=event)

    def write(self):
        self.recording.write(pathlib.Path("perf.data"))
        lines = [f"{KERNEL + 16 * index:x} T {name}\n" for index, name in enumerate(KERNEL_FUNCTIONS)]
        pathlib.Path("kallsyms").write_text("".join(lines))


def totals(report):
    return {(each["cause"], each["waited_on"]): (each["count"], each["total_ns"]) for each in entries(report)}


@pytest.mark.parametrize("big_endian", [False, True])
def test_sleep_the_wait_after_it_and_preemption_are_kept_apart(big_endian):
    scenario = Scenario(big_endian, app=7)
    scenario.leave(7, 1000, DISK, "/log")
    scenario.wake(7, 1700, by=9)
    scenario.resume(7, 1750)
    scenario.leave(7, 2000, LOCK, preempted=True)
    scenario.wake(7, 2100, by=9)
    scenario.resume(7, 2300)
    scenario.recording.exit(7, time=3000)
    scenario.write()
    report = waits(*OPTIONS)
    assert totals(report) == {("disk", "/log"): (1, 700), ("cpu", "runnable"): (1, 50), ("cpu", "preempted"): (1, 300)}
    [thread] = report["threads"]
    assert [thread[f"{state}_ns"] for state in ("total", "running", "sleeping")] == [2900, 1850, 700]
    assert totals(waits(*OPTIONS, "--time", ".000001600,.000001720")) == {
        ("disk", "/log"): (1, 100),
        ("cpu", "runnable"): (1, 20),
    }
    lines = map(json.loads, perfly("script", "--json", "--wall", *OPTIONS).stdout.splitlines())
    assert [(line["state"], line["period"], line.get("waker_tid")) for line in lines] == [
        ("sleeping", 700, 9),
        ("runnable", 50, None),
        ("preempted", 300, None),
        ("running", 1850, None),
    ]


def test_count_total_p99_and_maximum():
    scenario = Scenario(app=7)
    for length in range(1, 201):
        scenario.leave(7, 1000 * length, LOCK)
        scenario.resume(7, 1001 * length + 1)
    scenario.write()
    [cause] = waits()["causes"]
    assert [cause[key] for key in ("count", "total_ns", "p99_ns", "max_ns")] == [200, 20300, 199, 201]


def test_waits_that_the_recorder_held_back_begin_when_they_did():
    scenario = Scenario(app=7)
    short = scenario.facts(PIPE, "pipe:[5]", elapsed=300, runnable=40)
    scenario.recording.sample(scenario.short, pid=7, time=1300, raw=short)
    scenario.recording.sample(scenario.off, pid=7, time=2500, raw=scenario.facts(DISK, "/log", elapsed=500))
    scenario.resume(7, 4000)
    scenario.write()
    report = waits()
    assert totals(report) == {("pipe", "pipe:[5]"): (1, 260), ("cpu", "runnable"): (1, 40), ("disk", "/log"): (1, 2000)}
    assert report["threads"][0]["running_ns"] == 900 + 700


@pytest.mark.parametrize(
    ("through", "waker", "tids"),
    [("futex_wake", "other", [9]), ("hrtimer_wakeup", "(timer)", []), ("asm_common_interrupt", "(interrupt)", [])],
)
def test_a_thread_that_was_only_interrupted_is_not_the_waker(through, waker, tids):
    scenario = Scenario(app=7)
    scenario.leave(7, 1000, LOCK)
    scenario.wake(7, 1700, by=9, name="other", through=through)
    scenario.resume(7, 1700 + 1)
    scenario.write()
    [found] = entries(waits(*OPTIONS))[0]["wakers"]
    assert (found["comm"], found["tids"]) == (waker, tids)
    assert entries(waits())[0]["wakers"] == []  # without the kernel's names, it could be either


def test_a_wake_up_just_before_the_switch_ends_the_sleep_unless_another_does():
    scenario = Scenario(app=7)
    scenario.wake(7, 990, by=9, name="in time")
    scenario.leave(7, 1000, LOCK, "first")
    scenario.resume(7, 1300)
    scenario.wake(7, 1990, by=9, name="needless")
    scenario.leave(7, 2000, LOCK, "second")
    scenario.wake(7, 2500, by=9, name="later")
    scenario.resume(7, 2510)
    scenario.wake(7, 2990, by=9, name="needless")
    scenario.leave(7, 3000, LOCK, "never ended")
    scenario.mark(scenario.off, 4000)
    scenario.write()
    found = {
        each["waited_on"]: (each["total_ns"], [waker["comm"] for waker in each["wakers"]])
        for each in entries(waits(*OPTIONS))
    }
    assert found == {
        "first": (0, ["in time"]),
        "second": (500, ["later"]),
        "never ended": (1000, []),
        "runnable": (310, []),
    }


def test_longest_follows_the_chain_of_wakers():
    scenario = Scenario(first=7, second=8, third=9, worker=10)
    scenario.leave(10, 200, CONDITION, idle=True)
    scenario.leave(8, 300, DISK, "/before")
    scenario.resume(8, 900)
    scenario.leave(7, 1000, LOCK, "outer")
    scenario.leave(8, 1100, LOCK, "inner")
    scenario.leave(9, 1200, DISK, "/log")
    scenario.wake(9, 4000, by=0, through="asm_common_interrupt")
    scenario.resume(9, 4010)
    scenario.wake(8, 4100, by=9, name="third")
    scenario.resume(8, 4110)
    scenario.wake(7, 4500, by=8, name="second")
    scenario.resume(7, 4510)
    scenario.write()
    [chain] = waits("--longest=1", *OPTIONS)["longest"]
    assert [(link["comm"], link["waited_on"], link["length_ns"], link["waker"]["comm"]) for link in chain] == [
        ("first", "outer", 3500, "second"),
        ("second", "inner", 3000, "third"),
        ("third", "/log", 2800, "(interrupt)"),
    ]
    assert "meanwhile third[9] at 0.000001: disk, /log" in perfly("waits", "--longest=1", *OPTIONS).stdout


def test_names_stay_text_and_many_subjects_become_one_row():
    scenario = Scenario(app=7)
    for index in range(9):
        scenario.leave(7, 1000 * (index + 1), DISK, f"/\x1b[2J{index}")
        scenario.resume(7, 1000 * (index + 1) + 500 - index)
    scenario.write()
    text = perfly("waits").stdout
    assert "/\\x1b[2J4" in text
    assert "(4 others)" in text
    assert "\x1b" not in text
    assert len(entries(waits())) == 9


def test_facts_that_are_cut_short_are_told():
    scenario = Scenario(app=7)
    scenario.recording.sample(scenario.off, pid=7, time=1000, raw=bytes([LOCK, 0, 14, 0]) + b"\xff" * 8)
    scenario.write()
    assert "cut short" in perfly("waits").stderr


def test_a_recording_without_waits_is_refused_with_the_remedy():
    recording = builder.Recording()
    recording.sample(recording.event())
    recording.write(pathlib.Path("perf.data"))
    assert "record --off-cpu" in perfly("waits", check=False).stderr
    assert "for recording" in perfly("waits", "-i", "perf.data", "--off-cpu-thresh", "1", check=False).stderr


def test_the_schedulers_tracepoints_give_what_sched_summary_finds():
    given = ["-i", DATA / "sched" / "workload.data"]
    summary = json.loads(perfly("sched", "summary", "--json", *given).stdout)
    expected = {each["tid"]: each for each in summary["threads"]}
    report = waits(*given)
    assert len(report["threads"]) > 3
    for thread in report["threads"]:
        peer = expected[thread["tid"]]
        assert thread["preempted_ns"] + thread["runnable_ns"] == peer["waiting_ns"]
        assert thread["sleeping_ns"] == peer["sleeping_ns"] + peer["idle_ns"]
    asleep = sum(
        each[f"{state}_ns"] for each in report["threads"] for state in ("sleeping", "uninterruptible", "stopped")
    )
    assert sum(cause["total_ns"] for cause in report["causes"] if cause["cause"] != "cpu") == asleep
    assert any(each["wakers"] for each in entries(report))


@pytest.mark.parametrize(("is_cut_off", "running"), [(False, {7: 5000, 8: 5000}), (True, {7: 4850, 8: 4900})])
def test_a_wait_that_a_killed_recorder_had_yet_to_tell_of_is_not_running_time(is_cut_off, running):
    scenario = Scenario(early=7, late=8, last=9)
    for tid, time in ((7, 1000), (8, 4900)):
        scenario.resume(tid, 100 + time * MILLISECOND)
    scenario.mark(scenario.short, 100 + 4950 * MILLISECOND)
    scenario.leave(9, 99 + 5000 * MILLISECOND, DISK)
    if not is_cut_off:
        scenario.mark(scenario.off, 100 + 5000 * MILLISECOND)
    scenario.write()
    result = perfly("waits", "--json", *OPTIONS)
    threads = {thread["tid"]: thread["running_ns"] for thread in json.loads(result.stdout)["threads"]}
    assert {tid: threads[tid] / MILLISECOND for tid in running} == running
    assert ("up to 150 ms at their ends are left out" in result.stderr) == is_cut_off
