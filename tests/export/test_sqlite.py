"""The SQLite export, read by the sqlite3 shell."""

import json
import re
import struct

import pytest
from support import builder
from support.environment import DATA, perfly, run, tool
from support.manual import code_blocks
from support.stack_scenario import HOSTILE_NAMES, MS, folded, hostile, known

ODD_FORMAT = """name: odd
ID: 5
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:int order;\toffset:4;\tsize:4;\tsigned:1;
\tfield:u64 sample_id;\toffset:8;\tsize:8;\tsigned:0;
\tfield:char text[8];\toffset:16;\tsize:8;\tsigned:0;
\tfield:short Order[2];\toffset:24;\tsize:4;\tsigned:1;
\tfield:u8 bytes[4];\toffset:28;\tsize:4;\tsigned:0;

print fmt: "%d", REC->order
"""


@pytest.fixture
def database(tmp_path):
    """Exports a recording, and gives a function that returns a query's rows."""
    tool("sqlite3")

    def query(sql):
        output = run("sqlite3", "-json", tmp_path / "out.db", input=sql).stdout
        return [tuple(row.values()) for row in json.loads(output or "[]")]

    def export(*options):
        perfly("export", "--format", "sqlite", "-f", *options, "-o", tmp_path / "out.db")
        assert query("PRAGMA integrity_check") == [("ok",)] and query("PRAGMA foreign_key_check") == []
        return query

    return export


def test_rows_views_and_version(database, tmp_path):
    query = database(*known(tmp_path))
    assert query("PRAGMA user_version") == query("SELECT value FROM metadata WHERE key = 'schema_version'") == [(1,)]
    assert query(
        "SELECT time, event, comm, tid, cpu, period, symbol, symbol_offset FROM samples_view WHERE id = 102"
    ) == [(1099 * MS, "cpu-clock", "helper", 11, 1, MS, "poll", 8)]
    assert query("SELECT symbol, samples, percent FROM functions_view WHERE event = 'cpu-clock'") == [
        ("copy", 70, 70),
        ("parse", 20, 20),
        ("poll", 10, 10),
    ]
    assert query("SELECT depth FROM stacks_view WHERE symbol = 'copy' ORDER BY 1") == [(1,), (2,), (3,)]


def test_stacks_equal_the_folded_ones(database, shared, subject_symbols):
    options = ["-i", shared / "recordings" / "x86_64" / "dwarf.data", *subject_symbols("x86_64")]
    rows = database(*options)(
        "SELECT comm || ';' || path, sum(period) FROM samples_view JOIN stack_paths USING (stack_id) GROUP BY 1"
    )
    expected = {stack: weight for stack, weight in folded("-f", *options).items() if "[" not in stack}
    assert any("inlined_step" in stack for stack in expected) and expected.items() <= dict(rows).items()


def test_addr_is_resolved(database, shared, subject_symbols):
    query = database("-i", shared / "recordings" / "x86_64" / "faults.data", *subject_symbols("x86_64"))
    assert query("SELECT DISTINCT addr_object FROM samples_view WHERE addr_symbol = 'table_in_bss'") == [
        ("/tmp/o/subject",)
    ]


def test_tracepoint_fields_equal_scripts(database):
    recording = DATA / "sched" / "workload.data"
    text = perfly("script", "-f", "-i", recording).stdout
    expected = [(comm, int(pid)) for comm, pid in re.findall(r"next_comm=(.*) next_pid=(\d+)", text)]
    rows = database("-i", recording)("SELECT next_comm, next_pid FROM tp_sched_sched_switch ORDER BY sample_id")
    assert rows and rows == expected


@pytest.mark.parametrize("order", "<>")
def test_fields_are_typed_whatever_their_names(database, tmp_path, order):
    recording = builder.Recording(big_endian=order == ">")
    event = recording.tracepoint('a"b;:odd', ODD_FORMAT)
    raw = struct.pack(order + "HxxiQ8s2h4s", 5, -3, 2**64 - 1, b"it's", -1, 2, b"\0\1\2\3")
    recording.sample(event, raw=raw)
    recording.sample(event, raw=raw[:12])
    query = database("-i", recording.write(tmp_path / "perf.data"))
    assert query("SELECT table_name FROM events") == [("tp_a_b__odd",)]
    assert query('SELECT "order", sample_id_2, text, order_2, hex(bytes) FROM tp_a_b__odd') == [
        (-3, -1, "it's", "[-1,2]", "00010203"),
        (-3, None, None, None, ""),
    ]


def calls_with(fields, raw, path):
    """One call, whose start has these fields after the common one."""
    recording = builder.Recording()
    common = ("unsigned short common_type", 0, 2, False)
    start = recording.tracepoint("job:start", builder.format_file("start", 1, [common, *fields]))
    done = recording.tracepoint("job:done", builder.format_file("done", 2, [common]))
    recording.sample(start, time=10, raw=struct.pack("<Q", 1) + raw)
    recording.sample(done, time=15, raw=struct.pack("<Q", 2))
    return ["-e", "call", "-i", recording.write(path)]


def test_a_calls_arguments_keep_their_values(database, tmp_path):
    fields = [("long id", 8, 8, True), ("short pair[2]", 16, 4, True), ("u8 bytes[4]", 20, 4, False)]
    query = database(*calls_with(fields, struct.pack("<q2h4s", -3, -1, 2, b"\0\1\2\3"), tmp_path / "perf.data"))
    assert query("SELECT id, id_2, pair, hex(bytes) FROM samples_view") == [(1, -3, "[-1,2]", "00010203")]


@pytest.mark.parametrize("table", ["samples", "samples_view"])
def test_an_argument_may_have_the_name_of_any_column(database, tmp_path, table):
    columns = f"SELECT name FROM pragma_table_info('{table}')"
    usual = [name for (name,) in database(*calls_with([], b"", tmp_path / "plain.data"))(columns)]
    fields = [(f"u64 {name.upper()}", 8 + 8 * at, 8, False) for at, name in enumerate(usual)]
    query = database(*calls_with(fields, struct.pack(f"<{len(usual)}Q", *range(len(usual))), tmp_path / "perf.data"))
    assert [name for (name,) in query(columns)] == usual + [f"{name}_2" for name in usual]
    assert query(f"SELECT * FROM {table}")[0][len(usual) :] == tuple(range(len(usual)))


def test_hostile_names_are_values(database, tmp_path):
    rows = database(*hostile(tmp_path))("SELECT symbol FROM samples_view ORDER BY id")
    assert rows == [(name.decode(errors="replace"),) for name in HOSTILE_NAMES]


def test_the_manuals_queries_run(database):
    query = database("-i", DATA / "sched" / "workload.data")
    examples = code_blocks("sql")
    assert sum(bool(query(example)) for example in examples) >= 3
