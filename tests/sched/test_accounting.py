"""Intervals, delays and their explanations in recordings whose every event is chosen."""

import pytest
from support.builder import CALLCHAIN, DEFAULT, KERNEL_MARK, RAW
from support.sched_scenario import (
    HARD_INTERRUPT,
    IDLE,
    PREEMPTED,
    SOFT_INTERRUPT,
    D,
    S,
    Scenario,
    Z,
    format_text,
    nanoseconds,
    report,
    rows,
    sched,
    split_of,
)

WHOLE_SPLIT = {"total": 1000, "running": 370, "waiting": 230, "sleeping": 100, "uninterruptible": 300}


def round_of_states(wake="waking", **options):
    """Thread 10 goes through each state on CPU 0, which thread 20 has otherwise."""
    scenario = Scenario(**{"events": ["switch", wake] if wake else ["switch"], **options})
    scenario.switch(0, 0, 20, PREEMPTED, 10)
    scenario.switch(100, 0, 10, S, 20)
    if wake:
        scenario.wake(200, 0, 20, 10, wake)
    scenario.switch(230, 0, 20, PREEMPTED, 10)
    scenario.switch(300, 0, 10, PREEMPTED, 20, priority=100)
    scenario.switch(450, 0, 20, 0, 10)
    scenario.switch(500, 0, 10, D, 20)
    if wake:
        scenario.wake(800, 0, 20, 10, wake)
    scenario.switch(850, 0, 20, 0, 10)
    scenario.switch(1000, 0, 10, Z, 20)
    scenario.switch(1200, 0, 20, IDLE, 0)
    return scenario


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("container", [{}, {"pipe": True}, {"compressed": 81}, {"pipe": True, "compressed": 83}])
def test_every_kind_of_input_gives_the_same_split(tmp_path, big_endian, container):
    assert split_of(round_of_states(big_endian=big_endian).write(tmp_path, **container), 10) == WHOLE_SPLIT


def test_standard_input(tmp_path):
    scenario = round_of_states()
    piped = sched("timehist", "-", "-S", input=scenario.recording.pipe_bytes(), text=False).stdout.decode()
    assert piped == sched("timehist", scenario.write(tmp_path), "-S").stdout
    assert "t10[10]" in piped


def test_sched_wakeup_stands_in_for_sched_waking(tmp_path):
    assert split_of(round_of_states("wakeup").write(tmp_path), 10) == WHOLE_SPLIT


def test_sched_waking_is_preferred(tmp_path):
    scenario = round_of_states(events=["switch", "wakeup", "waking"])
    scenario.wake(150, 0, 20, 10, "wakeup")
    assert split_of(scenario.write(tmp_path), 10) == WHOLE_SPLIT


def test_without_wakeups_only_preemption_is_a_delay(tmp_path):
    path = round_of_states(None).write(tmp_path)
    assert split_of(path, 10) == {**WHOLE_SPLIT, "waiting": 150, "sleeping": 130, "uninterruptible": 350}
    assert "neither sched_waking nor sched_wakeup" in sched("latency", path).stderr


def test_names_may_be_of_dynamic_length(tmp_path):
    formats = {"waking": format_text("waking", "__data_loc char[] comm, pid_t pid, int prio, int target_cpu")}
    scenario = round_of_states(formats=formats)
    scenario.names[30] = "never-runs"
    scenario.wake(1100, 0, 20, 30)
    path = scenario.write(tmp_path)
    assert split_of(path, 10) == WHOLE_SPLIT
    assert split_of(path, 30, "--comms", "never-runs") == {"total": 100, "waiting": 100}


def test_the_bar_shows_the_split(tmp_path):
    lines = sched("summary", round_of_states().write(tmp_path), "-t", "10").stdout.splitlines()
    assert lines[1].split() == [
        "t10[10]",
        "1.000",
        "0.370",
        "0.230",
        "0.100",
        "0.300",
        "|###########+++++++...DDDDDDDDD|",
    ]


def test_summary_sorts_by_a_column(tmp_path):
    path = round_of_states().write(tmp_path)
    for options, tids in [([], [20, 10]), (["-s", "sleeping"], [10, 20])]:
        assert [thread["tid"] for thread in report("summary", path, *options)["threads"]] == tids


def test_a_time_window_cuts_intervals(tmp_path):
    path = round_of_states().write(tmp_path)
    window = ["--time", "1.000250,1.000600"]
    assert split_of(path, 10, *window) == {"total": 350, "running": 100, "waiting": 150, "uninterruptible": 100}
    first = rows("timehist", path, *window)[0]
    assert (first["run_ns"], first["wait_ns"], first["delay_ns"]) == (50_000, 130_000, 30_000)
    assert report("latency", path, "--tid", "10", *window)["total"]["total_delay_ns"] == 150_000


def test_filters_by_cpu_and_priority(tmp_path):
    scenario = round_of_states()
    scenario.switch(10, 1, 30, PREEMPTED, 31)
    scenario.switch(17, 1, 31, S, 30)
    path = scenario.write(tmp_path)
    assert {thread["tid"] for thread in report("summary", path, "-C", "1")["threads"]} == {30, 31}
    assert report("latency", path, "-C", "1")["total"]["total_delay_ns"] == 7000
    assert [delay["tid"] for delay in report("why", path, "-C", "1")["delays"]] == [30]
    assert [row["time"] for row in rows("timehist", path, "--prio", "0,99-101")] == [nanoseconds(300)]


def test_runtime_is_the_kernels_if_recorded(tmp_path):
    assert report("latency", round_of_states().write(tmp_path), "-t", "10")["total"]["runtime_ns"] == 370_000
    scenario = round_of_states(events=["switch", "waking", "stat_runtime"])
    scenario.runtime(99, 0, 10, 95)
    assert report("latency", scenario.write(tmp_path), "-t", "10")["total"]["runtime_ns"] == 95_000


def test_percentiles_and_histogram(tmp_path):
    scenario = Scenario()
    for index in range(2000):
        start, delay = index * 3000, index * 7 % 2000 + 1  # each of 1 to 2000 once
        scenario.switch(start, 0, 10, PREEMPTED, 0)
        scenario.switch(start + delay, 0, 0, 0, 10)
    path = scenario.write(tmp_path)
    latency = report("latency", path, "--percentiles", "--histogram")
    assert latency["tasks"][0]["percentiles_ns"] == {"p50": 10**6, "p90": 1800_000, "p99": 1980_000, "p99.9": 1998_000}
    buckets = [(bucket["low_ns"] // 1000, bucket["count"]) for bucket in latency["histogram"]]
    assert buckets == [(2**n, 2**n) for n in range(10)] + [(1024, 977)]
    text = sched("latency", path, "--percentiles", "--histogram").stdout
    assert text.count("1.000 |      1.800 |      1.980 |      1.998 |") == 2
    assert "1024 ..      2048 |       977 |  48.85% | " + "#" * 50 in text


def test_a_wakeup_may_overtake_the_switch_to_sleep(tmp_path):
    scenario = Scenario()
    scenario.switch(0, 0, 0, 0, 10)
    scenario.wake(99, 1, 20, 10)
    scenario.switch(100, 0, 10, S, 0)
    scenario.switch(140, 0, 0, 0, 10)
    path = scenario.write(tmp_path)
    assert split_of(path, 10) == {"total": 140, "running": 100, "waiting": 40}
    (delay,) = report("why", path)["delays"]
    assert (delay["tid"], delay["delay_ns"], [wakeup["tid"] for wakeup in delay["wakeups"]]) == (10, 40_000, [20])
    assert "t10[10] waited 0.040 ms" in sched("latency", path).stderr


def starved_thread(cpus):
    scenario = Scenario()
    scenario.recording.features[7] = scenario.recording.pack("II", cpus, cpus)
    scenario.switch(0, 0, 11, S, 10)
    scenario.wake(100, 0, 10, 11, target=0)
    scenario.switch(4100, 0, 10, PREEMPTED, 12)
    scenario.wake(5100, 0, 12, 13, target=0)
    return scenario


def test_why_explains_a_wait_that_never_ends(tmp_path):
    path = starved_thread(cpus=1).write(tmp_path)
    assert sched("why", path, "--top", "1").stdout.splitlines() == [
        "1. t11[11] waited 5.000 ms for CPU 0, from 1.000100 to 1.005100, and still waited when the recording ended",
        "   it was woken by t10[10] on CPU 0",
        "   meanwhile the CPU was held by",
        "          4.000 ms  80.0%  t10[10] on CPU 0, priority 120",
        "          1.000 ms  20.0%  t12[12] on CPU 0, priority 120",
    ]
    assert [(delay["tid"], delay["has_ended"]) for delay in report("why", path)["delays"]] == [(11, False), (10, False)]
    assert "t11[11] waited 5.000 ms" in sched("latency", path).stderr


def test_a_wait_may_have_ended_on_a_cpu_that_was_not_recorded(tmp_path):
    assert report("why", starved_thread(cpus=2).write(tmp_path))["delays"] == []


def test_a_reused_tid_is_a_new_thread(tmp_path):
    scenario = round_of_states(events=["switch", "waking", "wakeup_new"])
    scenario.wake(1300, 0, 0, 10, "wakeup_new")
    scenario.switch(1340, 0, 0, 0, 10)
    threads = report("summary", scenario.write(tmp_path), "-t", "10")["threads"]
    assert [(thread["total_ns"], thread["waiting_ns"]) for thread in threads] == [(10**6, 230_000), (40_000, 40_000)]


def test_tracepoints_outrank_records_from_a_pid_namespace(tmp_path):
    scenario = Scenario()
    scenario.recording.comm(10, "t10-inner")
    scenario.switch(0, 0, 5000, S, 10, sampled=10)
    scenario.switch(70, 0, 10, S, 5000, sampled=0)
    path = scenario.write(tmp_path)
    assert [(row["comm"], row["pid"]) for row in rows("timehist", path)] == [("t5000", None), ("t10", None)]
    assert "pid namespace" in sched("timehist", path).stderr


def test_why_follows_wakeups_back_and_the_thread_across_cpus(tmp_path):
    scenario = Scenario(["switch", "waking", "migrate_task"])
    scenario.switch(0, 0, 10, S, 40)
    scenario.switch(0, 1, 20, S, 0)
    scenario.switch(0, 2, 30, S, 0)
    scenario.wake(10, 2, 0, 30, target=2, flags=HARD_INTERRUPT)
    scenario.switch(11, 2, 0, 0, 30)
    scenario.wake(20, 2, 30, 20, target=1)
    scenario.switch(22, 1, 0, 0, 20)
    scenario.wake(100, 1, 20, 10, target=0)
    scenario.migrate(400, 1, 20, 10, 0, 1)
    scenario.switch(450, 1, 20, S, 50)
    scenario.switch(600, 1, 50, S, 10)
    path = scenario.write(tmp_path)

    assert [delay["delay_ns"] for delay in report("why", path)["delays"]] == [500_000, 2000, 1000]
    assert sched("why", path, "--top", "1").stdout.splitlines() == [
        "1. t10[10] waited 0.500 ms for CPU 1, from 1.000100 to 1.000600",
        "   it was woken by t20[20] on CPU 1",
        "     which was woken by t30[30] on CPU 2, 0.080 ms earlier",
        "     which was woken by an interrupt on CPU 2 (idle), 0.010 ms earlier",
        "   meanwhile the CPU was held by",
        "          0.300 ms  60.0%  t40[40] on CPU 0, priority 120",
        "          0.150 ms  30.0%  t50[50] on CPU 1, priority 120",
        "          0.050 ms  10.0%  t20[20] on CPU 1, priority 120",
    ]


def test_why_does_not_blame_an_interrupted_thread(tmp_path):
    scenario = Scenario()
    scenario.wake(0, 0, 30, 20)
    scenario.switch(1, 0, 30, S, 20)
    scenario.wake(10, 0, 20, 10, flags=SOFT_INTERRUPT)
    scenario.switch(90, 0, 20, S, 10)
    (delay,) = report("why", scenario.write(tmp_path), "--tid", "10")["delays"]
    assert [wakeup["context"] for wakeup in delay["wakeups"]] == ["softirq"]


def test_why_remembers_every_holder_of_a_long_wait(tmp_path):
    scenario = Scenario(["switch"])
    scenario.switch(0, 0, 10, PREEMPTED, 20)
    for time in range(1, 20000):
        scenario.switch(time, 0, 21 - time % 2, 0, 20 + time % 2)
    scenario.switch(20000, 0, 21, 0, 10)
    path = scenario.write(tmp_path)
    (delay,) = report("why", path, "--top", "1")["delays"]
    assert (delay["preempted_in"], delay["unexplained_ns"]) == ("R+", 0)
    assert [(holder["tid"], holder["stays"]) for holder in delay["holders"]] == [(20, 10000), (21, 10000)]
    assert sched("timehist", path, "--jobs", "1").stdout == sched("timehist", path, "--jobs", "4").stdout


def test_why_divides_long_waits_that_overlap_and_move(tmp_path):
    scenario = Scenario(["switch", "waking", "migrate_task"])
    scenario.switch(0, 1, 30, S, 31)
    scenario.switch(0, 0, 10, PREEMPTED, 20)
    for turn in range(1, 18000):
        scenario.switch(2 * turn, 0, 21 - turn % 2, 0, 20 + turn % 2)
        if turn == 5000:
            scenario.wake(10001, 0, 20, 11, target=0)
        if turn == 9000:
            scenario.migrate(18001, 0, 20, 10, 0, 1)
    scenario.switch(36000, 0, 21, 0, 11)
    scenario.switch(36000, 1, 31, S, 10)
    delays = report("why", scenario.write(tmp_path), "--top", "2")["delays"]
    held = [{holder["tid"]: holder["held_ns"] // 1000 for holder in delay["holders"]} for delay in delays]
    assert held == [{31: 17999, 20: 9001, 21: 9000}, {20: 12999, 21: 13000}]


def test_call_chains_leave_out_the_scheduler(tmp_path):
    functions = ["__schedule", "schedule", "pipe_read", "vfs_read", "ksys_read", "_text"]
    addresses = [0xFFFFFFFF81000500 - 0x100 * index for index in range(len(functions))]
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_text("".join(f"{at:x} T {name}\n" for at, name in sorted(zip(addresses, functions, strict=True))))
    scenario = Scenario(sample_type=DEFAULT | RAW | CALLCHAIN)
    scenario.recording.kernel_map(addresses[-1], 0x1000)
    chain = [KERNEL_MARK, *(at + 4 for at in addresses[:5])]
    scenario.switch(0, 0, 10, S, 0, callchain=chain)
    scenario.switch(300, 0, 0, 0, 10, callchain=chain[:3])
    path = scenario.write(tmp_path)

    def timehist(*options):
        return sched("timehist", path, "--kallsyms", kallsyms, *options).stdout

    assert "0.000    pipe_read <- vfs_read <- ksys_read\n" in timehist()
    assert "0.000    pipe_read <- vfs_read\n" in timehist("--max-stack", "2")
    assert "pipe_read" not in timehist("--no-call-graph")
    assert "0.300    pipe_read <- vfs_read <- ksys_read\n" in timehist("-I")
    assert "0.300         1  pipe_read <- vfs_read <- ksys_read\n" in timehist("-I", "-s")


def test_map_for_named_tasks(tmp_path):
    scenario = Scenario()
    for time, cpu, previous, following in [(0, 0, 0, 20), (1, 1, 0, 10), (2, 0, 20, 0), (3, 1, 10, 30)]:
        scenario.switch(time, cpu, previous, 0, following)
    path = scenario.write(tmp_path)
    expected = ["   -  *A0       1.000001 secs A0 => t10:10", "   .  *-        1.000003 secs "]
    for options in [["--task-name", "t10"], ["--task-name", "t1", "--fuzzy-name"], ["--tid", "10"]]:
        assert sched("map", path, "--compact", *options).stdout.replace(" (CPU 1)", "").splitlines() == expected
    assert rows("map", path)[-1]["cpus"] == [{"cpu": 0, "tid": 0}, {"cpu": 1, "tid": 30}]
