"""`perfly stack` on a C++ program that hangs in known ways."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from hangs.helpers import Snapshot, activity, frames, functions, proc, started, tids_of, wait_of, wait_until_stuck
from support.environment import PERFLY, perfly, run, tool
from support.waiting import status_of, wait_until, wait_until_it_has_run

# Root's files stay readable, but there are no more rights over processes than an ordinary user has.
WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set", "-all,+dac_override"]
GDB_SCRIPT = """
import json
def stack_of(thread):
    thread.switch()
    frame, found = gdb.newest_frame(), []
    while frame and frame.pc():
        if frame.type() != gdb.TAILCALL_FRAME and frame.type() != gdb.INLINE_FRAME:
            found.append(frame.pc())
        frame = frame.older()
    return found
print("STACKS", json.dumps({thread.ptid[1]: stack_of(thread) for thread in gdb.selected_inferior().threads()}))
"""


def test_a_deadlock_is_told_with_its_variables_and_owners(stuck):
    with started(stuck(), "deadlock") as process:
        wait_until_stuck(process.pid, 6)
        seen, text = Snapshot(process.pid), perfly("stack", process.pid).stdout
        assert len(Snapshot("--no-group", process.pid).json["groups"]) == 6
    deposit, withdraw = seen["deposit"]["tid"], seen["withdraw"]["tid"]
    assert [sorted(cycle) for cycle in seen.json["deadlocks"]] == [sorted([deposit, withdraw])]
    assert wait_of(seen["deposit"]) == ("mutex", "bank::ledger+0x28", withdraw)
    assert wait_of(seen["withdraw"]) == wait_of(seen["audit"]) == ("mutex", "bank::accounts", deposit)
    assert [len(group["threads"]) for group in seen.json["groups"]] == [1, 1, 3, 1]
    assert "futex" in " ".join(functions(seen["deposit"], "kernel"))
    assert f"  deposit/{deposit} waits for mutex bank::ledger+0x28, held by withdraw/{withdraw}\n" in text
    assert re.search(r"\n3 threads, sleeping: audit/\d+, audit/\d+, audit/\d+\n  futex\(uaddr: 0x\w+, op: WAIT", text)
    assert re.search(r"\n +transfer<…>  stuck.cpp:\d+  \(stuck\)\n", text)
    assert seen.notes == ""


@pytest.mark.parametrize("setting", ["stripped", "deleted", "pid namespace", "no privileges"])
def test_a_deadlock_is_found_in_any_setting(stuck, setting):
    shutil.copy(stuck("stripped" if setting == "stripped" else "unoptimised"), "stuck")
    limited = WITHOUT_PRIVILEGES if setting == "no privileges" else []
    wrapper = ["unshare", "--pid", "--fork"] if setting == "pid namespace" else []
    with started(*limited, *wrapper, "./stuck", "deadlock") as process:
        pid = int(wait_until(lambda: proc(process.pid, f"task/{process.pid}/children"))) if wrapper else process.pid
        wait_until_stuck(pid, 6)
        if setting == "deleted":
            os.unlink("stuck")
        seen = Snapshot(pid, before=limited)
    assert [sorted(cycle) for cycle in seen.json["deadlocks"]] == [
        sorted([seen["deposit"]["tid"], seen["withdraw"]["tid"]])
    ]
    assert seen["audit"]["waits_for"]["name"] == (None if setting == "stripped" else "bank::accounts")
    assert {thread["stackend"] for thread in seen.threads} == {"whole"}
    assert "futex" in " ".join(functions(seen["audit"], "kernel"))


def test_each_kind_of_lock_has_its_owner_and_a_lookalike_none(stuck):
    with started(stuck(), "locks") as process:
        wait_until_stuck(process.pid, 12)
        seen, main = Snapshot(process.pid), process.pid
    assert wait_of(seen["robust"]) == ("mutex", "robust", main)
    assert wait_of(seen["inheriting"]) == ("mutex", "inheriting", main)
    assert wait_of(seen["heap"]) == ("mutex", None, main)
    assert wait_of(seen["reader"]) == wait_of(seen["writer"]) == ("rwlock", "catalog", main)
    assert wait_of(seen["join"]) == ("thread", None, seen["joined"]["tid"])
    assert wait_of(seen["lookalike"]) == ("futex", "lookalike", None)
    kind, name, owner = wait_of(seen["condition"])
    assert (kind, name.split("+")[0], owner) == ("futex", "work_arrived", None)
    assert seen["abandoned"]["waits_for"]["owner"]["ended"]
    assert seen.json["deadlocks"] == [[seen["twice"]["tid"]]]


def test_a_mutex_that_was_held_at_a_fork_has_no_owner_in_the_child(stuck):
    with started(stuck(), "fork") as process:
        child = int(wait_until(lambda: proc(process.pid, f"task/{process.pid}/children")))
        wait_until(lambda: "futex" in proc(child, "wchan"))
        wait = Snapshot(child)[child]["waits_for"]
    assert (wait["name"], wait["owner"]) == ("twice", {"tid": process.pid, "comm": None, "ended": True})


def test_calls_have_their_arguments_paths_and_peers(in_calls, tmp_path):
    with in_calls() as process:
        seen, text = Snapshot(process.pid), perfly("stack", process.pid).stdout
    assert seen["open"]["call"]["args"]["filename"] == "fifo"
    write = seen["write"]["call"]
    assert (write["args"]["buf"], write["args"]["count"]) == ("x" * 32, 1 << 20)
    assert write["details"]["fd"]["target"].startswith("pipe:[")
    assert seen["sleep"]["call"]["args"]["rqtp"]["tv_sec"] == 100000
    for name in ("epoll", "poll"):
        [watched] = seen[name]["call"]["watched"]
        assert re.fullmatch(rf"socket:TCP:127.0.0.1:\d+->127.0.0.1:{process.port}", watched["target"])
    assert wait_of(seen["flock"]) == ("file_lock", str(tmp_path / "locked"), os.getpid())
    assert f"<{tmp_path}/locked>, cmd: EX)\n" in text
    assert functions(seen["deep"]).count("in_depth") == 3001 and "  3000 times\n" in text


@pytest.mark.parametrize("kind", ["optimised", "unoptimised", "stripped"])
def test_stacks_are_gdbs_though_no_sleeper_is_woken(in_calls, kind, tmp_path):
    (tmp_path / "stacks.py").write_text(GDB_SCRIPT)
    with in_calls(kind) as process:
        before = activity(process.pid)
        seen = Snapshot("--no-inline", process.pid)
        assert activity(process.pid) == before
        maps = [line.replace("-", " ", 1).split() for line in proc(process.pid, "maps").splitlines()]
        settings = [
            "-iex",
            "set debuginfod enabled off",
            "-iex",
            "set debug-file-directory",
            "-iex",
            "set backtrace past-main on",
        ]
        output = run(tool("gdb"), "-nx", "-batch", *settings, "-p", process.pid, "-x", "stacks.py").stdout

    def offset_of(address):
        start, _, _, offset, *_ = next(row for row in maps if int(row[0], 16) <= address < int(row[1], 16))
        return address - int(start, 16) + int(offset, 16)

    stacks = json.loads(output.split("STACKS")[1].split("\n")[0])
    assert len(stacks) == 10
    for tid, (innermost, *callers) in stacks.items():
        expected = [offset_of(innermost), *(offset_of(address) - 1 for address in callers)]
        assert [frame["file_offset"] for frame in frames(seen[int(tid)], "native")] == expected


@pytest.mark.parametrize("kind", ["optimised", "unoptimised"])
def test_a_caller_is_not_guessed_from_stale_frames_nor_a_call_disturbed_to_find_it(stuck, kind):
    with started(stuck(kind), "hidden") as process:
        wait_until_stuck(process.pid, 2)
        before = activity(process.pid)
        thread = Snapshot(process.pid)["alloca"]
        assert activity(process.pid) == before
    assert (functions(thread), thread["stackend"]) == (["epoll_wait", "with_alloca"], "no_unwind_info")


def test_a_running_thread_is_sampled_and_not_stopped(stuck, perf_events):
    with started(stuck(), "spin") as process:
        tid = wait_until(lambda: tids_of(process.pid)[1:])[0]
        wait_until_it_has_run(tid, 2)
        thread = Snapshot(process.pid)[tid]
    assert (thread["state"], thread["stackend"], thread["held_ns"]) == ("R", "whole", None)
    assert "spin" in functions(thread)


@pytest.mark.parametrize("depth", ["shallow", "deep"])
def test_no_transfer_is_cut_short(stuck, depth):
    with started(stuck(), "transfers", depth) as process:
        assert [process.stdout.readline() for _ in range(3)] == ["moved\n"] * 3
        for _ in range(8):
            seen = Snapshot(process.pid)
            assert [seen[name]["held_ns"] for name in ("pipe", "socket", "receive")] == [None] * 3
            assert "write_much" in functions(seen["pipe"]) and "receive_much" in functions(seen["receive"])
        assert process.poll() is None, process.stdout.read()


def test_a_running_thread_is_held_and_goes_on(stuck):
    with started(stuck(), "spin", "deep") as process:
        tid = wait_until(lambda: tids_of(process.pid)[1:])[0]
        wait_until_it_has_run(tid, 2)
        thread = Snapshot(process.pid)[tid]
        wait_until_it_has_run(tid, 2)
    assert (thread["state"], thread["stackend"], thread["call"]) == ("R", "whole", None)
    assert "spin" in functions(thread) and thread["held_ns"] > 0


def test_a_stop_makes_no_call_fail_and_loses_no_signal(stuck):
    with started(stuck(), "restless", "deep") as process:
        wait_until(lambda: len(tids_of(process.pid)) == 3)
        for _ in range(8):
            assert Snapshot(process.pid)[process.pid]["state"] in "RSD"
        for tid in set(tids_of(process.pid)) - {process.pid}:
            runs = proc(tid, "schedstat")
            wait_until(lambda tid=tid, runs=runs: process.poll() is not None or proc(tid, "schedstat") != runs)
        assert process.poll() is None, process.stdout.read()


@pytest.mark.unsanitized(reason="the leak check cannot run under strace")
@pytest.mark.parametrize("request_number", [2, 3, 4], ids=["seized", "stopped", "read"])
def test_the_process_goes_on_if_perfly_is_killed(stuck, request_number):
    with started(stuck(), "spin", "deep") as process:
        tid = wait_until(lambda: tids_of(process.pid)[1:])[0]
        wait_until_it_has_run(tid, 2)
        kill = ["-f", "-o", "log", "-e", "trace=ptrace", "-e", f"inject=ptrace:signal=KILL:when={request_number}"]
        assert run(tool("strace"), *kill, PERFLY, "stack", "-t", tid, check=False).returncode == -signal.SIGKILL
        wait_until_it_has_run(tid, 2)
        assert "TracerPid:\t0\n" in proc(tid, "status")


def test_a_stopped_process_stays_stopped_and_a_resumed_sleep_keeps_its_name(stuck):
    with started("sleep", "100000") as process:
        wait_until(lambda: "nanosleep" in proc(process.pid, "wchan"))
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_of(process.pid)[0] == "T")
        [thread] = Snapshot(process.pid).threads
        assert (thread["state"], thread["stackend"], status_of(process.pid)[0]) == ("T", "whole", "T")
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: proc(process.pid, "syscall").startswith("219 "))
        assert Snapshot(process.pid)["sleep"]["call"]["name"] == "clock_nanosleep"


def test_uninterruptible_sleep_has_its_call_and_whole_stack(stuck):
    with started(stuck(), "vfork") as process:
        wait_until(lambda: any(proc(tid, "syscall").startswith("58 ") for tid in tids_of(process.pid)))
        wait_until_stuck(process.pid, 2)
        seen = Snapshot(process.pid)
        family = Snapshot("--descendants", process.pid)
    thread = seen.threads[0]
    assert (thread["state"], thread["call"]["name"], thread["stackend"]) == ("D", "vfork", "whole")
    assert "in_vfork" in functions(thread) and "kernel_clone" in functions(thread, "kernel")
    assert [entry["threads"] for entry in family.json["processes"]] == [2, 1]


def test_a_process_whose_first_thread_has_ended(stuck):
    with started(stuck(), "leaderless") as process:
        wait_until(lambda: status_of(process.pid)[0] == "Z")
        [tid] = set(tids_of(process.pid)) - {process.pid}
        wait_until(lambda: proc(tid, "syscall").startswith("0 0x0 "))
        seen = Snapshot(process.pid)
    assert seen[process.pid]["state"] == "Z" and "in_read" in functions(seen["read"])
    assert seen.json["processes"][0]["command"].endswith("stuck leaderless")


def test_a_pool_is_one_group_and_a_process_is_found_by_its_name(stuck):
    name = f"pool-{os.getpid()}"
    with started(shutil.copy(stuck(), f"./{name}"), "pool", 200) as process:
        wait_until_stuck(process.pid, 201)
        result = perfly("stack", name)
    assert re.search(r"\n200 threads, sleeping: (worker/\d+,? ){6}and 194 more\n", result.stdout)
    assert result.stdout.count(" await_work  ") == 1 and result.stderr == ""


def test_a_debugger_keeps_only_running_threads_of_a_runtime_from_being_read():
    script = "import os, threading\ndef spin():\n  print(os.getpid(), flush=True)\n  while True: pass\n"
    script += "threading.Thread(target=spin).start()\nos.read(0, 1)"
    with started(tool("strace"), "-f", "-o", "log", "/usr/bin/python3", "-S", "-c", script) as process:
        pid = int(process.stdout.readline())
        wait_until(lambda: proc(pid, "syscall").startswith("0 0x0 ") and status_of(pid)[0] == "S")
        [spinner] = set(tids_of(pid)) - {pid}
        wait_until_it_has_run(spinner, 2)
        seen = Snapshot(pid)
    assert functions(seen[pid], "python") == ["<module>"] and seen[spinner]["stack"] == []
    assert f"because strace ({process.pid}) traces them" in seen.notes


def test_what_is_missing_is_told_and_the_rest_shown():
    with started("setpriv", "--reuid", "65534", "sleep", "100000") as theirs:
        wait_until(lambda: "nanosleep" in proc(theirs.pid, "wchan"))
        with subprocess.Popen("true") as ended:
            pass
        result = run(*WITHOUT_PRIVILEGES, PERFLY, "stack", theirs.pid, ended.pid, check=False)
    assert result.returncode == 1 and f"sleep/{theirs.pid}, sleeping" in result.stdout
    assert f"may not trace process {theirs.pid}" in result.stderr and f"no process {ended.pid}" in result.stderr
    assert perfly("stack", check=False).returncode == 2


@pytest.mark.parametrize("threads", [1, 2])
def test_a_file_lock_is_no_deadlock_while_another_thread_can_release_it(threads):
    script = f"""
import fcntl, os, threading
held = open("locked", "w")
fcntl.flock(held, fcntl.LOCK_EX)
if {threads} == 2:
    threading.Thread(target=lambda: (os.read(0, 1), held.close())).start()
print(flush=True)
fcntl.flock(open("locked"), fcntl.LOCK_EX)
"""
    with started("/usr/bin/python3", "-S", "-c", script) as process:
        process.stdout.readline()
        wait_until_stuck(process.pid, threads)
        seen = Snapshot(process.pid)
    assert wait_of(seen[process.pid]) == ("file_lock", os.path.abspath("locked"), process.pid)
    assert seen.json["deadlocks"] == ([[process.pid]] if threads == 1 else [])
