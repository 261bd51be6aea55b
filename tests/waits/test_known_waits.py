"""Real programs whose waits are known."""

import collections
import itertools
import json
import os
import pathlib
import re
import shutil
import sqlite3
import subprocess
import tempfile

import pytest
from support.capture import NOBODY, running, wait_until_recorded
from support.environment import GUEST_KERNELS, PERFLY, perfly, require, run, tool
from support.waiting import PATIENCE, wait_until, wait_until_asleep
from support.waits import HELD, entries, lives_in, sleep_in, waits

HERE = pathlib.Path(__file__).parent
STEPS = ["lock", "pipe", "socket", "epoll", "flock", "child", "join"]
OTHER_LANGUAGE = pytest.mark.unsanitized(reason="the C++ program runs the same code")


def record(*words, output="perf.data"):
    return perfly("record", "-e", "dummy:u", "-N", "-o", output, *words)


@pytest.fixture(scope="module")
def recorded(root, known_waits, tmp_path_factory):
    """The path of a recording of all the steps, and what the program printed."""
    folder = tmp_path_factory.mktemp("waits")
    words = ["record", "--off-cpu", "-g", "-N", "--", known_waits, *STEPS]
    return folder / "perf.data", perfly(*words, cwd=folder).stdout


def check_steps(report, printed):
    ports = re.findall(r"port (\d+)", printed)
    expected = {
        ("waits_for_lock", "lock", "futex"): ("accounts_lock", "ends_lock"),
        ("waits_for_byte", "pipe", "read"): (r"pipe:\[\d+\]", "ends_byte"),
        ("waits_for_byte", "network", "read"): (f"tcp 127.0.0.1:{ports[0]}", "ends_byte"),
        ("waits_for_events", "network", "epoll_wait"): (f"tcp 127.0.0.1:{ports[1]}", "ends_byte"),
        ("waits_for_file", "lock", "flock"): ("/.*/locked file", None),
        ("waits_for_child", "child", "wait4"): (r"process \d+", None),
        ("waits_for_thread", "child", "futex"): (r"thread \d+", None),
    }
    by_place = {(each["frames"][0], each["cause"], each["call"]): each for each in entries(report) if each["frames"]}
    for place, (subject, waker) in expected.items():
        entry = by_place[place]
        assert re.fullmatch(subject, entry["waited_on"])
        assert (entry["count"], entry["idle"]) == (1, False)
        assert entry["total_ns"] == entry["p99_ns"] == entry["max_ns"] >= HELD
        [woken_by] = entry["wakers"]
        # The kernel may leave a packet to ksoftirqd or to the next interrupt, even on the loopback device.
        if (entry["cause"], woken_by["comm"]) == ("network", "(interrupt)"):
            continue
        assert woken_by["comm"] == "known_waits"
        if waker:
            assert (woken_by["frames"][0], woken_by["frames"][-1]) == (waker, "main")
    naps = sleep_in(report, "holds_on")
    assert (naps["cause"], naps["wakers"][0]["comm"]) == ("sleep", "(timer)")


def test_each_wait_has_its_cause_its_subject_and_its_waker(recorded):
    path, printed = recorded
    check_steps(waits("-i", path, "--frames", "20"), printed)


@pytest.mark.parametrize("kernel", GUEST_KERNELS)
def test_other_kernels(guest_run, known_waits, kernel):
    shutil.copy(known_waits, "known_waits")
    shutil.copy(PERFLY, "perfly")
    script = f"""
        here=$PWD; cp perfly known_waits /tmp; cd /tmp; busybox ip link set lo up
        ./perfly waits --json --frames 20 -- ./known_waits {" ".join(STEPS)} 2>&1 > $here/report
        mkfifo input; ./known_waits stdin <> input > /dev/null &
        until grep -q '^0 0x0 ' /proc/$!/syscall; do sleep 0.1; done
        ./perfly record -q -N -a -e dummy:u --off-cpu-thresh 20 -- ./known_waits {" ".join(STEPS)} > $here/printed
        ./perfly waits --json --frames 20 -i perf.data --comms known_waits,waiter > $here/timed
        ./perfly report --stats > $here/statistics
    """
    printed = run(guest_run, "--kernel", kernel, "--", "sh", "-ec", script).stdout
    check_steps(json.loads(pathlib.Path("report").read_text()), printed)

    timed = json.loads(pathlib.Path("timed").read_text())
    pipes = [cause for cause in timed["causes"] if cause["cause"] == "pipe"]
    [blocked] = [subject for cause in pipes for subject in cause["subjects"] if subject["waited_on"] == "/tmp/input"]
    assert blocked["sites"][0]["frames"][0] == "waits_for_byte"
    pipes[0]["subjects"].remove(blocked)
    check_steps(timed, pathlib.Path("printed").read_text())
    assert "SWITCH_CPU_WIDE" not in pathlib.Path("statistics").read_text(), "the probe has not timed the waits"


def test_each_threads_times_add_up_to_its_life(recorded):
    path, _ = recorded
    lives, report = lives_in("-i", path), waits("-i", path)
    assert {thread["tid"]: thread["total_ns"] for thread in report["threads"]} == lives
    summary = json.loads(perfly("sched", "summary", "--json", "-i", path).stdout)
    assert {thread["tid"]: thread["total_ns"] for thread in summary["threads"]} == lives
    wall = collections.Counter()
    for line in perfly("script", "--wall", "-G", "-F", "tid,period", "-i", path).stdout.splitlines():
        wall[int(line.split()[0])] += int(line.split()[1])
    assert wall == lives
    off_cpu = sum(thread["total_ns"] - thread["running_ns"] for thread in report["threads"])
    assert sum(cause["total_ns"] for cause in report["causes"]) == off_cpu


def test_waits_have_whole_stacks_without_frame_pointers(recorded):
    chosen = ["--where", "wait_site ~ waits_for_* && cause != cpu"]
    lines = [json.loads(line) for line in perfly("script", "--json", "-i", recorded[0], *chosen).stdout.splitlines()]
    assert len(lines) >= len(STEPS)
    assert {line["stackend"] for line in lines} == {"whole"}


def test_the_flat_report_names_the_programs_own_functions(recorded):
    text = perfly(
        "report", "--stdio", "--off-cpu", "--no-children", "-g", "none", "-s", "sym", "-i", recorded[0]
    ).stdout
    assert {"waits_for_byte", "holds_on"} <= set(re.findall(r"%\s+\[\.\] (\w+)", text))
    assert "schedule" not in text


def test_the_attributes_reach_reports_conditions_and_exports(recorded):
    given = ["-i", recorded[0], "--off-cpu"]
    where = ["--where", "cause == lock && waited_on == accounts_lock"]
    text = perfly(
        "report", "--stdio", "--no-children", "-g", "none", "-s", "call,state,waker_site", *given, *where
    ).stdout
    assert re.search(r"100\.00%\s+futex\s+sleeping\s+ends_lock", text)
    [folded] = perfly("export", "--format", "folded", *given, *where).stdout.splitlines()
    assert "waits_for_lock" in folded
    perfly("export", "--format", "sqlite", "-o", "waits.db", *given, *where)
    with sqlite3.connect("waits.db") as database:
        assert database.execute("select cause, waker from samples").fetchall() == [("lock", "known_waits")]


def test_perf_reads_the_recording(recorded, reference_perf, debian_perf):
    for perf in reference_perf, debian_perf:
        assert "waits_for_lock" in run(perf, "script", "-i", recorded[0]).stdout


def test_idle_workers_do_not_bury_a_lock(root, known_waits):
    record("--off-cpu", "--", known_waits, "pool")
    workers = sleep_in(waits(), "waits_for_jobs")
    assert (workers["cause"], workers["idle"]) == ("condition", True)
    assert workers["waited_on"].startswith("jobs_ready")
    assert workers["total_ns"] >= 8 * HELD
    text = perfly("waits").stdout
    assert text.index("accounts_lock") < text.index("waiting for work") < text.index("jobs_ready")
    assert "condition" not in {chain[0]["cause"] for chain in waits("--longest")["longest"]}
    assert "condition" in {chain[0]["cause"] for chain in waits("--longest", "--idle")["longest"]}


@pytest.mark.parametrize(
    ("step", "function"),
    [("turns", "waits_for_connection"), ("replies", "waits_for_reply"), ("future", "waits_for_result")],
)
def test_a_condition_in_the_middle_of_work_is_not_idle(root, known_waits, step, function):
    found = [each for each in entries(waits("--", known_waits, step)) if each["cause"] == "condition"]
    busy = [each for each in found if not each["idle"]]
    assert {each["frames"][0] for each in busy} == {function}
    assert sum(each["total_ns"] for each in busy) >= HELD
    if step == "replies":
        assert sum(each["count"] for each in found if each["frames"][0] == "waits_for_next_job") >= 2


def test_a_thread_that_is_woken_as_it_leaves_its_cpu_has_its_waker(root, known_waits):
    record("--off-cpu", "-m", "64M", "--", known_waits, "hasty")
    [pipe] = [each for each in entries(waits()) if each["cause"] == "pipe"]
    assert [(waker["frames"][0], waker["count"]) for waker in pipe["wakers"]] == [("ends_byte", pipe["count"])]


@pytest.mark.parametrize("clock", [[], ["-k", "monotonic_raw"]], ids=["probe", "recorder"])
def test_with_a_threshold_such_a_thread_is_runnable_and_not_asleep(root, known_waits, clock):
    record("--off-cpu-thresh", 1000 * PATIENCE, *clock, "-m", "64M", "--", known_waits, "hasty")
    lines = map(json.loads, perfly("script", "--json", "--off-cpu", "--comms", "waiter").stdout.splitlines())
    states = [line["state"] if line["cause"] == "cpu" else line["cause"] for line in lines]
    assert {after for before, after in itertools.pairwise(states) if before == "pipe"} == {"runnable"}


@pytest.mark.parametrize(
    "options", ["--off-cpu", "--off-cpu --call-graph fp", "--off-cpu-thresh 1", "--off-cpu-thresh 1 -k monotonic_raw"]
)
def test_a_killed_recording_has_the_wait_during_which_nothing_happened(root, known_waits, options):
    def waited():
        printed = perfly("waits", "--json", check=False).stdout
        return printed and sum(each["total_ns"] for each in entries(json.loads(printed)) if each["cause"] != "cpu")

    with running(PERFLY, "record", "-e", "dummy:u", "-N", *options.split(), known_waits, "stdin") as recorder:
        wait_until(lambda: (waited() or 0) > 1_500_000_000)
        recorder.kill()
    assert "never finished" in perfly("waits").stderr
    assert waits()["threads"][0]["sleeping_ns"] > 1_000_000_000


def test_longest_names_the_holder_of_a_lock(root, known_waits):
    report = waits("--longest=1", "--where", "cause == lock && comm == first", "--", known_waits, "chain")
    [[first, *_]] = report["longest"]
    assert (first["waited_on"], first["waker"]["comm"]) == ("ledger_lock", "second")
    assert first["waker"]["frames"][0] == "ends_lock"


def test_with_a_threshold_long_waits_keep_their_subjects_and_wakers(root, known_waits):
    printed = record("--off-cpu-thresh", "20", "--", known_waits, *STEPS).stdout
    report = waits("--frames", "20")
    check_steps(report, printed)
    assert {thread["tid"]: thread["total_ns"] for thread in report["threads"]} == lives_in()


def test_with_a_threshold_short_waits_keep_their_subjects(root, known_waits):
    printed = record("--off-cpu-thresh", 1000 * PATIENCE, "--", known_waits, "socket", "epoll", "flock").stdout
    found = {each["call"]: each for each in entries(waits()) if each["total_ns"] >= HELD}
    peers = [f"tcp 127.0.0.1:{port}" for port in re.findall(r"port (\d+)", printed)]
    assert [found[call]["waited_on"] for call in ("read", "epoll_wait")] == peers
    assert (found["flock"]["cause"], found["flock"]["waited_on"]) == ("lock", os.path.abspath("locked file"))


def test_with_a_threshold_a_long_wait_is_written_before_it_ends(root):
    script = "import os\ndef awaits_order():\n    os.read(0, 1)\nprint('ready', flush=True)\nawaits_order()"
    words = ["record", "-e", "dummy:u", "-N", "--off-cpu-thresh", "1", "/usr/bin/python3", "-S", "-c", script]
    with running(PERFLY, *words) as recorder:
        wait_until_recorded("awaits_order")
        recorder.stdin.close()
        assert recorder.wait(PATIENCE) == 0
    wait = sleep_in(waits(), "awaits_order")
    assert (wait["cause"], wait["count"]) == ("pipe", 1)


def test_with_a_threshold_a_python_thread_that_starts_after_a_long_wait_has_its_frames(root):
    script = """
import os, threading
def awaits_order():
    os.read(0, 1)
def awaits_payment():
    os.read(0, 1)
print('ready', flush=True)
awaits_order()
threading.Thread(target=awaits_payment).start()
"""
    words = ["record", "-e", "dummy:u", "-N", "--off-cpu-thresh", "1", "/usr/bin/python3", "-S", "-c", script]
    with running(PERFLY, *words) as recorder:
        wait_until_recorded("awaits_order")
        os.write(recorder.stdin.fileno(), b"x")
        wait_until_recorded("awaits_payment")
        recorder.stdin.close()
        assert recorder.wait(PATIENCE) == 0
    assert sleep_in(waits(), "awaits_payment")["cause"] == "pipe"


def test_with_a_threshold_a_wait_that_outlasts_the_recording_keeps_its_stack(root, known_waits):
    with running(known_waits, "stdin", "stdin") as target:
        wait_until_asleep(target.pid)
        folder = f"/proc/{target.pid}"
        again = f"head -c 1 {folder}/fd/1; until grep -q '^0 0x0 ' {folder}/syscall; do sleep 0.01; done"
        record(
            "--off-cpu-thresh", "1", "-p", target.pid, "--", "sh", "-c", f"echo > {folder}/fd/0; {again}; sleep 0.03"
        )
    wait = sleep_in(waits("--frames", "20"), "waits_for_byte")
    assert (wait["cause"], wait["count"], wait["frames"][-1]) == ("pipe", 2, "main")
    assert wait["max_ns"] >= HELD


# With another clock than the probe's, the recorder applies the threshold.
@pytest.mark.parametrize("stacks", ["unwind", "unwind -k monotonic_raw", "dwarf"])
def test_a_threshold_keeps_stacks_of_long_waits_and_the_time_of_all(root, known_waits, stacks):
    for threshold in "20", "0.000001":  # the second passes before a thread has even left its CPU
        record("--off-cpu-thresh", threshold, "--call-graph", *stacks.split(), "--", known_waits, "lock", "pipe")
        report = waits()
        assert sleep_in(report, "waits_for_lock")["max_ns"] >= HELD
        assert {thread["tid"]: thread["total_ns"] for thread in report["threads"]} == lives_in()

    record("--off-cpu-thresh", 1000 * PATIENCE, "--call-graph", *stacks.split(), "--", known_waits, "lock", "pipe")
    report = waits()
    assert not any(each["frames"] for each in entries(report))
    assert {thread["tid"]: thread["total_ns"] for thread in report["threads"]} == lives_in()
    assert sum(each["total_ns"] for each in entries(report) if "waiter" in each["comms"]) >= 2 * HELD
    if stacks != "dwarf":
        [lock] = [each for each in entries(report) if each["waited_on"] == "accounts_lock"]
        assert lock["cause"] == "lock"
        assert lock["total_ns"] >= HELD
        assert "waiter;[lock] " in perfly("export", "--format", "folded", "--off-cpu").stdout


def test_without_root_threads_are_timed_and_the_rest_is_offered(root, known_waits):
    paranoid = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    require(paranoid == 2, "kernel.perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        program = shutil.copy(PERFLY, home)

        def as_user(*words, **options):
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "env": {**os.environ, "HOME": home}}
            return run(program, *words, cwd=home, **identity, **options)

        live = as_user("waits", "--json", "--", known_waits, "lock")
        assert "root adds" in live.stderr
        assert "kernel.perf_event_paranoid=1" in live.stderr
        [waiter] = [thread for thread in json.loads(live.stdout)["threads"] if thread["comm"] == "waiter"]
        assert waiter["sleeping_ns"] >= HELD

        for option in "--off-cpu", "--switch-events":
            as_user("record", "-N", "-g", option, "--", known_waits, "lock")
            lives = lives_in(reader=as_user)
            assert {thread["tid"]: thread["total_ns"] for thread in waits(reader=as_user)["threads"]} == lives
            summary = as_user("sched", "summary", "--json")
            assert "as root" in summary.stderr
            assert {thread["tid"]: thread["total_ns"] for thread in json.loads(summary.stdout)["threads"]} == lives
            folded = as_user("export", "--format", "folded", "--wall").stdout
            assert int(re.search(r"^waiter;\[sleeping\] (\d+)", folded, re.MULTILINE)[1]) >= HELD
            assert sum(int(line.split()[-1]) for line in folded.splitlines()) == sum(lives.values())

        with running(known_waits, "stdin") as others:
            refusal = as_user("waits", "-p", others.pid, "--", "true", check=False)
        assert refusal.returncode == 1
        assert str(others.pid) in refusal.stderr


def test_a_target_that_ends_leaves_what_was_gathered(root, known_waits):
    with running(known_waits, "stdin", "lock") as target:
        wait_until_asleep(target.pid)
        words = [PERFLY, "waits", "--json", "-p", str(target.pid), "--", "sh", "-c", "touch begun; exec sleep 600"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as watcher:
            wait_until(pathlib.Path("begun").exists)
            target.stdin.close()
            report = json.loads(watcher.communicate(timeout=PATIENCE)[0])
    assert sleep_in(report, "waits_for_lock")["waited_on"] == "accounts_lock"


def check_lock_and_worker(report, lock, worker, waker):
    waiter = sleep_in(report, lock)
    assert (waiter["cause"], waiter["idle"]) == ("lock", False)
    assert waiter["total_ns"] >= HELD
    assert waker in waiter["wakers"][0]["frames"][0]
    assert (sleep_in(report, worker)["cause"], sleep_in(report, worker)["idle"]) == ("condition", True)


@OTHER_LANGUAGE
def test_rust(root, perf_events):
    run(tool("rustc"), "--edition=2021", "-g", HERE / "known_waits.rs")
    report = waits("--", "./known_waits")
    check_lock_and_worker(report, "waits_for_lock", "waits_for_jobs", "ends_lock")
    assert "ACCOUNTS" in sleep_in(report, "waits_for_lock")["waited_on"]


@OTHER_LANGUAGE
def test_python(root, perf_events):
    report = waits("--", "/usr/bin/python3", HERE / "known_waits.py")
    check_lock_and_worker(report, "waits_for_lock", "waits_for_jobs", "ends_lock")
    assert sleep_in(report, "holds_on")["cause"] == "sleep"


@OTHER_LANGUAGE
def test_with_a_threshold_a_daemon_thread_keeps_the_frames_that_python_frees_at_its_end(root, perf_events):
    script = """
import pathlib, queue, sys, threading, time
def waits_for_jobs():
    queue.Queue().get()
thread = threading.Thread(target=waits_for_jobs, daemon=True)
thread.start()
call = pathlib.Path(f"/proc/self/task/{thread.native_id}/syscall")
while sys._current_frames()[thread.ident].f_code.co_name != "wait" or call.read_text().split()[4:5] != ["0x0"]:
    time.sleep(0.001)
time.sleep(0.03)
"""
    wait = sleep_in(waits("--off-cpu-thresh", "1", "--", "/usr/bin/python3", "-c", script), "waits_for_jobs")
    assert (wait["cause"], wait["idle"]) == ("condition", True)
    assert wait["total_ns"] >= HELD


@OTHER_LANGUAGE
def test_java(root, perf_events):
    run(tool("javac"), "-J-XX:TieredStopAtLevel=1", "-d", ".", HERE / "KnownWaits.java")
    with running(PERFLY, "record", "-e", "dummy:u", "--off-cpu", "-N", tool("java"), "KnownWaits") as recorder:
        wait_until_recorded("staysUntilRecorded")
        recorder.stdin.close()
        assert recorder.wait(PATIENCE) == 0
    report = waits()
    check_lock_and_worker(report, "waitsForLock", "waitsForJobs", "endsLock")
    assert sleep_in(report, "waitsForMonitor")["waited_on"] == "a monitor"
    assert sleep_in(report, "holdsOn")["cause"] == "sleep"
    parked = [each for each in entries(report) if "PosixSemaphore::wait" in each["frames"] and each["cause"] != "cpu"]
    assert {(each["cause"], each["idle"]) for each in parked} == {("condition", True)}


def test_the_thread_that_node_keeps_for_a_debugger_is_idle(root, perf_events):
    found = entries(waits("--", tool("node"), "-e", "setTimeout(() => {}, 300)"))
    parked = [each for each in found if "StartIoThreadMain" in str(each["frames"]) and each["call"] == "futex"]
    assert {each["idle"] for each in parked if each["cause"] != "cpu"} == {True}
