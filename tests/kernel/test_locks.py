"""`perfly lock`, and the event lock-wait, on recordings whose waits are known."""

import pytest
from support import builder as b
from support.environment import DATA, perfly, run
from support.kernel_scenario import ADDRESSES, MUTEX, PERCPU, READ, RT, SPIN, WRITE

A, B, TASKLIST = 0xFFFF888000001000, 0xFFFF888000002000, ADDRESSES["tasklist_lock"]
IN_PIPE = ("__mutex_lock.constprop.0", "pipe_write", "do_syscall_64")


def rows(kernel, keys, *options):
    return [tuple(row.get(key) for key in keys.split()) for row in kernel.json("lock", "con", *options)["rows"]]


@pytest.fixture
def three_waits(kernel):
    kernel.wait(100, 400, A, WRITE)
    kernel.wait(500, 600, TASKLIST, SPIN | READ, pid=11, cpu=1)
    kernel.wait(1000, 3000, B, MUTEX, IN_PIPE)
    return kernel


def test_the_caller_is_the_function_that_wanted_the_lock(three_waits):
    three_waits.wait(
        4000, 4100, A, WRITE, ("rwsem_down_write_slowpath", "down_write", "vm_mmap_pgoff", "do_syscall_64")
    )
    assert three_waits.run("lock", "contention").stdout == (
        " contended   total wait     max wait     avg wait         type   caller\n\n"
        "         1      2.00 us      2.00 us      2.00 us        mutex   pipe_write+0x10\n"
        "         2       400 ns       300 ns       200 ns      rwsem:W   vm_mmap_pgoff+0x10\n"
        "         1       100 ns       100 ns       100 ns     rwlock:R   vm_mmap_pgoff+0x10\n"
    )
    assert "do_syscall_64+0x10\n" in three_waits.run("lock", "contention", "--stack-skip", "2", "-E1").stdout
    stack = three_waits.run("lock", "contention", "-vq", "-E1").stdout.splitlines()[1:]
    assert [line.split()[1] for line in stack] == ["pipe_write+0x10", "do_syscall_64+0x10"]


@pytest.mark.parametrize(
    "command",
    ["contention -l", "contention -t", "contention -l -x,", "contention -t -x; -k wait_min -F contended",
     "contention -l -Y rwsem,mutex", "contention -l -q -E 3", "report -k wait_total",
     "report -t -k wait_max -F avg_wait", "report -c -k wait_total"],
)  # fmt: skip
def test_every_type_unit_and_name_is_printed_as_by_perf(kernel, reference_perf, command):
    types = [0, SPIN, SPIN | READ, SPIN | WRITE, READ, WRITE, RT, RT | READ, PERCPU | WRITE, MUTEX, MUTEX | SPIN]
    lengths = [7, 999, 1000, 12_345, 999_999, 1_005_000, 10**9, 59 * 10**9, 61 * 10**9, 4000 * 10**9, 77]
    locks, time = [TASKLIST, ADDRESSES["a_lock_with_a_long_name"] + 8, *(A + 64 * n for n in range(9))], 1
    for number, (lock, flags, length) in enumerate(zip(locks, types, lengths, strict=True)):
        kernel.wait(time, time + length, lock, flags, pid=10 + number % 2)
        time += length + 1
    expected = run(reference_perf, "lock", *command.split(), *kernel.inputs()).stderr
    assert kernel.run("lock", *command.split()).stdout == expected


def test_waits_that_a_filter_hides_are_not_denied(three_waits):
    told = three_waits.run("lock", "contention", "--time", "5,6").stderr
    assert "no wait passes the filters" in told and "no thread waited" not in told


def test_a_mutex_that_spins_and_then_sleeps_is_one_wait_around_another(kernel):
    kernel.begin(100, A, MUTEX | SPIN)
    kernel.wait(150, 170, B, SPIN)
    kernel.wait(200, 1100, A, MUTEX)
    assert rows(kernel, "type contended total_ns", "-l") == [("mutex", 1, 1000), ("spinlock", 1, 20)]


def test_each_cpus_idle_thread_has_its_own_wait(kernel):
    kernel.begin(100, A, SPIN, pid=0, cpu=0)
    kernel.wait(110, 130, A, SPIN, pid=0, cpu=1)
    kernel.end(400, A, pid=0, cpu=0)
    assert rows(kernel, "contended total_ns min_ns", "-l") == [(2, 320, 20)]


def test_a_wait_without_its_end_has_no_time(kernel):
    kernel.end(50, A)  # it began before the recording
    kernel.begin(100, A, WRITE)
    kernel.recording.lost(2, time=5000)
    kernel.end(9000, A)
    kernel.begin(10_000, A, WRITE)
    kernel.wait(20_000, 20_100, A, WRITE)
    kernel.begin(30_000, A, WRITE)
    assert rows(kernel, "contended unfinished total_ns mean_ns", "-l") == [(4, 3, 100, 100)]
    assert "the end of 3 lock waits was not recorded" in kernel.run("lock", "report").stderr
    assert kernel.samples("lock-wait", "time", "period") == [(20_000, 100)]


def test_an_interrupted_wait_has_not_acquired_the_lock(kernel):
    kernel.begin(100, A, WRITE)
    kernel.end(300, A, -4)
    assert rows(kernel, "contended acquired total_ns") == [(1, 0, 200)]
    assert kernel.samples("lock-wait", "lock_result") == [(-4,)]


@pytest.mark.parametrize(
    ("options", "totals"),
    [
        (["-Y", "rwlock, rwsem:W"], [300, 100]),
        (["-Y", "rwsem:R"], []),
        (["-L", f"tasklist_lock,{B:x}"], [2000, 100]),
        (["-L", hex(A)], [300]),
        (["-S", "pipe"], [2000]),
        (["-p", "11"], [100]),
        (["-C", "0"], [2000, 300]),
        (["--comms", "worker"], [100]),
        (["--time", "0.0000002,0.0000015"], [500, 200, 100]),
    ],
)
def test_filters(three_waits, options, totals):
    assert [total for (total,) in rows(three_waits, "total_ns", *options)] == totals


def test_waits_are_samples_for_every_output(three_waits, tmp_path):
    assert three_waits.samples("lock-wait", "time", "period", "lock_type", "lock_name", "lock_caller") == [
        (100, 300, "rwsem:W", None, "vm_mmap_pgoff"),
        (500, 100, "rwlock:R", "tasklist_lock", "vm_mmap_pgoff"),
        (1000, 2000, "mutex", None, "pipe_write"),
    ]
    folded = three_waits.run("export", "--format", "folded", "-e", "lock-wait", "--where", "lock_type == mutex").stdout
    assert folded.replace("_[k]", "") == "server;do_syscall_64;pipe_write;__mutex_lock.constprop.0 2000\n"
    report = three_waits.run("report", "-e", "lock-wait", "-s", "lock_caller", "-g", "none", "--no-children").stdout
    assert [line.split() for line in report.splitlines() if "%" in line and line[0] != "#"] == [
        ["83.33%", "pipe_write"],
        ["16.67%", "vm_mmap_pgoff"],
    ]
    for kind in ("pprof", "firefox", "perfetto", "sqlite"):
        three_waits.run("export", "--format", kind, "-e", "lock-wait", "-o", tmp_path / kind)
    assert "2 µs" in three_waits.run("flamegraph", "-e", "lock-wait", "-o", "-").stdout.replace(".00", "")
    assert "lock-wait" not in three_waits.run("script").stdout


def test_a_name_adds_no_column(kernel):
    kernel.recording.comm(10, "a,b\n")
    kernel.wait(100, 200, A, SPIN)
    assert kernel.run("lock", "con", "-tq", "-x,", "-F", "wait_total").stdout == "100, 10, a\\x2cb\\x0a\n"


@pytest.mark.parametrize(
    ("recorded", "options", "message"),
    [
        ({"names": ["lock:contention_begin"]}, [], "has no lock:contention_end events"),
        ({"sample_type": b.DEFAULT}, [], "was recorded without its fields"),
        ({"sample_type": b.DEFAULT | b.RAW}, [], "has no stacks"),
        ({"period": 10}, [], "only sampled"),
        ({}, ["-Y", "futex"], "'futex' is not a type of lock"),
        ({}, ["-k", "total"], "'total' is not one of acquired, contended"),
        ({}, ["-L", ","], "the list is empty"),
        ({}, ["-lt"], "-l and -t exclude each other"),
        ({}, ["-x:"], "the separator may not have"),
        ({}, ["-b"], "-i reads a recording"),
    ],
)
def test_bad_input(make_kernel, recorded, options, message):
    result = make_kernel(**recorded).run("lock", "contention", *options, check=False)
    assert result.returncode in (1, 2) and message in result.stderr and not result.stdout


def test_a_recording_of_something_else():
    for words in (["lock", "report"], ["report", "-e", "lock-wait"]):
        result = perfly(*words, "-f", "-i", DATA / "demo" / "perf.data", check=False)
        assert result.returncode == 1 and "`perfly lock record` records them" in result.stderr
