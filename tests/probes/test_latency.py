"""`perfly latency`: live on calls that are known, and on built recordings where every time is."""

import json
import pathlib
import struct

import pytest
from support import builder, call_scenario
from support.environment import perfly, run, tool
from support.stack_scenario import folded


def latency(*arguments):
    return json.loads(perfly("latency", "--json", *arguments).stdout)


def counts(row):
    return {name: row[name] for name in ("returned", "unwound", "open", "lost", "unstarted", "recursive") if row[name]}


@pytest.fixture(scope="module", params=["g++ -O1", "g++ -O0"])
def program(request, tmp_path_factory, root, perf_events):
    path = tmp_path_factory.mktemp("calls") / "calls"
    compiler, level = request.param.split()
    run(
        tool(compiler),
        level,
        "-g",
        "-fno-omit-frame-pointer",
        pathlib.Path(__file__).with_name("calls.cpp"),
        "-o",
        path,
    )
    return path


def test_recursion_exceptions_and_longjmp(program):
    result = latency(f"{program}:descend", f"{program}:leave", "--slowest", 100, "--", program)
    rows = {row["callee"].split(":")[-1]: row for row in result["rows"]}
    assert counts(rows["descend"]) == {"returned": 20, "recursive": 15}
    assert counts(rows["leave"]) == {"returned": 10, "unwound": 20}
    assert all(call["args"]["levels"] == call["result"] for call in result["slowest"]) and len(result["slowest"]) == 30
    outermost = [call["duration_ns"] for call in result["slowest"] if call["result"] == 3]
    assert rows["descend"]["total_ns"] == sum(outermost) and len(outermost) == 5


def test_a_sleep_is_split_by_its_argument_and_kept_for_pictures(program, tmp_path):
    kept = tmp_path / "calls.data"
    result = latency(f"{program}:nap", "--by", "milliseconds", "--call-graph", "unwind", "-o", kept, "--", program)
    assert {row["by"]["milliseconds"]: row["returned"] for row in result["rows"]} == {1: 2, 40: 1}
    [long] = [call for call in result["slowest"] if call["result"] == -40]
    assert long["duration_ns"] == long["running_ns"] + long["waiting_ns"] >= 40_000_000 and long["waiting_ns"] > 0
    assert [frame["symbol"] for frame in long["stack"]][:2] == ["nap(int)", "main"]
    assert latency("nap", "-i", kept, "--by", "milliseconds") == result
    [(stack, weight)] = folded("-i", kept, "-e", "call", "--where", "milliseconds == 40").items()
    assert stack.endswith(";main;nap(int)") and weight == long["duration_ns"]


def test_none_of_many_calls_is_lost(program):
    result = latency(f"{program}:quick", "--", program, 20000)
    assert (result["lost"], counts(result["rows"][0])) == (0, {"returned": 20000})


def test_a_function_that_is_probed_twice_counts_a_call_once(program):
    [row] = latency(f"{program}:quick", f"{program}:quic*", "--", program, 10)["rows"]
    assert counts(row) == {"returned": 10}


class Calls:
    """A recording of job:start and job:done, whose fields are `id` and `stack_pointer`."""

    def __init__(self, with_stack=True):
        self.recording = builder.Recording()
        fields = [("unsigned short common_type", 0, 2, False), ("u64 id", 8, 8, False)]
        fields += [("u64 stack_pointer", 16, 8, False)] * with_stack
        self.events = [
            self.recording.tracepoint(f"job:{name}", builder.format_file(name, number, fields))
            for number, name in enumerate(["start", "done"], 1)
        ]

    def add(self, *steps):
        """Each is the time, "start" or "done", and then the id, the stack pointer and the thread."""
        for time, name, number, stack, tid in steps:
            event = self.events[name == "done"]
            self.recording.sample(
                event, pid=1, tid=tid, time=time, raw=struct.pack("<H6xQQ4x", event.config, number, stack)
            )
        return self

    def read(self, folder):
        return ["-i", self.recording.write(folder / "perf.data")]


def test_every_figure_of_known_calls(tmp_path):
    calls = Calls().add(
        *[
            step
            for n in range(1, 101)
            for step in ((1000 * n, "start", n % 2, 900, 1), (1000 * n + n, "done", 0, 908, 1))
        ]
    )
    [row] = latency(*calls.read(tmp_path))["rows"]
    assert (row["returned"], row["total_ns"], row["min_ns"], row["max_ns"], row["waiting_ns"]) == (
        100,
        5050,
        1,
        100,
        None,
    )
    assert row["percentiles_ns"] == {"p50": 50, "p90": 90, "p99": 99}
    assert [(bucket["low_ns"], bucket["count"]) for bucket in row["histogram"]][-2:] == [(32, 32), (64, 37)]
    text = perfly("latency", *calls.read(tmp_path), "--by", "id", "--slowest", 1).stdout
    assert text.splitlines()[1].split()[:3] == ["50", "2.55", "µs"] and "100 ns  job:start id=0\n" in text


def test_targets_that_overlap_count_a_call_once(tmp_path):
    calls = Calls().add((10, "start", 1, 900, 1), (50, "done", 0, 900, 1))
    [row] = latency("job:start", "job:*", "job:start..job:done", *calls.read(tmp_path))["rows"]
    assert (counts(row), row["total_ns"]) == ({"returned": 1}, 40)


def test_coroutines_return_out_of_order(tmp_path):
    calls = Calls().add(
        (10, "start", 1, 500, 1), (20, "start", 2, 900, 1), (50, "done", 0, 500, 1), (90, "done", 0, 900, 1)
    )
    assert {call["args"]["id"]: call["duration_ns"] for call in latency(*calls.read(tmp_path))["slowest"]} == {
        1: 40,
        2: 70,
    }


def test_calls_that_lack_an_end_get_no_length_from_another(tmp_path):
    calls = Calls().add((5, "done", 0, 900, 1), (10, "start", 1, 900, 1))
    calls.recording.lost(2, time=20)
    calls.add((30, "done", 0, 900, 1), (40, "start", 2, 900, 1), (100, "start", 3, 900, 2))
    result = latency(*calls.read(tmp_path))
    assert counts(result["rows"][0]) == {"unstarted": 2, "lost": 1, "open": 2} and result["lost"] == 2
    assert [(call["ending"], call["duration_ns"]) for call in result["slowest"]] == [("open", 60), ("open", 0)]


def test_recursion_counts_once_without_a_stack_pointer(tmp_path):
    steps = [(10, "start"), (20, "start"), (30, "start"), (35, "done"), (40, "done"), (60, "done")]
    read = Calls(with_stack=False).add(*[(time, name, 0, 0, 1) for time, name in steps]).read(tmp_path)
    [row] = latency(*read)["rows"]
    assert (counts(row), row["total_ns"]) == ({"returned": 3, "recursive": 2}, 50)
    assert [call["duration_ns"] for call in latency(*read, "--where", "depth == 2")["slowest"]] == [5]


def test_a_start_without_an_end_does_not_make_later_calls_recursive(tmp_path):
    later = [(10 * n + late, name, 0, 0, 1) for n in range(1, 2001) for late, name in ((0, "start"), (3, "done"))]
    [row] = latency(*Calls(with_stack=False).add((5, "start", 0, 0, 1), *later).read(tmp_path))["rows"]
    assert (counts(row), row["total_ns"]) == ({"returned": 2000, "open": 1}, 6000)


def test_any_number_of_calls_lie_inside_one_that_returns(tmp_path):
    """A start that never ends, then a call with 3,000 in it, of which each has one more."""
    inner = [
        (100 + 10 * n + late, name, n, 0, 1)
        for n in range(3000)
        for late, name in ((0, "start"), (1, "start"), (3, "done"), (5, "done"))
    ]
    calls = Calls(with_stack=False).add((5, "start", 0, 0, 1), (10, "start", 9999, 0, 1), *inner)
    read = calls.add((40010, "done", 0, 0, 1)).read(tmp_path)
    [row] = latency(*read)["rows"]
    assert (counts(row), row["total_ns"]) == ({"returned": 6001, "recursive": 6000, "open": 1}, 40000)
    lines = perfly("script", "--json", "-e", "call", "-F", "depth,duration_ns", "--where", "depth > 0", *read).stdout
    found = [(call["depth"], call["duration_ns"]) for call in map(json.loads, lines.splitlines())]
    assert found == [(2, 2), (1, 5)] * 3000
    deepest = latency(*read, "--where", "depth == 2", "--slowest", 3000)["slowest"]
    assert [call["args"]["id"] for call in deepest] == list(range(3000))


def test_held_calls_keep_their_text_and_their_stacks(tmp_path):
    recording = builder.Recording()
    fields = [("unsigned short common_type", 0, 2, False), ("char query[8]", 8, 8, False)]
    start, done = (
        recording.tracepoint(f"job:{name}", builder.format_file(name, number, fields))
        for number, name in enumerate(["start", "done"], 1)
    )
    start.sample_type |= builder.CALLCHAIN
    for n, event in enumerate([start] + [start, done] * 600):
        chain = {"callchain": [0x1000] * (n % 5 + 1)} if event is start else {}
        recording.sample(
            event, pid=1, tid=1, time=n + 1, raw=struct.pack("<H6x8s4x", event.config, b"q%d" % n), **chain
        )
    slowest = latency("-i", recording.write(tmp_path / "perf.data"), "--slowest", 601)["slowest"]
    found = [(call["args"]["query"], len(call["stack"])) for call in slowest[1:]]
    assert found == [(f"q{n}", n % 5 + 1) for n in range(1, 1200, 2)]


def test_a_key_pairs_across_threads(tmp_path):
    calls = Calls(with_stack=False).add(
        (10, "start", 7, 0, 1), (20, "start", 8, 0, 1), (50, "done", 7, 0, 2), (55, "done", 8, 0, 3)
    )
    result = latency("job:start..job:done", "--key", "id", *calls.read(tmp_path))
    assert [call["duration_ns"] for call in result["slowest"]] == [40, 35]


def test_a_call_that_outlasts_its_thread_waits_from_the_exit_on(tmp_path):
    context_switch, switch, switch_out = 1 << 26, 14, 1 << 13
    calls = Calls(with_stack=False)
    calls.events[0].flags |= context_switch
    for time, misc in ((2, switch_out), (5, 0)):
        calls.recording.side_band(switch, b"", misc, pid=1, tid=2, time=time)
    calls.add((10, "start", 7, 0, 2))
    calls.recording.exit(1, tid=2, time=25)
    calls.add((50, "done", 7, 0, 1))
    [call] = latency("job:start..job:done", "--key", "id", *calls.read(tmp_path))["slowest"]
    assert (call["running_ns"], call["waiting_ns"]) == (15, 25)


def test_an_argument_may_be_named_like_the_samples_own_attributes(tmp_path):
    recording = builder.Recording()
    fields = [("unsigned short common_type", 0, 2, False), ("u32 sample_rate", 4, 4, False)]
    start, done = (
        recording.tracepoint(f"job:{name}", builder.format_file(name, number, fields))
        for number, name in enumerate(["start", "done"], 1)
    )
    for time, event, rate in ((10, start, 44), (13, done, 0), (20, start, 48), (27, done, 0)):
        recording.sample(event, time=time, raw=struct.pack("<H2xI", event.config, rate))
    result = latency("-i", recording.write(tmp_path / "perf.data"), "--where", "sample_rate == 48")
    assert [call["duration_ns"] for call in result["slowest"]] == [7]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["parse"], "no calls of 'parse'; it has job:start"),
        (["--by", "size"], "the calls have no 'size'"),
        (["--key", "size"], "without the field size"),
        (["job:start..job:start"], "another to end it"),
        (["-o", "kept"], "-o is for recording"),
    ],
)
def test_bad_input(tmp_path, words, message):
    result = perfly("latency", *words, *Calls().add((1, "start", 0, 0, 1)).read(tmp_path), check=False)
    assert result.returncode != 0 and message in result.stderr


def test_a_program_without_a_function_is_not_taken_for_the_kernels():
    assert "as in ./server:main" in perfly("latency", "./server", "--", "true", check=False).stderr


def test_a_system_call_without_an_exit_holds_no_later_ones(tmp_path):
    recording = call_scenario.Calls()
    recording.enter(0)
    recording.call(1, result=0)
    recording.leave(1, 0)
    (row,) = latency("-i", recording.write(tmp_path / "perf.data"))["rows"]
    assert counts(row) == {"returned": 1, "unwound": 1, "unstarted": 1}
