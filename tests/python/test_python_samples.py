import collections
import gc
import json
import os
import pickle
import re
import threading

import pytest
from support import builder, call_scenario, made_up
from support.environment import perfly as command
from support.environment import run

OWN = [
    "time",
    "cpu",
    "pid",
    "tid",
    "comm",
    "event",
    "period",
    "ip",
    "symbol",
    "object",
    "stack",
    "addr",
    "addr_symbol",
    "fields",
]


@pytest.fixture
def kinds(perfly, tmp_path):
    return perfly.open(made_up.kinds(10).write(tmp_path / "kinds.data"))


@pytest.fixture
def subject(perfly, shared, subject_symbols):
    def open_recording(name, arch="x86_64", **options):
        _, symfs, _, kallsyms = subject_symbols(arch)
        return perfly.open(shared / "recordings" / arch / name, symfs=symfs, kallsyms=kallsyms, **options)

    return open_recording


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("pipe", [False, True])
def test_every_kind_of_field_is_an_attribute(perfly, tmp_path, big_endian, pipe):
    (sample,) = perfly.open(made_up.kinds(big_endian=big_endian).write(tmp_path / "a", pipe=pipe)).samples()
    assert {name: getattr(sample, name) for name in made_up.VALUES} == made_up.VALUES
    assert sample.fields == made_up.VALUES
    assert isinstance(sample, perfly.Sample)


def test_a_field_wins_over_the_samples_own_attribute(kinds):
    sample = next(kinds.samples())
    assert (sample.pid, sample.comm, sample.sample_pid, sample.sample_comm) == (-3, "field", 10, "own")
    own = (sample.time, sample.cpu, sample.tid, sample.event, sample.period, sample.ip)
    assert own == (1000, 0, 11, "test:kinds", 1, 0x1234)
    assert (sample.symbol, sample.object, sample.stack, sample.addr_symbol) == (None, None, (), None)


def test_dir_and_errors_name_both_kinds_of_attribute(kinds):
    sample = next(kinds.samples())
    assert {*OWN, *(f"sample_{name}" for name in OWN), *made_up.VALUES} <= set(dir(sample))
    with pytest.raises(AttributeError, match=r"test:kinds has no attribute 'widde'.* wide, .* addr_symbol"):
        _ = sample.widde
    with pytest.raises(AttributeError):
        sample.wide = 1
    assert "'wide': -4" in repr(sample)


def test_fields_cannot_take_over_the_type(perfly, tmp_path):
    recording = builder.Recording()
    names = ["__class__", "sample_pid", "fields", "__syscall_nr"]
    event = recording.tracepoint(
        "a:b", made_up.format_text(fields=[(f"int {name}", 4 * n, 4, 1) for n, name in enumerate(names)])
    )
    recording.sample(event, pid=9, raw=recording.pack("4i", 1, 2, 3, 4))
    (sample,) = perfly.open(recording.write(tmp_path / "a")).samples()
    assert (sample.__class__, sample.sample_pid, sample.fields, sample.__syscall_nr) == (type(sample), 9, 3, 4)
    assert sample.sample_fields == dict(zip(names, [1, 2, 3, 4], strict=True))


def test_a_sample_cannot_be_made_from_python(perfly, kinds):
    for kind in (perfly.Sample, perfly.SampleIterator, type(next(kinds.samples())), type("Mine", (perfly.Sample,), {})):
        for make in (kind, lambda kind=kind: object.__new__(kind)):
            with pytest.raises(TypeError):
                make()


def test_samples_outlive_the_loop_the_recording_and_the_file(perfly, tmp_path):
    path = made_up.kinds(20_000).write(tmp_path / "a")
    with perfly.open(path) as recording:
        samples = list(recording.samples())
    with pytest.raises(perfly.UsageError, match="closed"):
        recording.samples()
    del recording
    gc.collect()
    os.truncate(path, 0)
    assert [(s.time, s.wide, s.sample_comm) for s in samples] == [(1000 + n, n - 4, "own") for n in range(20_000)]


def test_a_deferred_call_chain_outlives_its_record(perfly, tmp_path):
    recording = builder.Recording()
    flags = builder.SAMPLE_ID_ALL | builder.DEFER_CALLCHAIN
    event = recording.event(sample_type=builder.DEFAULT | builder.CALLCHAIN, flags=flags)
    recording.sample(event, time=1, mode=builder.KERNEL, callchain=[builder.KERNEL_MARK, 9, builder.DEFERRED_MARK, 77])
    recording.deferred_chain(1, 77, [0x10, 0x20], time=2)
    (sample,) = perfly.open(recording.write(tmp_path / "a")).samples()
    os.truncate(tmp_path / "a", 0)
    assert [frame.address for frame in sample.stack] == [9, 0x10, 0x20]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cpu": 1}, [1, 3, 5, 7, 9]),
        ({"cpu": "0-1", "time": (1002, 1004)}, [2, 3, 4]),
        ({"time": "0.000001008,"}, [8, 9]),
        ({"where": "wide > 3"}, [8, 9]),
        ({"comms": ["x", "own"], "pid": 10, "tid": [11], "cpu": [0]}, [0, 2, 4, 6, 8]),
        ({"comms": "other"}, []),
        ({"pid": 11}, []),
    ],
)
@pytest.mark.filterwarnings("ignore:nothing matches")
def test_filters_are_keywords_of_open_and_of_samples(perfly, kinds, options, expected):
    assert [sample.time - 1000 for sample in kinds.samples(**options)] == expected
    filtered = perfly.open(kinds.path, **options)
    assert [sample.time - 1000 for sample in filtered.samples()] == expected
    assert len(list(filtered.samples(**dict.fromkeys(options)))) == 10


def test_events_are_chosen_by_name_short_name_or_wildcard(perfly, tmp_path):
    recording = builder.Recording()
    events = [recording.event(name) for name in ("cycles:u", "cpu_atom/cycles/", "cpu-clock/period=9/")]
    events += [recording.tracepoint("test:kinds", made_up.format_text()), recording.event("dummy:u", config=9)]
    for time, event in enumerate(events[:4]):
        recording.sample(event, time=time + 1)
    opened = perfly.open(recording.write(tmp_path / "a"))
    choices = {"cycles": [1, 2], "cycles:u": [1], "cpu-clock": [3], "kinds": [4], "test:*": [4], None: [1, 2, 3, 4]}
    assert {name: [sample.time for sample in opened.samples(name)] for name in choices} == choices
    assert [event.name for event in opened.events] == [event.name for event in events[:4]]
    assert opened.events[3].fields["comm"] == "char[8]"
    with pytest.raises(perfly.UsageError, match="no event 'cycle'; it has cycles:u, "):
        opened.samples("cycle")


def test_paths_of_every_type_and_a_changed_folder(perfly, tmp_path, monkeypatch):
    name = os.fsdecode(b"caf\xe9.data")
    made_up.kinds(comm=b"\xff\n").write(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    recordings = [perfly.open(path) for path in (name, os.fsencode(name), tmp_path / name)]
    monkeypatch.chdir("/")
    assert [next(r.samples()).sample_comm for r in recordings * 2] == [os.fsdecode(b"\xff\n")] * 6


@pytest.mark.parametrize("arch", ["x86_64", "arm64", "s390x"])
def test_switches_are_those_that_perf_printed(perfly, shared, arch):
    folder = shared / "recordings" / arch
    pattern = r"(\d+)\.(\d{6})\d*: +sched:sched_switch: prev_comm=(.*) prev_pid=(\d+) .* next_pid=(\d+)"
    printed = re.findall(pattern, (folder / "sched.script.txt").read_text())
    expected = [(int(s + us), comm, int(prev), int(following)) for s, us, comm, prev, following in printed]
    samples = perfly.open(folder / "sched.data").samples("sched:sched_switch")
    assert [(s.time // 1000, s.prev_comm, s.prev_pid, s.next_pid) for s in samples] == expected != []


def test_fields_are_those_that_perfs_python_scripts_get(perfly, shared, reference_perf, tmp_path):
    script = tmp_path / "dump.py"
    script.write_text(
        "import json\n"
        "def trace_unhandled(name, context, fields):\n"
        "    print(json.dumps({k: v for k, v in fields.items() if isinstance(v, (int, str))}))\n"
    )
    path = shared / "recordings" / "x86_64" / "mixed.data"
    lines = run(reference_perf, "script", "-f", "-s", script, "-i", path).stdout.splitlines()
    samples = list(perfly.open(path).samples())
    assert len(samples) == len(lines) > 100
    for sample, line in zip(samples, lines, strict=True):
        # perf does not extend the sign of a narrow field.
        theirs = {k: v for k, v in json.loads(line).items() if not k.startswith("common_")}
        for name, value in theirs.items():
            ours = getattr(sample, name)
            assert ours == value or (ours < 0 and value in (ours + 2**32, ours + 2**16)), (sample, name)


@pytest.mark.parametrize("arch", ["x86_64", "arm64"])
def test_stacks_have_objects_lines_and_inlined_frames(subject, arch):
    samples = list(subject("dwarf.data", arch).samples(symbols="leaf"))
    gc.collect()
    stack = next(sample.stack for sample in samples if sample.stack[0].inlined)
    assert [frame.symbol for frame in stack[:6]] == ["inlined_step", "leaf", "middle", "outer", "visit_states", "main"]
    assert (stack[1].object, stack[1].inlined, os.path.basename(stack[1].file)) == (
        "/tmp/o/subject",
        False,
        "subject.c",
    )
    assert {(sample.symbol, sample.object) for sample in samples} == {("leaf", "/tmp/o/subject")}
    assert pickle.loads(pickle.dumps(stack)) == stack
    plain = next(subject("dwarf.data", arch, inline=False, max_stack=2).samples(symbols="leaf")).stack
    assert [frame.symbol for frame in plain] == ["leaf", "middle"]
    assert plain[1].line == stack[2].line > 0


def test_an_archive_brings_its_symbols(perfly, shared, subject_symbols, tmp_path):
    source = shared / "recordings" / "x86_64" / "cpu.data"
    command("archive", "-f", *subject_symbols("x86_64"), "-i", source, "-o", tmp_path / "archive")
    recording = perfly.open(tmp_path / "archive")
    assert ["leaf" in {sample.symbol for sample in recording.samples()} for _ in range(2)] == [True, True]


def test_page_faults_name_their_variable(subject):
    faults = [sample for sample in subject("faults.data").samples() if sample.addr_symbol == "table_in_bss"]
    assert len({sample.addr for sample in faults}) == len(faults) > 1


def test_threads_share_an_iterator_and_a_recording(perfly, tmp_path):
    recording = perfly.open(made_up.kinds(30_000).write(tmp_path / "a"))
    shared_samples, drawn, counts = recording.samples(), [], []

    def work():
        drawn.extend([sample.time for sample in shared_samples if sample.time % 50 or sample.symbol is None])
        counts.append(sum(1 for _ in recording.samples()))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (sorted(drawn), counts) == (list(range(1000, 31_000)), [30_000] * 4)


@pytest.mark.unsanitized(reason="measures memory")
def test_memory_stays_flat(python, tmp_path):
    code = (
        "import perfly, sys\n"
        "count = sum(len(s.numbers) // 2 for s in perfly.open(sys.argv[1]).samples() if s.path)\n"
        "print(count, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    short, long = (python("-c", code, made_up.long_recording(tmp_path / "a", n)).stdout.split() for n in (150, 750))
    assert (short[0], long[0]) == ("150000", "750000")
    assert int(long[1]) - int(short[1]) < 16_000, "kilobytes, for a file that is 80 MB longer"


def test_header_and_analyses_are_the_commands_json(perfly, shared, subject, subject_symbols):
    def printed(name, *arguments):
        text = command(*arguments, "--json", "-f", "-i", shared / "recordings" / "x86_64" / name).stdout
        return [json.loads(line) for line in text.splitlines()]

    symbols = subject_symbols("x86_64")
    cpu, sched, calls = subject("cpu.data"), subject("sched.data"), subject("syscalls.data")
    assert [cpu.header] == printed("cpu.data", "report", "--header-only")
    assert [cpu.report(call_graph=True)] == printed("cpu.data", "report", *symbols)
    flat = cpu.report("sym", children=False, dsos="subject")
    assert [flat] == printed(
        "cpu.data", "report", *symbols, *["-s", "sym", "--no-children", "-g", "none", "-d", "subject"]
    )
    counted = collections.Counter(sample.symbol for sample in cpu.samples(dsos="subject"))
    assert flat["events"][0]["rows"][0]["samples"] == counted["leaf"]
    assert [sched.sched()] == printed("sched.data", "sched", "latency", "--percentiles", "--histogram")
    assert [sched.sched("summary")] == printed("sched.data", "sched", "summary")
    assert len(sched.sched("why", entries=2)["delays"]) == 2
    assert len(sched.sched(per_thread=True)["tasks"]) > len(sched.sched()["tasks"])
    assert list(calls.syscalls()) == printed("syscalls.data", "trace")
    assert {call["name"] for call in calls.syscalls("fcntl")} == {"fcntl"}
    assert [calls.syscall_summary()] == printed("syscalls.data", "trace", "-s")


def test_an_event_that_a_stage_makes_has_samples_and_filters(perfly, tmp_path):
    calls = call_scenario.Calls()
    calls.call(39, result=7, after=300)
    calls.call(39, result=8, after=500)
    with perfly.open(calls.write(tmp_path / "perf.data")) as recording:
        assert [(call.event, call.period, call.result) for call in recording.samples("call")] == [
            ("call", 300, 7),
            ("call", 500, 8),
        ]
        assert [call.period for call in recording.samples("call", where="result == 8")] == [500]
