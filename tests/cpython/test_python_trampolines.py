"""Without privileges, the functions come from the trampolines of a launched CPython 3.12 or later."""

import os

import pytest
from cpython.helpers import WITHOUT_PRIVILEGES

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
def test_a_launched_interpreter_is_asked_for_its_functions_and_leaves_no_file(interpreter, version):
    samples, notes = interpreter(version).record("callbacks", "coroutines", "threads", "forks", "execs", before=BEFORE)
    assert_functions_right(samples)
    assert samples[0].outline()[:5] == ["write_to_watched", "mark", "inner", "call_back", "middle"]
    assert "PYTHONPERFSUPPORT=1" in notes
    assert [sample.pid for sample in samples if os.path.exists(map_of(sample))] == []


def test_the_users_own_request_is_used_and_its_file_stays(interpreter):
    samples, notes = interpreter("3.13").record("callbacks", before=BEFORE, PYTHONPERFSUPPORT="1")
    os.unlink(map_of(samples[0]))
    assert_functions_right(samples)
    assert "PYTHONPERFSUPPORT" not in notes


@pytest.mark.parametrize("refusal", [{"PYTHONPERFSUPPORT": "0"}, {"ours": ["--no-runtime-setup"]}])
def test_without_trampolines_the_frames_are_native_and_a_note_says_what_helps(interpreter, refusal):
    samples, notes = interpreter("3.13").record("calls", before=BEFORE, **refusal)
    assert {(len(sample.python), sample.end) for sample in samples} == {(0, "whole")}
    assert "CPython 3.13" in notes and "python -X perf" in notes and "PYTHONPERFSUPPORT" not in notes


def test_an_older_interpreter_needs_root(interpreter):
    [sample], notes = interpreter("3.11").record("callbacks", before=BEFORE)
    assert sample.python == [] and "_PyEval_EvalFrameDefault" in sample.symbols
    assert "CPython 3.11" in notes and "sudo perfly record -g" in notes and "PYTHONPERFSUPPORT" not in notes
