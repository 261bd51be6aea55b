"""Threads, namespaces, signals and seccomp: with BPF, without it and from a recording, and beside strace."""

import contextlib
import itertools
import os
import re
import shutil
import signal
import struct
import subprocess
import sys

import pytest
from support.environment import PERFLY, in_tracefs, perfly, require, run
from support.trace_lines import assert_in_order, calls_in, objects_in
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("bpf")

CLONE_FS, CLONE_FILES, CLONE_NEWNS = 0x200, 0x400, 0x20000
X86_64 = os.uname().machine == "x86_64"


@pytest.fixture(params=["--bpf", "--no-bpf", "record"])
def source(request):
    return request.param


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("mine", "other", "sub/mine"):
        (tmp_path / name).touch()
    return tmp_path.resolve()


@pytest.fixture
def trace(source, scenes, folder):
    def play(scene, *options, prefix=()):
        words = ["record", "-o", "perf.data"] if source == "record" else [source, *options, "-o", "out"]
        result = run(*prefix, PERFLY, "trace", *words, "--", scenes, *scene.split(), cwd=folder, check=False)
        assert result.returncode not in (1, 2, 99), result.stderr
        if source == "record":
            perfly("trace", "-i", "perf.data", *options, "-o", "out", cwd=folder)
        return (folder / "out").read_text()

    return play


@pytest.fixture
def paths(source):
    if source != "--bpf":
        require("_val" in in_tracefs("cat events/syscalls/sys_enter_openat/format"), "tracepoints that copy paths")


def under_strace(folder, *words):
    require(shutil.which("strace"), "strace")
    run("strace", "-f", "-y", "-o", "strace", *words, cwd=folder, check=False)
    return (folder / "strace").read_text()


def synced(output, folder):
    return [path.removeprefix(f"{folder}/") for path in re.findall(r"fsync\((?:fd: )?\d+(?:<(.*?)>)?[) ]", output)]


@pytest.mark.usefixtures("paths")
@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("unsharing 0", "other sub/mine other sub/mine"),
        (f"unsharing {CLONE_FILES}", "other sub/mine mine sub/mine"),
        (f"unsharing {CLONE_FS}", "other sub/mine other mine"),
        (f"unsharing {CLONE_FILES | CLONE_NEWNS}", "other sub/mine mine mine"),
        ("sharing_process", "other sub/mine other mine"),
        ("executing_thread", "other "),
        ("changing_root", "sub/mine other sub/mine"),
    ],
)
def test_descriptors_and_folders_are_those_of_the_calling_thread(trace, source, scenes, folder, scene, expected):
    expected = expected.split(" ")
    if source == "--bpf":
        assert synced(under_strace(folder, "-e", "fsync", scenes, *scene.split()), folder) == expected
    if source == "record":  # which does not know the first working folder
        expected = {"changing_root": ["/mine", "other", "/mine"]}.get(scene, expected)
    assert synced(trace(scene, "-e", "fsync", "--duration", "0"), folder) == expected


@contextlib.contextmanager
def running(scenes, folder, *scene):
    pipe = subprocess.PIPE
    with subprocess.Popen([scenes, *scene], cwd=folder, stdin=pipe, stdout=pipe, bufsize=0) as program:
        try:
            assert program.stdout.read(8)
            yield program
        finally:
            program.kill()


def attach(program, log, words, has_enough):
    with subprocess.Popen([PERFLY, "trace", "--duration", "0", *words, str(program.pid), "-o", log]) as tracer:
        try:
            wait_until(lambda: program.stdin.write(b"x") and log.exists() and has_enough(log.read_text()))
        finally:
            tracer.send_signal(signal.SIGINT)
    return calls_in(log.read_text())


@pytest.mark.parametrize("source", ["--bpf", "--no-bpf"])
def test_a_thread_that_unshared_before_the_trace_has_its_own_descriptors(scenes, folder, source):
    with running(scenes, folder, "already_apart") as program:
        words = [source, "-e", "f*sync", "-p"]
        lines = attach(program, folder / "out", words, lambda text: "fsync(fd" in text and "datasync(fd" in text)
    assert {re.sub(r"\(fd: 3<.*/(\w+)>.*", r" \1", line) for line in lines} == {"fsync mine", "fdatasync other"}


@pytest.mark.parametrize(("source", "targets"), [("--bpf", ("other", "mine")), ("--no-bpf", ("", ""))])
def test_a_descriptor_that_an_untraced_thread_replaces_never_keeps_its_name(scenes, folder, source, targets):
    with running(scenes, folder, "sibling_replaces") as program:
        lines = attach(program, folder / "out", [source, "-t"], lambda text: text.count("lseek(fd") > 3)
    seen = re.findall(r"lseek\(fd: 3(?:<.*/(\w+)>)?, offset: (\d)", "\n".join(lines))[1:]
    assert set(seen) == {(targets[0], "1"), (targets[1], "2")}
    assert not [line for line in lines if line.startswith(("openat", "dup", "close"))]


@pytest.mark.parametrize(
    ("recorder", "target"),
    [*itertools.product([PERFLY, "/usr/bin/perf"], ["-p", "-t", "--inherit -t"]), (PERFLY, "-C {cpu} -p")],
    ids=os.path.basename,
)
def test_a_recording_that_may_lack_calls_names_no_descriptor(folder, recorder, target):
    require(os.cpu_count() > 1, "two CPUs")
    cpu = min(os.sched_getaffinity(0))
    script = "import os, threading, time\nthreading.Thread(target=time.sleep, args=[999]).start()\nprint(flush=True)\n"
    script += "while True: os.close(os.eventfd(0)); time.sleep(0.005)"
    with subprocess.Popen(["taskset", "-c", str(cpu), sys.executable, "-c", script], stdout=subprocess.PIPE) as program:
        try:
            program.stdout.readline()
            words = f"record -N -o {folder}/perf.data -e 'raw_syscalls:*' {target.format(cpu=cpu)} {program.pid}"
            in_tracefs(f"{recorder} {words} -- sleep 0.5")
        finally:
            program.kill()
    text = perfly("trace", "-e", "close", "-i", folder / "perf.data").stdout
    assert "close(fd: 3" in text
    assert ("close(fd: 3<" in text) == (target == "-p")


@pytest.mark.parametrize("way", ["unshare", "clone", "clone3"])
def test_a_pid_is_named_in_the_callers_namespace(trace, source, way):
    # In a namespace of its own, the tracer has the numbers 1 to 3 in use for other threads.
    output = trace(f"pid_namespace {way}", "-e", "kill", "--duration", "0", prefix=["unshare", "-pf", "--mount-proc"])
    first = "1" if way == "clone3" and source != "--bpf" else "1 (first)"  # its flags lie in memory
    assert re.findall(r"kill\(pid: ([^,]*?\)?)\)", output) == [first, "2 (second)", "3"]


def signals_in(output):
    """Those of perfly and of strace, with their codes."""
    found = re.findall(r"--- SIG(\w+) \{.*?si_code(?:: |=)(\w+)|\+\+\+ (killed.*?)(?: \(core dumped\))? \+\+\+", output)
    return [" ".join(filter(None, each)).replace("RT_2", "RTMIN+2") for each in found]


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        ("crash", ["SEGV SEGV_MAPERR", "killed by SIGSEGV", "killed by SIGSEGV"]),
        ("broken_pipe", ["PIPE SI_USER", "killed by SIGPIPE"]),
        ("killed_child 15", ["TERM SI_USER", "killed by SIGTERM"]),
        ("killed_child 9", ["killed by SIGKILL"]),
        ("refused trap", ["SYS SYS_SECCOMP", "killed by SIGSYS"]),
        ("executing_thread", []),
    ],
)
def test_signals_and_deaths_are_those_of_strace(trace, source, scenes, folder, scene, expected):
    if source == "--bpf":
        assert signals_in(under_strace(folder, "-e", "signal=!CHLD", scenes, *scene.split())) == expected
    assert signals_in(trace(scene, "-e", "getuid")) == expected


def test_handled_signals_come_with_their_details(trace, source):
    objects = objects_in(trace("handled", "--json"))
    sender = {"si_pid": objects[0]["pid"], "si_uid": os.getuid()} if source == "--bpf" else {}
    value = {"si_value": "0x7"} if source == "--bpf" else {}
    assert [(each["type"], each["signal"], each["info"]) for each in objects if each["type"] != "call"] == [
        ("signal", "USR1", {"si_code": "SI_TKILL", **sender}),
        ("signal", "RTMIN+2", {"si_code": "SI_QUEUE", **sender, **value}),
    ]


@pytest.mark.parametrize("source", ["--bpf"])
def test_a_crash_has_its_address_and_stack(trace):
    (crash, *deaths) = objects_in(trace("crash", "--json", "-e", "getuid", "--call-graph", "dwarf"))
    assert crash["info"] == {"si_code": "SEGV_MAPERR", "si_addr": "0x8"}
    assert [frame["symbol"] for frame in crash["stack"][:2]] == ["crash", "main"]
    assert [(each["type"], each["number"], each["core_dumped"]) for each in deaths] == [("killed", 11, False)] * 2
    assert signals_in(trace("crash", "--failure")) == ["killed by SIGSEGV"] * 2
    assert signals_in(trace("crash", "--no-signals")) == []


def test_a_signal_from_outside_is_never_taken_for_sigkill(source, scenes, folder):
    words = ["record", "-q"] if source == "record" else [source]
    command = [PERFLY, "trace", *words, "-o", "out", scenes, "waiting_to_be_killed"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as tracer:
        os.kill(*struct.unpack("l", tracer.stdout.read(8)), signal.SIGTERM)
    assert tracer.returncode == -signal.SIGTERM
    output = perfly("trace", "-i", folder / "out").stdout if source == "record" else (folder / "out").read_text()
    expected = {"--bpf": ["TERM SI_USER", "killed by SIGTERM"], "--no-bpf": ["killed by SIGTERM"], "record": ["killed"]}
    assert signals_in(output) == expected[source]


@pytest.mark.usefixtures("paths")
@pytest.mark.parametrize(("answer", "result"), [("errno", "-1 EPERM (Operation not permitted)"), ("trap", "?")])
def test_a_call_that_seccomp_refuses_has_its_arguments(trace, source, answer, result):
    require(X86_64 or source == "--bpf", "x86-64")
    path = '"refused"' if source == "--bpf" else "0x$"
    lines = calls_in(trace(f"refused {answer}", "-e", "mkdirat", "--failure"))
    assert_in_order([f"mkdirat(dfd: 3<$sub>, pathname: {path}, mode: 0750) = {result}"], lines)


@pytest.mark.parametrize("source", ["record"])
@pytest.mark.usefixtures("paths")
def test_recording_many_threads_keeps_the_strings_that_there_are_descriptors_for(scenes, folder):
    threads = 20
    limit = f"--nofile={16 * threads * os.cpu_count()}"
    with running(scenes, folder, "many_threads", str(threads)) as program:
        command = ["prlimit", limit, PERFLY, "trace", "record", "-o", "-", "-p", str(program.pid)]
        with (
            (folder / "perf.data").open("wb") as output,
            subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as recorder,
        ):

            def has_path():
                assert recorder.poll() is None, recorder.stderr.read()
                return program.stdin.write(b"x") and b"mine\0" in (folder / "perf.data").read_bytes()

            wait_until(has_path)
            program.kill()
            assert "are left out" in recorder.stderr.read()
    assert 'filename: "mine"' in perfly("trace", "-i", folder / "perf.data").stdout


def test_calls_that_are_lost_at_the_end_are_counted(source, folder):
    flood = ["bash", "-c", "kill -STOP $PPID; for _ in {1..3000}; do cd /; done; kill -CONT $PPID"]
    words = ["record", "-o", "perf.data"] if source == "record" else [source, "--json", "-S", "-o", "out"]
    perfly("trace", *words, "-m", "8", *flood, cwd=folder)
    if source == "record":
        perfly("trace", "--json", "-S", "-i", "perf.data", "-o", "out", cwd=folder)
    *lines, summary = objects_in((folder / "out").read_text())
    assert summary["lost"] == sum(each["count"] for each in lines if each["type"] == "lost")
    assert summary["lost"] + sum(each.get("name") == "chdir" for each in lines) >= 3000


@pytest.mark.parametrize("source", ["record"])
@pytest.mark.usefixtures("paths")
def test_stat_and_lstat_have_paths_where_their_tracepoints_copy_them(folder):
    """Not every kernel's do, so their formats are covered with ones that say so."""
    require(X86_64, "x86-64")
    script = "{ mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; }"
    for name in ("newstat", "newlstat"):
        path = f"events/syscalls/sys_enter_{name}/format"
        copy = "\tfield:__data_loc char[] __filename_val;\toffset:32;\tsize:4;\tsigned:0;\n"
        (folder / name).write_text(in_tracefs(f"cat {path}").replace("\nprint fmt", f"{copy}\nprint fmt"))
        script += f" && mount --bind {name} /sys/kernel/tracing/{path}"
    run("unshare", "-m", "sh", "-c", f'{script} && exec "$0" trace record true', PERFLY, cwd=folder)
    events = perfly("evlist", cwd=folder).stdout.split()
    assert {"syscalls:sys_enter_newstat", "syscalls:sys_enter_newlstat"} <= set(events)
