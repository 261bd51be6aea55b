"""`script` prints decoded traces in the text of perf 6.12."""

import collections
import itertools
import json
import re

import pytest
from support.environment import PERFLY, perfly, run
from support.intel_pt.system import FIRST_PID
from support.intel_pt.variations import record_variation

# Names in the C library depend on how each tool chooses among aliases, so these list none.
CASES = [
    *[
        ("tiny", options)
        for options in [
            "",
            "--no-itrace",
            "--itrace=b",
            "--itrace=b -F +flags",
            "--itrace=b -F +flags,+addr,+callindent",
            "--itrace=c -F +addr,+insn,+insnlen",
            "--itrace=b -F -dso",
            "--itrace=b -F ip,sym,addr,srcline",
            "--itrace=bp -F synth:comm,synth",
            "--itrace=cr -F flags,callindent,dso",
            "--itrace=i3i -F +flags,+addr,+insnlen",
            "--itrace=i5il4 -F +brstack",
            "--itrace=b --reltime --ns",
            "--call-trace",
            "--call-ret-trace",
            "--call-trace --graph-function middle",
            "--insn-trace",
        ]
    ],
    ("address_filter", "--itrace=b -F flags,ip,addr"),
    ("cycles", "--itrace=b -F flags,ip,ipc"),
    ("cycles", "--itrace=i50i -F period,ip,ipc"),
    ("cycles", "--itrace=w -F event,synth,ip"),
    ("overflows", "--itrace=be --ns -F tid,time,flags,ip,addr"),
    ("kernel", "--itrace=b -F event,flags,ip,addr"),
    ("processes", "--itrace=b --ns -F comm,pid,tid,cpu,time,ip"),
    ("per_thread", "--itrace=c --ns -F comm,tid,time,ip,addr"),
]


@pytest.mark.parametrize(("variation", "options"), CASES)
def test_same_text(reference_perf, stepped, tmp_path, variation, options):
    traced = record_variation(variation, stepped, tmp_path)
    command = ["script", "-i", traced.file, *traced.options, *options.split()]
    expected = run(reference_perf, *command).stdout
    assert expected or options == "--no-itrace"
    # In --call-trace, perf cuts a long path.
    for path in (mapping.path for mapping in stepped("tiny").mappings if len(mapping.path) > 49):
        expected = expected.replace(f"({path[:49]} )", f"({path})")
    assert run(PERFLY, *command).stdout.splitlines() == expected.splitlines()


def indents(decoder, traced):
    """Of the first thread's calls and returns."""
    options = ["--itrace=cr", "-F", "flags,callindent", "--tid", FIRST_PID]
    lines = run(decoder, "script", "-i", traced.file, *traced.options, *options).stdout.splitlines()
    return [len(line[24:]) - len(line[24:].lstrip()) for line in lines if line.split()[0] in ("call", "return")]


def steps_before_perf_errs(traced):
    """perf takes it for a return if an interrupted recursion goes on at its own return address. None if none does."""
    options = ["--itrace=cr", "-F", "flags,addr", "--tid", FIRST_PID]
    lines = [
        line.split() for line in run(PERFLY, "script", "-i", traced.file, *traced.options, *options).stdout.splitlines()
    ]
    for at, (line, following) in enumerate(itertools.pairwise(lines)):
        if line[:2] == ["tr", "strt"] and following[0] == "return" and line[-1] == following[-1]:
            return sum(earlier[0] in ("call", "return") for earlier in lines[:at])
    return None


@pytest.mark.parametrize("variation", ["plain", "kernel", "snapshots"])
def test_calls_are_indented_as_by_perf(reference_perf, stepped, tmp_path, variation):
    traced = record_variation(variation, stepped, tmp_path)
    end = steps_before_perf_errs(traced)
    assert indents(PERFLY, traced)[:end] == indents(reference_perf, traced)[:end] != []


def test_a_thread_keeps_its_depth_on_another_cpu(stepped, tmp_path):
    moving, staying = (record_variation(name, stepped, tmp_path) for name in ("processes", "plain"))
    assert indents(PERFLY, moving) == indents(PERFLY, staying)


def test_graph_function_shows_each_call_to_its_return(stepped, tmp_path):
    def lines(variation, *options):
        output = perfly("script", "-i", record_variation(variation, stepped, tmp_path).file, *options).stdout
        return [" ".join(line.split()) for line in output.splitlines()]

    assert lines("tiny", "--itrace=cr", "-F", "flags,callindent", "--graph-function", "tail_caller,system_call") == [
        "call system_call",
        "tr end syscall",
        "tr strt system_call",
        "return system_call",
        "call tail_caller",
        "return leaf",
        "call system_call",
        "tr end syscall",
    ]
    calls = lines("plain", "--itrace=c", "-F", "callindent", "--graph-function", "choose")
    assert collections.Counter(calls) == {"choose": 48, "tail_caller": 8}


def test_json(stepped, tmp_path):
    traced = record_variation("overflows", stepped, tmp_path)
    output = perfly("script", "-i", traced.file, "--json", "--itrace=bew", "-F", "+flags").stdout
    lines = [json.loads(line) for line in output.splitlines()]
    branches = [line for line in lines if line.get("event", "").startswith("branches")]
    assert [(line["ip"]["address"], line["addr"]["address"], line["flags"]) for line in branches] == [
        (hex(branch.source), hex(branch.target), branch.flags) for branch in traced.branches
    ]
    errors = [line["fields"]["message"] for line in lines if line["type"] == "AUXTRACE_ERROR"]
    assert errors == ["Overflow packet"] * traced.errors
    assert [line["synth"] for line in lines if line.get("event") == "ptwrite"] == [
        {"exact_ip": False, "payload": hex(each.step.effect[0])}
        for each in traced.instructions
        if each.step.kind == "ptwrite"
    ]


def test_real_ptwrite(reference_perf, shared):
    recording = shared / "hardware" / "recordings" / "ptwrite-5.5.data"
    command = ["script", "-i", recording, "--itrace=w", "--ns", "-G"]
    expected = run(reference_perf, *command).stdout.splitlines()
    assert sum(" ptwrite: " in line for line in expected) == 85_859
    assert perfly(*command).stdout.splitlines() == expected


def test_real_trace_without_its_code(reference_perf, shared):
    """Only the packets that need no code can be compared: interrupts, and the changes of frequency."""
    command = [
        "script",
        "-i",
        shared / "corpus" / "quipper" / "intel_pt-4.14.data",
        "--itrace=bp",
        "--ns",
        "-F",
        "tid,time,flags,synth",
    ]

    def lines(decoder):
        return [line for line in run(decoder, *command).stdout.splitlines() if "hw int" in line or "cbr:" in line]

    assert lines(PERFLY) == lines(reference_perf) != []


def packet_addresses(dump):
    """Of perf's dump. A packet has only the bytes that differ from the last address, and its header says how many."""
    found, last = set(), 0
    for header, value in re.findall(r": +(\w\w) [\w ]+ (?:TIP|TIP.PG.|FUP) (0x\w+)", dump):
        bits = {1: 16, 2: 32, 3: 48}[int(header, 16) >> 5]
        last = (last >> bits << bits if bits < 48 else 0xFFFF << 48 if int(value, 16) >> 47 else 0) | int(value, 16)
        found.add(last)
    return found


def test_without_code_only_the_places_to_start_again_differ_from_perfs(reference_perf, shared):
    command = ["script", "-i", shared / "corpus" / "quipper" / "intel_pt-4.14.data"]
    addresses, branches = packet_addresses(run(reference_perf, *command, "-D").stdout), []
    for decoder in (PERFLY, reference_perf):
        lines = run(decoder, *command, "--itrace=b", "-F", "event,flags,ip,addr").stdout.splitlines()
        rows = [line.split() for line in lines if "branches" in line]
        assert {int(row[-1], 16) for row in rows if "strt" in row} <= addresses
        branches.append([row for row in rows if "strt" not in row])
    assert branches[0] == branches[1] and len(branches[0]) == 5


def test_real_trace_is_the_same_from_a_stream(shared):
    recording = shared / "corpus" / "quipper" / "piped.intel_pt-4.14.data"
    options = ["--itrace=bep", "-F", "+flags"]
    expected = perfly("script", "-i", recording, *options, text=False).stdout
    assert b"hw int" in expected
    assert perfly("script", "-i", "-", *options, input=recording.read_bytes(), text=False).stdout == expected
