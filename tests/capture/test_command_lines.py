"""A job's command line is recorded although the job has gone by the time that its records are written."""

import pathlib
import subprocess

import pytest
from support.environment import PERFLY
from support.stack_scenario import page_description
from support.waiting import PATIENCE, wait_until

pytestmark = pytest.mark.usefixtures("perf_events")

# Their samples fill a pipe, and more than the recorder unwinds between two writes.
MANY_FAULTS = (
    "/usr/bin/python3 -S -c 'for _ in range(100): __import__(\"mmap\").mmap(-1, 1 << 20).write(bytes(1 << 20))'"
)
JOB = ["head", "-n", "1", "-", "/dev/null"]


def wait_for_rounds(recorder):
    """The thread that reads the ring buffers sleeps once in a round, and the others little more."""

    def sleeps():
        texts = (path.read_text() for path in pathlib.Path(f"/proc/{recorder.pid}/task").glob("*/status"))
        return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in texts)

    goal = sleeps() + 30
    wait_until(lambda: sleeps() >= goal)


def run_job(recorder):
    assert recorder.stderr.readline() == b"==> standard input <==\n"
    wait_for_rounds(recorder)
    recorder.stdin.write(b"end\n")
    while recorder.stderr.readline() != b"gone\n":
        assert recorder.poll() is None


def start(*options, **more):
    script = f"{MANY_FAULTS}; stdbuf -oL {' '.join(JOB)} >&2; echo gone >&2"
    words = [PERFLY, "record", "-q", "-N", "-e", "page-faults:u", "-c", "1", *options, "--", "sh", "-c", script]
    return subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, **more)


def commands_in(path):
    return [process.get("command") for process in page_description("--command-lines", "-i", path)["processes"]]


def test_while_the_output_is_blocked(tmp_path):
    with start("--call-graph", "unwind", "-o", "-", stdout=subprocess.PIPE) as recorder:
        run_job(recorder)
        (tmp_path / "perf.data").write_bytes(recorder.stdout.read())
    assert " ".join(JOB) in commands_in(tmp_path / "perf.data")


@pytest.mark.parametrize("stacks", ["unwind", "fp"])
def test_in_a_flight_recorder(tmp_path, stacks):
    with start("--call-graph", stacks, "--overwrite", "-o", tmp_path / "perf.data") as recorder:
        run_job(recorder)
        assert recorder.wait(PATIENCE) == 0
    assert " ".join(JOB) in commands_in(tmp_path / "perf.data")
