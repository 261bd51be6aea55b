"""The samples that are made of a trace: their periods, call chains and last branches, in every command."""

import collections
import json
import os
import pathlib
import re
import subprocess

import pytest
from support.environment import BUILD, PERFLY, PYTHON, perfly, run
from support.intel_pt.long_trace import write_long_trace
from support.intel_pt.variations import record_variation


def words_of(decoder, traced, letters, fields):
    command = ["script", "-i", traced.file, f"--itrace={letters}", "--ns", "--no-inline", "-F", fields]
    text = run(decoder, *command, *traced.options).stdout
    # perfly names a caller by the byte before its return address, and the return from a signal has none.
    return [line.split() for line in text.replace("__restore_rt", "[unknown]").splitlines()]


def assert_same_but_for_a_last_call(ours, theirs):
    """These two end in a call that never returns, and perf has no name for the address after that."""
    if ours[-1:] in (["jump_out"], ["main"]) and theirs[-1:] == ["[unknown]"]:
        ours, theirs = ours[:-1], theirs[:-1]
    assert ours == theirs


@pytest.mark.parametrize(
    ("variation", "letters", "fields"),
    [
        ("tiny", "i3ns", "time,period,ip"),
        ("cycles", "y10i", "period,ip"),
        ("deferred", "i30ig5", "ip,sym"),
        ("kernel", "i30ig", "time,ip,sym"),
        ("address_filter", "i10ig", "ip,sym"),
        ("plain", "i50il4", "ip,brstack"),
        ("plain", "bs1000", "ip,addr"),
        ("plain", "bZ", "tid,ip,addr"),
        ("cycles", "bA", "ip,ipc"),
        ("samples", "L8", "ip,brstack"),
    ],
)
def test_samples_are_those_of_perf(reference_perf, stepped, tmp_path, variation, letters, fields):
    traced = record_variation(variation, stepped, tmp_path)
    expected = words_of(reference_perf, traced, letters, fields)
    assert len(expected) > 5
    for ours, theirs in zip(words_of(PERFLY, traced, letters, fields), expected, strict=True):
        assert_same_but_for_a_last_call(ours, theirs)


def test_samples_by_time_weigh_the_instructions_since_the_last(stepped, tmp_path):
    traced = record_variation("deferred", stepped, tmp_path)
    count, samples = 0, words_of(PERFLY, traced, "i512t", "period,ip")
    for period, ip in samples:
        count += int(period)
        assert int(ip, 16) == traced.instructions[count - 1].step.ip
    # The made-up processor takes one to three ticks for an instruction.
    assert count / 512 <= len(samples) <= 3 * count / 512


def test_recorded_samples_get_their_callers(reference_perf, stepped, tmp_path):
    """perf leaves out the sampled instruction itself."""
    traced = record_variation("samples", stepped, tmp_path)
    sampled = [line for line in words_of(PERFLY, traced, "e", "ip,sym") if line]
    ours, theirs = (words_of(decoder, traced, "G", "ip,sym") for decoder in (PERFLY, reference_perf))
    leaves = [at + 1 for at, line in enumerate(ours[:-1]) if not line and ours[at + 1]]
    assert [ours[at] for at in leaves] == sampled
    callers = [line for at, line in enumerate(ours) if line and at not in leaves]
    assert callers
    for our_line, their_line in zip(callers, filter(None, theirs), strict=True):
        assert_same_but_for_a_last_call(our_line, their_line)


def test_python_chooses_its_samples(stepped, tmp_path):
    traced = record_variation("plain", stepped, tmp_path)
    script = "import perfly, sys; print(*(each.addr for each in perfly.open(sys.argv[1], itrace='b').samples()))"
    targets = run(PYTHON, "-c", script, traced.file, env={"PYTHONPATH": BUILD / "python"}).stdout.split()
    assert list(map(int, targets)) == [branch.target for branch in traced.branches]
    script = "import perfly, sys; print(*perfly.open(sys.argv[1], itrace='ib').table('branches').columns)"
    assert "addr" in run(PYTHON, "-c", script, traced.file, env={"PYTHONPATH": BUILD / "python"}).stdout.split()


def test_a_call_chain_goes_with_its_thread_to_another_cpu(stepped, tmp_path):
    """perf forgets it."""
    alone = record_variation("plain", stepped, tmp_path)
    moving = record_variation("threads", stepped, tmp_path)

    def chains(traced):
        text = perfly("script", "-i", traced.file, "--itrace=i1ig1024", "--tid", 5000, "--no-inline", "-F", "ip").stdout
        return [chain.split() for chain in text.split("\n\n")]

    assert len(chains(alone)) > 10_000
    for ours, expected in zip(chains(moving), chains(alone), strict=True):
        assert ours == expected


def test_reports_and_flame_graphs_weigh_by_instructions(stepped, tmp_path):
    traced = record_variation("processes", stepped, tmp_path)
    truth = collections.Counter(each.tid for each in traced.instructions)
    folded = perfly("export", "--format", "folded", "-i", traced.file, "--itrace=i1ig", "-o", "-").stdout
    assert sum(int(line.rpartition(" ")[2]) for line in folded.splitlines()) == truth.total()
    for tid, count in truth.items():
        text = perfly("report", "--stdio", "-i", traced.file, "--itrace=i1i", "--tid", tid, "-F", "period", "-s", "pid")
        assert sum(int(line.split()[0]) for line in text.stdout.splitlines() if line.strip(" ")[:1].isdigit()) == count
    assert "instructions" in perfly("flamegraph", "-i", traced.file, "--itrace=i100ig", "-o", "-").stdout


def events_in_report(decoder, *options):
    return set(re.findall(r"# Samples: .* of event '(\w+)", run(decoder, "report", "--stdio", *options).stdout))


def test_a_report_has_branches_only_when_asked(stepped, tmp_path):
    file = record_variation("plain", stepped, tmp_path).file
    assert "branches" not in events_in_report(PERFLY, "-i", file)
    assert "branches" in events_in_report(PERFLY, "-i", file, "--itrace")


def test_the_report_of_a_real_trace_has_perfs_events(reference_perf, shared):
    options = ["-i", shared / "corpus/quipper/intel_pt-4.14.data"]
    assert events_in_report(PERFLY, *options) == events_in_report(reference_perf, *options) == {"cycles", "cbr", "psb"}


def test_a_real_trace_without_its_binaries_has_no_fault_but_those(shared):
    for name in ("intel_pt-4.14.data", "piped.intel_pt-4.14.data"):
        findings = json.loads(perfly("doctor", "-i", shared / "corpus/quipper" / name, "--json").stdout)["findings"]
        kinds = {finding["kind"] for finding in findings if finding["kind"].startswith("trace_")}
        assert kinds == {"trace_code_missing"}


@pytest.mark.unsanitized(reason="measures memory")
def test_memory_does_not_follow_the_trace(stepped, tmp_path):
    """The last of 150 million instructions' samples are held back by a full pipe."""
    count = write_long_trace(tmp_path / "long.data", 150_000_000)
    command = [PERFLY, "script", "-i", tmp_path / "long.data", "--itrace=i1000i", "-F", "ip", "--jobs", "2"]
    peaks, lines = [], 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for share in (0.3, 0.9):
            while lines < share * count / 1000 and (part := os.read(process.stdout.fileno(), 4096)):
                lines += part.count(b"\n")
            peaks.append(int(re.search(r"VmHWM:\s+(\d+)", pathlib.Path(f"/proc/{process.pid}/status").read_text())[1]))
        process.terminate()
    assert 1024 * (peaks[1] - peaks[0]) < 0.3 * (tmp_path / "long.data").stat().st_size
