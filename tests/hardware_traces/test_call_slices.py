"""Every call of a trace is a slice, as Perfetto's own trace processor imports it."""

import collections

import pytest
from support.environment import perfly, run, tool
from support.intel_pt import build, record, step
from support.intel_pt.system import FIRST_PID
from support.intel_pt.variations import record_variation

SLICES = """
WITH RECURSIVE paths (id, path) AS (
  SELECT id, name FROM slice WHERE parent_id IS NULL
  UNION ALL
  SELECT s.id, path || ';' || name FROM paths p JOIN slice s ON parent_id = p.id)
SELECT tid, path, ts, dur
FROM paths JOIN slice s USING (id) JOIN thread_track k ON k.id = track_id JOIN thread USING (utid) ORDER BY s.id
"""
Slice = collections.namedtuple("Slice", "tid path start length")


@pytest.fixture
def slices_of(ask_perfetto, stepped, tmp_path):
    def export(variation, *options):
        traced = record_variation(variation, stepped, tmp_path)
        (rows,) = ask_perfetto(["-i", traced.file, *traced.options, *options], SLICES)
        slices = [Slice(*row) for row in rows]
        assert all(each.length >= 0 for each in slices)
        return traced, slices

    return export


def test_a_whole_program(slices_of):
    traced, slices = slices_of("tiny")
    assert [each.path for each in slices] == [
        "_start",
        "_start;outer",
        "_start;outer;begin_tracing",
        "_start;outer;middle",
        "_start;outer;middle;leaf",
        "_start;outer;middle;system_call",
        "_start;outer;middle;system_call;[syscall]",
        "_start;outer;middle;tail_caller",
        "_start;outer;middle;leaf",
        "_start;leaf",
        "_start;system_call",
        "_start;system_call;[syscall]",
    ]
    call = next(at for at, each in enumerate(traced.instructions) if each.step.kind == "syscall")
    entered, left = (each.time for each in traced.instructions[call : call + 2])
    between_time_packets = 334
    assert 0 <= entered - slices[6].start <= between_time_packets
    assert 0 <= left - (slices[6].start + slices[6].length) <= between_time_packets


@pytest.mark.usefixtures("stepped")
def test_only_a_cold_part_loses_its_suffix(ask_perfetto, tmp_path):
    program = build("tiny", tmp_path)
    run(tool("objcopy"), "--redefine-sym", "middle=main.coldStart", "--redefine-sym", "leaf=leaf.cold.1", program)
    (rows,) = ask_perfetto(["-i", record([step(program)], tmp_path).file], SLICES)
    assert "_start;outer;main.coldStart;leaf" in [Slice(*row).path for row in rows]


@pytest.mark.parametrize("variation", ["deferred", "kernel", "timeless", "address_filter"])
def test_unusual_control_flow_keeps_the_nesting(slices_of, variation):
    _, slices = slices_of(variation, "--itrace=b")
    paths = collections.Counter(each.path for each in slices if each.tid == FIRST_PID)
    assert (paths["main"], paths["main;work"], paths["main;work;choose"]) == (1, 4, 48)
    assert paths["main;work" + ";recurse" * 81] == 1
    assert paths["main;work" + ";jump_out" * 4] == 4
    # It follows a longjmp and a retpoline.
    assert paths["main;work;write_to_trace"] == 4
    handlers = [path for path in paths.elements() if path.endswith(";on_signal")]
    assert len(handlers) == 2
    assert all(path.startswith("main;work;") for path in handlers)
    # qsort's callbacks follow each other, even where qsort is not traced.
    assert max(path.split(";").count("compare") for path in paths) == 1


def test_exec_ends_the_old_program(slices_of):
    _, slices = slices_of("processes", "--itrace=b")
    paths = [each.path for each in slices if each.tid == FIRST_PID + 1]
    assert [path for path in paths if ";" not in path] == ["main", "_start"]
    assert {"main;use;entry;halve", "main;use;entry;fibonacci;fibonacci", "_start;outer;middle"} <= set(paths)


def test_an_error_ends_all_calls(slices_of):
    traced, slices = slices_of("overflows")
    errors = [each for each in slices if each.path.endswith("[decode error]")]
    assert [each.path for each in errors] == ["[decode error]"] * traced.errors
    assert not any(each.start < error.start < each.start + each.length for each in slices for error in errors)


def test_snapshots_do_not_nest_in_each_other(slices_of):
    _, slices = slices_of("snapshots", "--itrace=b")
    assert sum(";" not in each.path for each in slices) > 1
    assert all(each.path.split(";").count("work") <= 1 for each in slices)


def test_the_same_bytes_on_any_number_of_threads(stepped, tmp_path):
    command = ["export", "--format", "perfetto", "-i", record_variation("system_wide", stepped, tmp_path).file]
    assert perfly(*command, "--jobs=1", text=False).stdout == perfly(*command, "--jobs=3", text=False).stdout
