import pathlib

import pytest
from support import builder, call_scenario, made_up


@pytest.fixture
def check(data_python):
    def run_check(*arguments):
        assert data_python(pathlib.Path(__file__).with_name("table_checks.py"), *arguments).stdout == "passed\n"

    return run_check


def test_fields_are_typed_columns(check, tmp_path):
    damaged = made_up.kinds(0)
    for n in range(19):
        damaged.sample(damaged.events[0], raw=made_up.raw_data(damaged, path_offset=5000 if n == 9 else 68))
    kinds = made_up.kinds(big_endian=True, comm=b"\xc3\xa9\xff")
    check("types", kinds.write(tmp_path / "a"), damaged.write(tmp_path / "b"))


def test_pyarrow_polars_pandas_and_duckdb_read_every_batch(check, tmp_path):
    check("readers", made_up.long_recording(tmp_path / "a", 80))


def test_real_recordings_give_what_their_samples_do(check, shared, subject_symbols):
    names = ("cpu", "dwarf", "faults", "mixed", "syscalls", "pipe")
    paths = [shared / "recordings" / "x86_64" / f"{name}.data" for name in names]
    check("same_as_samples", *subject_symbols("x86_64")[1::2], *paths)


@pytest.mark.unsanitized(reason="Dask does the work, and other tests make the same tables")
def test_dask_has_a_partition_for_each_file(check, tmp_path):
    for count in (10, 20, 30):
        made_up.kinds(count).write(tmp_path / f"{count}.data")
    stranger = builder.Recording()
    stranger.sample(stranger.event())
    check("fleet", tmp_path, stranger.write(tmp_path / "stranger"))


def test_ctrl_c_interrupts_a_table(check, tmp_path):
    check("interrupt", made_up.kinds(5).write(tmp_path / "a", pipe=True))


def test_tables_need_no_library(python, tmp_path):
    code = "import perfly, sys; t = perfly.open(sys.argv[1]).table(); t.__arrow_c_stream__(); print(*sys.modules)"
    loaded = set(python("-S", "-c", code, made_up.kinds().write(tmp_path / "a")).stdout.split())
    assert "perfly" in loaded
    assert not loaded & {"pyarrow", "numpy", "typing", "re", "json"}


def test_the_attributes_of_a_stage_are_columns(data_python, tmp_path):
    calls = call_scenario.Calls()
    calls.call(39, result=7, after=300)
    calls.call(39, result=8, after=500)
    table = "perfly.open(sys.argv[1]).table('call', columns=['period', 'result'])"
    script = f"import perfly, pyarrow, sys; print(pyarrow.table({table}).to_pydict())"
    printed = data_python("-c", script, calls.write(tmp_path / "perf.data")).stdout
    assert printed == "{'period': [300, 500], 'result': [7, 8]}\n"
