"""Without privileges, the functions come from the trampolines of CPython 3.12 or later, if the user asks for them."""

import os
import pathlib

import pytest
from cpython.helpers import RECORD, WITHOUT_PRIVILEGES
from support.environment import run

pytestmark = pytest.mark.usefixtures("perf_events")

BEFORE = WITHOUT_PRIVILEGES if os.geteuid() == 0 else []


def map_of(sample):
    return f"/tmp/perf-{sample.pid}.map"


def assert_functions_right(samples):
    assert samples
    for sample in samples:
        assert [frame[:2] for frame in sample.python] == [frame[:2] for frame in sample.expected], sample.scene
        assert sample.end == "whole", sample.scene
        assert not any("EvalFrameDefault" in symbol for symbol in sample.symbols), sample.scene


@pytest.mark.parametrize("version", ["3.12", "3.15"])  # whose trampolines differ
def test_trampolines_give_the_functions_and_their_files_stay(interpreter, version):
    scenes = ["callbacks", "coroutines", "threads", "forks", "execs"]
    samples, _ = interpreter(version).record(*scenes, before=BEFORE, PYTHONPERFSUPPORT="1")
    os.unlink(map_of(samples[-1]))
    for sample in samples:
        pathlib.Path(map_of(sample)).unlink(missing_ok=True)
    assert_functions_right(samples)
    assert samples[0].outline()[:5] == ["write_to_watched", "mark", "inner", "call_back", "middle"]


@pytest.mark.parametrize("version", ["3.12", "3.13"])
def test_deep_recursion_ends_as_it_does_unrecorded(interpreter, version):
    """With trampolines it would overflow the C stack."""
    program = "import sys; sys.setrecursionlimit(10**6); depth = lambda n: n and 1 + depth(n - 1); print(depth(200000))"
    assert run(*BEFORE, *RECORD, "--", interpreter(version).path, "-S", "-c", program).stdout == "200000\n"


def test_without_trampolines_the_frames_are_native_and_a_note_says_what_helps(interpreter):
    samples, notes = interpreter("3.13").record("calls", before=BEFORE)
    assert {(len(sample.python), sample.end) for sample in samples} == {(0, "whole")}
    assert "CPython 3.13" in notes and "python -X perf" in notes


def test_an_older_interpreter_needs_root(interpreter):
    [sample], notes = interpreter("3.11").record("callbacks", before=BEFORE)
    assert sample.python == [] and "_PyEval_EvalFrameDefault" in sample.symbols
    assert "CPython 3.11" in notes and "sudo perfly record -g" in notes
