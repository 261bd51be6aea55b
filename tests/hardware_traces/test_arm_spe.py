"""Arm SPE, on built traces: against perf 6.12, and against what was written where perf is wrong or cannot read it."""

import json
import random
import re

import pytest
from support import spe_scenario as spe
from support.environment import BUILD, PYTHON, perfly, run
from support.kernel_scenario import write_kallsyms
from support.report import counts
from support.spe_scenario import BRANCH, LOAD, OTHER, STORE, SpeRecording, record

CODE, KERNEL_CODE, DATA = 0x400000, 0xFFFFFFFF81000000, 0x7000_0000
FIELDS = "comm,pid,tid,period,event,ip,sym,dso"


def started(**options):
    recording = SpeRecording(**options)
    recording.kernel_map(KERNEL_CODE, 0x800)
    for pid, name in ((10, "app"), (20, "other")):
        recording.comm(pid, name)
        recording.comm(pid, f"{name}-worker", pid + 1)
        recording.mmap(pid, CODE, 0x1000, f"/no/{name}")
    return recording


def random_record(chance, **fields):
    op = chance.choice([LOAD, LOAD, STORE, BRANCH, OTHER])
    pc = chance.choice([CODE, CODE, KERNEL_CODE]) + 0x104 * chance.randrange(7)
    if op in (LOAD, STORE):
        fields |= {"addr": chance.choice([0, 0x5A << 56]) + DATA + 8 * chance.randrange(40), "physical": 0x88000}
        fields["source"] = chance.choice([0, 0, 5, 8, 9, 10, 11, 12, 13, 14])
    events = chance.getrandbits(11) & chance.getrandbits(11) & ~(spe.MISPREDICTED * (op != BRANCH))
    events |= chance.choice([0, 1 << 17])
    target = CODE + 0x40 if op == BRANCH else None
    return record(pc, op, events, chance.randrange(1, 900), target=target, **fields) + bytes(chance.choice([0, 0, 19]))


def busy(way="contexts", **options):
    """Two CPUs or threads, whose chunks come late."""
    per_cpu, timed = way in ("contexts", "switches"), way != "timeless"
    recording, chance = started(per_cpu=per_cpu, timed=timed, switches=way == "switches", **options), random.Random(1)
    for turn in range(6):
        for queue in range(2):
            pid, start = 10 + 10 * ((queue + turn) % 2), 1000 * turn + 10 + queue
            if way == "switches":
                recording.switch(queue, 1000 + 40 * start - 100, (30 - pid, 31 - pid), (pid, pid + 1))
            contexts = [pid, pid + 1] if way == "contexts" else [None]
            records = [
                random_record(chance, context=chance.choice(contexts), ticks=start + 6 * step if timed else None)
                for step in range(40)
            ]
            recording.trace(records, queue, -1 if per_cpu else 11 + 10 * queue)
        if turn == 3 and timed:
            recording.mmap(10, CODE, 0x1000, "/no/later", time=1000 + 40 * 3100)
    return recording


def samples(path, *options):
    lines = perfly("script", "--json", "--itrace=i1i", "-i", path, *options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def words(text):
    return [line.split() for line in text.splitlines()]


@pytest.fixture
def compare(reference_perf, tmp_path):
    def both(recording, *options, normalise=words):
        inputs = ["-i", recording.write(tmp_path / "data"), "--kallsyms", write_kallsyms(tmp_path / "kallsyms")]
        ours = normalise(perfly(*options, *inputs).stdout)
        assert ours == normalise(run(reference_perf, *options, *inputs).stdout)
        return len(ours)

    return both


@pytest.mark.parametrize("way", ["contexts", "switches", "threads", "timeless"])
def test_script_prints_what_perf_does(compare, way):
    assert compare(busy(way), "script", "--ns", normalise=str.splitlines) > 900


@pytest.mark.parametrize("letters", ["i1i", "i7i", "f", "m", "t", "a", "M", "b", "fM"])
def test_each_letter_chooses_perfs_events(compare, letters):
    assert compare(busy(), "script", f"--itrace={letters}", "-F", f"{FIELDS},cpu,time", "--ns") > 10


@pytest.mark.parametrize("midr", [spe.NEOVERSE_N1, spe.OTHER_CORE])
def test_addresses_latencies_and_sources_are_perfs(compare, midr):
    assert compare(busy(midr=midr), "script", "--itrace=i1i", "-F", "addr,phys_addr,data_src,weight,ip") == 480


def test_a_mispredicted_branch_has_its_target(compare):
    assert compare(busy(), "script", "--itrace=b", "-F", "addr,weight,ip") > 10


def table(text):
    """perf's order among equal rows is by chance."""
    return sorted(line.split() for line in text.splitlines() if line[:1] == " " or line.startswith("# Samples"))


def test_report_has_perfs_events_and_rows(compare):
    assert compare(busy(), "report", "--stdio", "--no-children", "-n", "-s", "comm,dso", normalise=table) > 60


def test_python_and_a_pipe_have_the_samples(tmp_path):
    recording = busy()
    expected = samples(recording.write(tmp_path / "data"))
    assert samples(recording.write(tmp_path / "pipe", pipe=True)) == expected
    script = "import perfly, sys; print(sum(each.weight for each in perfly.open(sys.argv[1]).samples('memory')))"
    total = run(PYTHON, "-c", script, tmp_path / "data", env={"PYTHONPATH": BUILD / "python"}).stdout
    assert int(total) == sum(each["weight"] for each in samples(tmp_path / "data", "--itrace=M")) > 0


def levels(recording, tmp_path):
    lines = perfly("script", "--itrace=M", "-F", "data_src", "-i", recording.write(tmp_path / "data")).stdout
    return [line.split("|")[2] for line in lines.splitlines()]


def test_the_newer_description_gives_each_cpu_its_encoding(tmp_path):
    recording = started(midr=spe.OTHER_CORE, cpu_midrs=[spe.OTHER_CORE, spe.NEOVERSE_V2])
    for cpu in range(2):
        recording.trace([record(CODE, LOAD, spe.L1D_REFILL, source=8, context=10, ticks=cpu + 1)], cpu)
    assert levels(recording, tmp_path) == ["LVL L1 miss", "LVL L2 hit"]


@pytest.mark.parametrize(
    ("midr", "level"),
    [
        *[(midr, "L2 hit") for midr in (0x411FD442, 0x410FD4B0, 0x411FD4D0, 0x410FD890, 0x6D0FD490, 0x4E0F0100)],
        (0x4E0FD0C0, "L1 miss"),  # the part number of Neoverse N1, from another maker
    ],
)
def test_the_maker_and_the_part_say_what_a_source_means(tmp_path, midr, level):
    recording = started(midr=midr)
    recording.trace([record(CODE, LOAD, spe.L1D_REFILL, source=8, context=10, ticks=1)])
    assert levels(recording, tmp_path) == [f"LVL {level}"]


def test_a_load_without_a_source_is_no_hit_in_the_first_cache(tmp_path):
    recording = started()
    recording.trace([record(CODE, LOAD, spe.LLC_MISS, context=10, ticks=1)])
    assert levels(recording, tmp_path) == ["LVL L3 miss"]


def test_a_trace_without_time_stamps_waits_for_the_maps(tmp_path):
    recording = started()
    recording.trace([record(CODE + 0x2000, context=10)])
    recording.mmap(10, CODE + 0x2000, 0x1000, "/no/library", time=5000)
    assert counts(recording.write(tmp_path / "data"), "dso", "--itrace=i1i") == {"library": 1}


def names(path):
    lines = perfly("script", "--itrace=i1i", "-F", "comm,ip,dso", "-i", path).stdout.splitlines()
    return [(line.split()[0], line.split()[-1].strip("()")) for line in lines]


@pytest.mark.parametrize("per_cpu", [False, True])
def test_without_time_stamps_an_operation_has_the_names_that_are_certain(tmp_path, per_cpu):
    only_old, only_new, library, unknown = CODE + 0x8000, CODE + 0x2000, CODE + 0x10000, "[unknown]"
    expected = [
        (CODE, "app", "/no/app"),
        (KERNEL_CODE, "app", "[kernel.kallsyms]"),
        (only_old, "app", "/no/plugin"),
        (KERNEL_CODE, unknown, "[kernel.kallsyms]"),
        (CODE, unknown, unknown),
        (library, unknown, "/no/library"),
        (only_new, "next", "/no/next"),
        (KERNEL_CODE, "next", "[kernel.kallsyms]"),
        (CODE, "next", "/no/next"),
    ]
    recording = started(per_cpu=per_cpu, timed=False)
    recording.mmap(10, only_old, 0x1000, "/no/plugin")
    recording.mmap(10, library, 0x1000, "/no/library")
    for part in (expected[:2], expected[2:]):
        recording.trace([record(pc, context=10) for pc, *_ in part], tid=-1 if per_cpu else 10)
    recording.comm(10, "next", is_exec=True)
    recording.mmap(10, CODE, 0x3000, "/no/next")
    recording.mmap(10, library, 0x1000, "/no/library")
    recording.exit(10)
    path = recording.write(tmp_path / "data")
    assert names(path) == [row[1:] for row in expected]
    assert counts(path, "comm", "--itrace=i1i") == {"app": 3, unknown: 3, "next": 3}
    assert "before or after an exec" in perfly("report", "-i", path).stderr


def test_without_time_stamps_a_thread_keeps_the_program_that_it_ended_in(tmp_path):
    recording = started(timed=False)
    recording.trace([record(CODE, context=11)])
    recording.comm(10, "next", is_exec=True)
    recording.mmap(10, CODE, 0x1000, "/no/next")
    assert names(recording.write(tmp_path / "data")) == [("app-worker", "/no/app")]


def test_without_contexts_or_switches_the_thread_is_said_to_be_unsure(tmp_path):
    recording = started()
    recording.trace([record(CODE, ticks=1)], tid=10)
    result = perfly("script", "--itrace=i1i", "-i", recording.write(tmp_path / "data"))
    assert result.stdout.split()[0] == "app" and "which thread" in result.stderr


def numbered(count):
    return [record(CODE + 4 * n, LOAD, addr=DATA + n, source=0, context=10, ticks=n + 1) for n in range(count)]


def pairs(path):
    return [line.split() for line in perfly("script", "--itrace=i1i", "-F", "addr,ip", "-i", path).stdout.splitlines()]


def test_damage_costs_its_record_and_invents_none(tmp_path):
    size = len(numbered(1)[0])
    headers = [0, 9, 14, 17, 20, 23, 25, 34, 37]
    records, recording = numbered(3 * len(headers) + 1), started()
    for number, at in enumerate(headers):
        records[3 * number + 1] = records[3 * number + 1][:at] + b"\xff" + records[3 * number + 1][at + 1 :]
    recording.trace([*records, records[0][: size // 2]])
    path = recording.write(tmp_path / "data")
    assert pairs(path) == [[f"{DATA + n:x}", f"{CODE + 4 * n:x}"] for n in range(len(records)) if n % 3 != 1]
    result = perfly("script", "--itrace=Me", "-i", path)
    assert result.stdout.count("instruction trace error") == len(headers) + 1
    assert f"{len(headers) + 1} times" in result.stderr


def test_packets_of_the_future_are_stepped_over(tmp_path):
    recording, plain = started(), numbered(1)[0]
    recording.trace([b"\x21\x98\xff\xff" + b"\xb4" + bytes(range(8)) + plain])
    assert [(each["weight"], each["tid"]) for each in samples(recording.write(tmp_path / "data"))] == [(7, 10)]


def test_snapshots_that_overlap_count_each_record_once(tmp_path):
    records, recording = [each.ljust(64, b"\0") for each in numbered(9)], started()
    recording.trace(records[:6], offset=0)
    recording.trace(records[4:], offset=4 * 64)
    assert pairs(recording.write(tmp_path / "data")) == [[f"{DATA + n:x}", f"{CODE + 4 * n:x}"] for n in range(9)]


def test_a_full_buffer_is_told_where_it_happened(tmp_path):
    records, recording = [each.ljust(64, b"\0") for each in numbered(2)], started()
    recording.trace(records[:1])
    recording.side_band(11, recording.words([0, 64, 1]), time=1050)
    recording.trace(records[1:])
    result = perfly("script", "--itrace=Me", "-i", recording.write(tmp_path / "data"))
    assert ["Lost trace data" in line for line in result.stdout.splitlines()] == [False, True, False]
    assert "buffer was full" in result.stderr
    assert "trace_data_lost" in perfly("doctor", "--json", "-i", tmp_path / "data").stdout


def test_mem_report_has_perfs_rows(compare):
    recording, chance = started(), random.Random(1)
    for ticks in range(1, 200):
        fields = {"addr": DATA, "source": chance.choice([0, 8, 9, 11, 12, 13, 14]), "context": 10, "ticks": ticks}
        recording.trace([record(CODE, LOAD, spe.RETIRED, chance.randrange(1, 900), **fields)])
    assert compare(recording, "mem", "report", "--stdio", "-s", "mem,snoop", normalise=table) == 8


def with_nodes(recording):
    recording.features[14] = recording.pack("IIQQ", 1, 0, 1 << 20, 1 << 19) + recording.string("0-3")
    return recording


def test_c2c_counts_what_perf_does(reference_perf, tmp_path):
    def figures(text):
        return [line.split() for line in text.splitlines() if re.search(r" : +\d+$", line)]

    options = ["c2c", "report", "--stats", "-d", "peer", "-i", with_nodes(busy()).write(tmp_path / "data")]
    ours = figures(perfly(*options).stdout)
    assert ours == figures(run(reference_perf, *options).stdout) and int(ours[0][-1]) > 200
