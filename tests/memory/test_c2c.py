import json
import re

import pytest
from support import builder
from support import memory_scenario as m
from support.environment import DATA, perfly, run, tool

EXACT = builder.USER | 1 << 14


@pytest.fixture
def made(sharing):
    return m.MemoryRecording(sharing)


@pytest.fixture
def report(tmp_path):
    def read(made, *options):
        path = made.write(tmp_path / "perf.data")
        return json.loads(perfly("c2c", "report", "--json", "-i", path, *options).stdout)

    return read


def update(made, address, tid, times=20, contended=m.LOCAL_HITM, **values):
    """By an instruction that covers four bytes."""
    for source in (contended, m.L1_STORE):
        made.access("load_int", address, source, tid, times, **{"mode": EXACT} | values)


def tids(threads):
    return [thread["tid"] for thread in threads]


def test_false_sharing_names_the_members_and_their_threads(made, report, tmp_path):
    update(made, "stats", 11)
    update(made, made.at["stats"] + 48, 12, times=30)
    [line] = report(made)["lines"]
    assert (line["sharing"], line["contended_loads"]) == ("false", {"false": 50, "true": 0, "unknown": 0})
    assert [(o["offset"], o["member"], o["type"], tids(o["readers"]), tids(o["writers"])) for o in line["offsets"]] == [
        (0, "stats.reads", "long int", [11], [11]),
        (48, "stats.slots[1].misses", "int", [12], [12]),
    ]
    text = perfly("c2c", "report", "-i", tmp_path / "perf.data").stdout
    assert f"Line 0 at {made.at['stats']:#x} in stats: false sharing (50 HITMs: 50 false, 0 true, 0 unknown)" in text
    assert re.search(r"\+0x30 +30 +30 +30 +false +12 +12 +stats\.slots\[1\]\.misses +int\n", text)


READS, WRITES, UPDATES = [m.LOCAL_HITM], [m.L1_STORE], [m.LOCAL_HITM, m.L1_STORE]
# Each use is a thread, an offset in `stats`, what it does there, and how often.
SHARINGS = {
    "one counter": ("true", [(11, 0, UPDATES, 9), (12, 0, UPDATES, 9)]),
    "two halves of one member": ("true", [(11, 0, UPDATES, 9), (12, 4, UPDATES, 9)]),
    "two members of that size": ("false", [(11, 16, UPDATES, 9), (12, 20, UPDATES, 9)]),
    "a producer and a consumer": ("true", [(11, 0, WRITES, 9), (12, 0, READS, 9)]),
    "a lock and what it guards": ("true", [(tid, at, UPDATES, 9 + at) for tid in (11, 12) for at in (0, 8)]),
    "atomics sampled as loads": ("true", [(tid, 0, [m.LOCAL_HITM | m.LOCKED], 9) for tid in (11, 12)]),
    "a constant beside a counter": ("false", [(11, 0, READS, 9), (12, 0, READS, 9), (13, 8, WRITES, 9)]),
    "both used by all": ("both", [(tid, *use, 9) for tid in (11, 12) for use in [(0, READS), (8, UPDATES)]]),
    "set up and summed by another thread": (
        "false",
        [(11, 0, UPDATES, 50), (12, 8, UPDATES, 50), (10, 0, UPDATES, 1), (10, 8, UPDATES, 1)],
    ),
    "only loads, each of its own": ("false", [(11, 0, READS, 9), (12, 8, READS, 9)]),
    "only loads, of the same": ("unknown", [(11, 0, READS, 9), (12, 0, READS, 9)]),
    "one thread": ("unknown", [(11, 0, UPDATES, 9), (11, 8, UPDATES, 9)]),
}


@pytest.mark.parametrize("case", SHARINGS)
def test_the_kind_of_sharing(made, report, case):
    expected, uses = SHARINGS[case]
    for tid, offset, sources, times in uses:
        for source in sources:
            made.access("load_int", made.at["stats"] + offset, source, tid, times, mode=EXACT)
    assert [line["sharing"] for line in report(made)["lines"]] == [expected]


def test_variables_without_debug_information_and_the_heap(sharing, report, tmp_path):
    run("strip", "-g", sharing, "-o", tmp_path / "stripped")
    made = m.MemoryRecording(tmp_path / "stripped")
    for start, times in [(made.at["stats"], 30), (m.HEAP, 20)]:
        update(made, start, 11, times)
        update(made, start + 8, 12, times)
    lines = report(made)["lines"]
    assert [line["sharing"] for line in lines] == ["false", "false"]
    assert [offset["member"] for line in lines for offset in line["offsets"]] == ["stats+0x0", "stats+0x8", None, None]


# Each instruction, and the bytes that it covers.
WIDTHS = {
    "x86_64": [
        ("movb %al, (%rdi)", 1),
        ("incw (%rdi)", 2),
        ("lock addl $1, (%rdi)", 4),
        ("movq %rax, %fs:8", 8),
        ("movups %xmm0, (%rdi)", 16),
        ("vmovdqu %ymm0, (%rdi)", 32),
    ],
    "aarch64": [
        ("strb w0, [x1]", 1),
        ("ldaddalh w0, w2, [x1]", 2),
        ("ldrsw x0, [x1]", 4),
        ("stlxr w3, x0, [x1]", 8),
        ("swp x0, x2, [x1]", 8),
        ("stp x0, x2, [x1]", 16),
        ("stp q0, q1, [x1]", 32),
    ],
}


@pytest.mark.parametrize("arch", WIDTHS)
def test_an_access_reaches_as_far_as_its_instruction(arch, report, tmp_path):
    source = tmp_path / "widths.s"
    source.write_text(
        "".join(f".globl at{number}\nat{number}: {text}\n" for number, (text, _) in enumerate(WIDTHS[arch]))
    )
    options = [f"--target={arch}-linux-gnu", "-static", "-nostdlib", "-fuse-ld=lld", "-Wl,-eat0"]
    options += ["-march=armv8.1-a"] if arch == "aarch64" else []
    binary = m.compile_subject(tmp_path / "widths", *options, compiler=tool("clang-19"), source=source)
    made, expected = m.MemoryRecording(binary, arch=arch), {}
    for number, (_, width) in enumerate(WIDTHS[arch]):
        for offset, verdict in [(width - 1, "true"), (width, "false")]:
            line = m.HEAP + 64 * len(expected)
            expected[hex(line)] = verdict
            made.access(f"at{number}", line, m.L1_STORE, 11, 9, mode=EXACT)
            made.access("at0", line + offset, m.LOCAL_HITM, 12, 9, mode=EXACT)
    assert {line["address"]: line["sharing"] for line in report(made, "-d", "tot")["lines"]} == expected


def test_a_store_of_two_members_at_once_is_a_store_to_both(made, report):
    made.access("store_both", "stats", m.L1_STORE, 11, 9, mode=EXACT)
    made.access("count_write", made.at["stats"] + 8, m.LOCAL_HITM, 12, 9, mode=EXACT)
    assert [line["sharing"] for line in report(made)["lines"]] == ["true"]


@pytest.mark.parametrize("variable", [m.HEAP, "stats"])
@pytest.mark.parametrize(("distance", "verdict"), [(0, "true"), (8, "unknown"), (56, "unknown")])
@pytest.mark.parametrize("lack", ["exact address", "code"])
def test_an_access_of_unknown_width_may_be_a_vector(made, tmp_path, variable, distance, verdict, lack):
    start = made.at.get(variable, variable)
    code, mode = (0x9000, EXACT) if lack == "code" else ("store_both", builder.USER)
    made.access(code, start, m.L1_STORE, 11, 9, mode=mode)
    made.access("load_int", start + distance, m.LOCAL_HITM, 12, 9, mode=EXACT)
    result = perfly("c2c", "report", "--json", "-i", made.write(tmp_path / "perf.data"))
    assert [line["sharing"] for line in json.loads(result.stdout)["lines"]] == [verdict]
    assert ("the width of an access" in result.stderr) == (verdict == "unknown")


def test_no_width_makes_a_store_reach_what_lies_before_it(made, report):
    made.access("move", m.HEAP + 8, m.L1_STORE, 11, 9)
    made.access("load_int", m.HEAP, m.LOCAL_HITM, 12, 9, mode=EXACT)
    assert [line["sharing"] for line in report(made)["lines"]] == ["false"]


def test_arm_is_ranked_by_hits_in_peers(sharing, report):
    made = m.MemoryRecording(sharing, arch="aarch64")
    update(made, "total", 11, contended=m.LOCAL_PEER)
    update(made, "total", 12, contended=m.REMOTE_PEER)
    whole = report(made)
    assert (whole["display"], whole["lines"][0]["contended_loads"]["true"]) == ("peer", 40)
    assert report(made, "-d", "tot")["lines"] == []


def test_processes_share_only_shared_memory_and_the_kernels(made, report):
    for pid, start in [(20, 0x7000_0000), (21, 0x7100_0000)]:
        made.start(pid)
        made.share(pid, start, "/dev/zero (deleted)", inode=5)
        made.share(pid, 0x7200_0000, "/dev/zero (deleted)", inode=pid)
        update(made, start + 8 * (pid % 2), pid, 40, pid=pid)
        update(made, 0xFFFF888000001000, pid, 30, pid=pid, mode=builder.KERNEL)
        update(made, "total", pid, 20, pid=pid)
        update(made, 0x7200_0000, pid, 10, pid=pid)
    lines = [(line["address"], line["counts"]["local_hitm"], line["sharing"]) for line in report(made)["lines"]]
    assert lines == [
        ("0x70000000", 80, "false"),
        ("0xffff888000001000", 60, "true"),
        *[(hex(made.at["total"]), 20, "unknown")] * 2,
        *[("0x72000000", 10, "unknown")] * 2,
    ]


def test_the_kernel_and_a_program_contend_for_the_programs_line(made, report):
    update(made, m.HEAP, 11)
    update(made, m.HEAP + 8, 12, mode=builder.KERNEL)
    assert [line["counts"]["local_hitm"] for line in report(made)["lines"]] == [40]


# As the kernel's drivers set the bits. perf 6.12 counts those with a remote flag twice, or in DRAM.
HIT = m.LOAD | m.HIT
ENCODINGS = {
    "Nehalem, remote HITM": (HIT | m.REMOTE_CACHE | m.HITM, ["remote_hitm"]),
    "Haswell, remote hit": (HIT | m.REMOTE_CACHE | m.IN_L3 | m.REMOTE | m.SNOOP_HIT, ["remote_hits"]),
    "Haswell, remote RAM": (HIT | m.REMOTE_RAM | m.IN_L3 | m.REMOTE | m.SNOOP_HIT, ["remote_dram", "dram_shared"]),
    "Skylake, remote HITM": (HIT | m.IN_ANY_CACHE | m.REMOTE | m.HITM, ["remote_hitm"]),
    "Skylake, forwarded": (HIT | m.IN_ANY_CACHE | m.REMOTE | m.FORWARD, ["remote_hits"]),
    "Skylake, remote RAM": (HIT | m.IN_RAM | m.REMOTE | m.NO_SNOOP, ["remote_dram", "dram_exclusive"]),
    "Cascade Lake, PMEM": (HIT | m.IN_PMEM | m.SNOOP_HIT, ["local_dram", "dram_shared"]),
    "Zen 2, own node": (HIT | m.L3 | m.REMOTE_CACHE | m.IN_ANY_CACHE | m.OTHER_CORE | m.HITM, ["local_hitm"]),
    "Zen 4, near complex": (HIT | m.REMOTE_CACHE | m.IN_ANY_CACHE | m.REMOTE | m.OTHER_CORE | m.HITM, ["remote_hitm"]),
    "Zen 4, far complex": (HIT | m.FAR_CACHE | m.IN_ANY_CACHE | m.REMOTE | m.OTHER_NODE | m.HITM, ["remote_hitm"]),
    "Zen 4, CXL": (m.LOAD | m.IN_CXL, ["local_dram", "dram_exclusive"]),
    "POWER10, another core's L2": (HIT | m.IN_L2 | m.REMOTE | m.OTHER_CORE | m.HITM, ["local_hitm"]),
    "Neoverse, remote": (HIT | m.REMOTE_CACHE | m.IN_ANY_CACHE | m.REMOTE | m.PEER, ["remote_hits", "remote_peer"]),
    "only a number": (HIT | m.IN_L1, ["l1_hits"]),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_load_counts_at_one_level(made, report, name):
    source, expected = ENCODINGS[name]
    made.access("move", "total", source)
    totals = report(made, "--stats")["totals"]
    assert {key: count for key, count in totals.items() if count} == dict.fromkeys(["records", "loads", *expected], 1)


def test_physical_addresses_are_counted_once(made, report):
    for physical in [0x1000, 0x4000_1000] * 5:
        made.access("move", "total", m.LOCAL_HITM, phys_addr=physical)
    [line] = report(made)["lines"]
    assert (line["physical_addresses"], line["memory_nodes"]) == (2, [0, 1])


def test_a_recording_without_nodes_or_cpus(sharing, report, tmp_path):
    made = m.MemoryRecording(sharing, m.SAMPLE_TYPE & ~builder.CPU)
    del made.features[14], made.features[22]
    update(made, "total", 11)
    [row] = report(made)["lines"][0]["offsets"][0]["rows"]
    assert (row["cpus"], row["nodes"], row["memory_nodes"], row["mean_cycles"]["local"]) == (0, [], [], 100)
    assert "sharing.c:" in perfly("c2c", "report", "-NN", "-i", tmp_path / "perf.data").stdout


def test_filters(made, report):
    update(made, "total", 11)
    update(made, "stats", 12, weight=500)
    for choice in (["--tid", "12"], ["--where", 'type == "struct stats"'], ["-C", "0"]):
        assert [line["offsets"][0]["variable"] for line in report(made, *choice)["lines"]] == ["stats"]


def test_says_why_there_are_no_lines(made, tmp_path):
    made.access("move", "total", m.L1_LOAD)
    assert "no sampled load took" in perfly("c2c", "report", "-i", made.write(tmp_path / "perf.data")).stderr
    made.access("move", "total", m.LOCAL_PEER)
    assert "-d peer shows them" in perfly("c2c", "report", "-i", made.write(tmp_path / "perf.data")).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("c2c report", "no samples of memory accesses"),
        ("mem report", "no samples of memory accesses"),
        ("mem report -D", "no samples of memory accesses"),
        ("report --mem-mode", "no samples of memory accesses"),
        ("c2c report -d all", "'all' is not tot, lcl, rmt or peer"),
        ("c2c report -c pid,sym", "'sym' is not pid, tid, iaddr or dso"),
        ("mem report -t fetch", "'fetch' is not load or store"),
        ("mem report -D --json", "no JSON form"),
        ("mem report -b", "cannot be used together"),
    ],
)
def test_mistakes(words, message):
    result = perfly(*words.split(), "-i", DATA / "demo" / "perf.data", check=False)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
