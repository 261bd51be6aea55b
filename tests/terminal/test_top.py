"""`perfly top`, on processes that the tests start."""

import contextlib
import itertools
import pathlib
import platform
import re
import shutil
import signal
import subprocess

import pytest
from support.environment import PERFLY, perfly, require, run, tool
from support.terminal import PROMPT
from support.waiting import read_until, wait_until_asleep, wait_until_it_has_run

pytestmark = pytest.mark.usefixtures("perf_events")


@contextlib.contextmanager
def watching(*words, **options):
    """Gives a running top, and its tables as they come."""
    command = [PERFLY, "top", "--stdio", "-e", "cpu-clock:u", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as top:
        try:
            yield top, iter(lambda: "".join(itertools.takewhile(str.strip, top.stdout)), "")
        finally:
            top.terminate()
            top.stdout.read()


def share(table, function):
    found = re.search(rf"^[-+ ] +([\d.]+)% .*\] {function}$", table, re.MULTILINE)
    return float(found[1]) if found else 0


@pytest.fixture
def spinning(busy):
    with subprocess.Popen([busy, "2000"]) as process:
        wait_until_it_has_run(process.pid, 2)
        yield process
        process.kill()


@pytest.mark.parametrize(("options", "decay"), [([], 7 / 8), (["-z"], 0)])
def test_earlier_intervals_fade_or_are_dropped(spinning, options, decay):
    def count(table):
        assert re.match(r"perfly top: \d+ samples/s, lost [\d.]+%", table)
        return int(found[1]) if (found := re.search(r"% +(\d+) .*first_half", table)) else 0

    with watching("-d", "0.05", "-n", *options, "-p", spinning.pid) as (_, tables):
        earlier = read_until(tables, lambda table: count(table) >= 40)[-1:]
        spinning.send_signal(signal.SIGSTOP)
        *_, last, idle = earlier + read_until(tables, lambda table: table.startswith("perfly top: 0 "))
    assert count(idle) == pytest.approx(decay * count(last), abs=2)


def test_stacks(busy):
    table = perfly("top", "--stdio", "-e", "cpu-clock:u", "-g", "-d", "600", busy, "0.3").stdout
    assert re.search(r"Children.*Self", table)
    assert share(table, "first_half") > 0 < share(table, "second_half")
    assert re.search(r"\] first_half\n +- callers\n +[- ] +[\d.]+% (main|__libc_start_call_main)", table)


def test_a_group_is_one_table(busy):
    [table] = perfly("top", "--stdio", "-e", "{cpu-clock:u,task-clock:u}", "-d", "600", busy, "0.2").stdout.split(
        "Samples"
    )[1:]
    assert re.search(r"^ +[1-9][\d.]+% +[1-9][\d.]+% +busy +\[.\] first_half", table, re.MULTILINE)


def test_missing_symbols_are_told_once(busy, tmp_path):
    run(tool("strip"), shutil.copy(busy, tmp_path / "bare"))
    told = perfly("top", "--stdio", "-e", "cpu-clock:u", "-d", "0.05", tmp_path / "bare", "0.4").stderr
    assert len(re.findall("warning: .*/bare: .*debug package", told)) == 1


# Each function runs until there is a file of its name, and only then is the next one compiled. The expressions
# are compiled too, which pushes it out of the buffer that node keeps for its jitdump file.
LATE_CODE = """
fs.writeFileSync("pid", `${process.pid}`);
for (const name of ["early", "late"]) {
  const spin = eval(`(function ${name}() { let s = 0; for (let i = 0; i < 1e5; i++) s ^= i; return s; })`);
  while (!fs.existsSync(name)) {
    for (let i = 0; i < 50; i++) spin();
    new RegExp(`b+${Math.random()}`).test("a".repeat(2000));
  }
}
"""


@pytest.mark.parametrize("option", ["--perf-basic-prof", "--perf-prof"])
def test_code_that_a_jit_compiles_later_gets_its_name(tmp_path, option):
    node = [tool("node"), option, "--no-turbo-inlining", "-e", LATE_CODE]
    with watching("-d", "0.1", "--", *node, cwd=tmp_path) as (top, tables):
        for name in ("early", "late"):
            *_, table = read_until(tables, lambda table, name=name: share(table, rf"\w+:\*{name} .*") > 25)
            (tmp_path / name).touch()
        assert share(table, r"\w+:\*early .*") > 0, "the earlier intervals are gone"
        top.stdout.read()
        assert top.wait() == 0
    pathlib.Path(f"/tmp/perf-{(tmp_path / 'pid').read_text()}.map").unlink(missing_ok=True)


# It runs a loop in anonymous memory, and names that only when it is told to, as a JVM does.
NAMED_LATE = """
import ctypes, mmap, os, sys
memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_WRITE | mmap.PROT_EXEC)
memory.write(bytes.fromhex("b900001000ffc975fcc3"))
start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
if sys.argv[1] == "child" and os.fork():
    sys.exit(os.wait()[1])
path = f"/tmp/perf-{os.getpid()}.map"
with open(path, "w", buffering=1) as names:
    print("1000 10 other", file=names)
    for order in "name", "end":
        while not os.path.exists(order):
            ctypes.CFUNCTYPE(None)(start)()
        print(f"{start:x} 10 counts_down", file=names)
os.unlink(path)
"""


@pytest.mark.parametrize("process", ["first", "child"])
def test_a_name_that_comes_after_the_samples_is_used_and_the_history_stays(tmp_path, process):
    require(platform.machine() == "x86_64", "an x86-64 machine")
    nameless = r"0x[0-9a-f]{16}"
    with watching("-d", "0.1", "--", "/usr/bin/python3", "-c", NAMED_LATE, process, cwd=tmp_path) as (top, tables):
        read_until(tables, lambda table: share(table, nameless) > 25)
        (tmp_path / "name").touch()
        *_, table = read_until(tables, lambda table: share(table, "counts_down") > 0)
        (tmp_path / "end").touch()
        top.stdout.read()
    assert re.search(r"\[JIT\] tid \d+ +\[.\] " + nameless, table)


def test_its_own_loss_is_shown(spinning):
    with watching("-d", "0.1", "-m", "1", "-p", spinning.pid) as (top, tables):
        next(tables)
        top.send_signal(signal.SIGSTOP)
        wait_until_it_has_run(spinning.pid, 30)
        top.send_signal(signal.SIGCONT)
        read_until(tables, lambda table: float(re.search(r"lost ([\d.]+)%", table)[1]) > 1)


@pytest.mark.unsanitized(reason="measures memory")
def test_memory_does_not_follow_the_number_of_threads(busy):
    """Unbounded, each thread would cost about a kilobyte."""
    script = f"for count in 25000 50000; do {busy} threads $count; grep VmHWM /proc/$PPID/status >&2; done"
    result = perfly("top", "--stdio", "-d", "600", "-e", "cpu-clock:u", "sh", "-c", script)
    few, many = map(int, re.findall(r"VmHWM:\s+(\d+)", result.stderr))
    assert many - few < 20_000, "kilobytes"
    assert share(result.stdout, "second_half") > 0


def test_the_browser_pauses_and_annotates(pane, spinning):
    pane.perfly("top", "-d", "0.1", "-e", "cpu-clock:u", "-p", spinning.pid)
    pane.wait_for(r"lost [\d.]+%", r"busy +\[.\] first_half")
    pane.press("f")
    title = pane.wait_for("paused", "Samples:").splitlines()[1]
    wait_until_it_has_run(spinning.pid, 30)
    assert pane.text().splitlines()[1] == title
    pane.press("f")
    pane.wait_for("Samples:", without=re.escape(title))
    pane.press("a")
    title = pane.wait_for("in first_half", "busy.c:14").splitlines()[1]
    pane.wait_for("in first_half", without=re.escape(title))
    pane.press("Q")
    pane.wait_for(PROMPT)
    assert spinning.poll() is None and pane.value("alternate_on") == "0"


def test_keys_work_while_the_target_sleeps(pane):
    with subprocess.Popen(["sleep", "2000"]) as sleeper:
        try:
            wait_until_asleep(sleeper.pid)
            pane.perfly("top", "-e", "cpu-clock:u", "-p", sleeper.pid)
            pane.wait_for("No samples")
            pane.press("?")
            pane.wait_for("pause or go on")
        finally:
            sleeper.kill()
    pane.wait_for("^perfly top: 0 samples/s", PROMPT)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["-d", "0"], "'0' is not a number from"), (["-s", "nonsense"], "nonsense"), (["--tui"], "needs a terminal")],
)
def test_bad_options(busy, words, cause):
    result = perfly("top", *words, busy, "0.1", check=False)
    assert result.returncode == 2 and cause in result.stderr
