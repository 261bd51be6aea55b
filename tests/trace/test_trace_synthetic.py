"""What real recordings seldom hold: every call of every table, losses, damage, and many calls."""

import os
import random
import re

import pytest
from support.builder import INHERIT, format_file
from support.call_scenario import Calls
from support.environment import PERFLY, ROOT, perfly, run
from support.trace_lines import calls_in, objects_in, replay

READ, WRITE, CLOSE, SOCKET, EXECVE, KILL, GETTID = 0, 1, 3, 41, 59, 62, 186
LOST_SAMPLES = 13
ENABLE_ON_EXEC = 1 << 12


def numbers_of(abi):
    rows = (ROOT / "src" / "syscalls" / "tables" / "numbers.txt").read_text().split("@")
    return re.findall(r"(\w+)=(\d+)", next(row for row in rows if row.startswith(abi)))


@pytest.mark.parametrize(("arch", "abi"), [("x86_64",) * 2, ("i686", "i386"), ("aarch64", "arm64"), ("s390x",) * 2])
def test_every_call_decodes_any_arguments_by_name(tmp_path, arch, abi):
    recording, chance, table = Calls(arch), random.Random(1), numbers_of(abi)
    for _, number in table:
        for bits in (3, 8, 64):
            recording.call(int(number), *(chance.getrandbits(bits) for _ in range(6)), result=chance.getrandbits(bits))
    calls = objects_in(perfly("trace", "--json", "-i", recording.write(tmp_path / "perf.data")).stdout)
    assert [call["name"] for call in calls[::3]] == [name for name, _ in table]
    assert len(table) > 300
    assert not [call["name"] for call in calls if "arg0" in call["args"]]


@pytest.mark.parametrize(("arch", "number", "flag"), [("x86_64", 257, "DIRECT"), ("aarch64", 56, "DIRECTORY")])
def test_a_bit_has_its_architectures_name(tmp_path, arch, number, flag):
    recording = Calls(arch)
    recording.call(number, -100, 0, 0x4000, result=3)
    assert replay(recording.write(tmp_path / "perf.data")) == [f"openat(dfd: CWD, flags: RDONLY|{flag}) = 3"]


def test_an_architecture_without_a_table_shows_numbers(tmp_path):
    recording = Calls("ppc64le")
    recording.call(5, 1, result=-2)
    result = perfly("trace", "-i", recording.write(tmp_path / "perf.data"))
    assert calls_in(result.stdout) == ["syscall_5(arg0: 0x1) = -1 ENOENT (No such file or directory)"]
    assert "no table of system calls" in result.stderr


def test_a_loss_is_marked_and_nothing_is_carried_across_it(tmp_path):
    recording = Calls()
    recording.call(SOCKET, 2, 1, result=3)
    recording.enter(READ, 3)
    recording.lost(40, time=recording.now + 1)
    recording.leave(READ, 9)
    recording.call(CLOSE, 3)
    recording.lost(2, time=recording.now + 1)
    result = perfly("trace", "-S", "-i", recording.write(tmp_path / "perf.data"))
    lines = [" ".join(line.split("): ", 1)[1].split()) for line in result.stdout.splitlines()[1:6]]
    assert lines == [
        ":7/7 read(fd: 3<socket:TCP>) ...",
        "LOST 40 events",
        ":7/7 ... [continued]: read()) = 9",
        ":7/7 close(fd: 3) = 0",
        "LOST 2 events",
    ]
    assert "42 events were lost" in result.stdout
    assert "42 records were lost" in result.stderr


def test_an_exec_by_another_thread_returns_in_the_leader(tmp_path):
    recording = Calls()
    recording.enter(EXECVE, 0x1000, tid=8)
    recording.leave(EXECVE, 0)
    assert replay(recording.write(tmp_path / "perf.data")) == ["execve(filename: 0x1000) = 0"]


def test_sigreturn_is_paired_although_it_leaves_without_a_number(tmp_path):
    recording = Calls()
    recording.enter(15)
    recording.leave(-1, 5)
    assert replay(recording.write(tmp_path / "perf.data")) == ["rt_sigreturn() = 5"]


def test_a_copied_buffer_belongs_to_its_argument(tmp_path):
    recording = Calls()
    arguments = [("int fd", 16, 8), ("const char * buf", 24, 8), ("size_t count", 32, 8)]
    fields = [("int __syscall_nr", 8, 4), *arguments, ("__data_loc char[] __buf_val", 40, 4)]
    text = format_file("sys_enter_write", 3, [(*field, True) for field in fields])
    event = recording.tracepoint("syscalls:sys_enter_write", text)
    recording.enter(WRITE, 1, 0x5000, 4)
    raw = recording.words([0, WRITE, 1, 0x5000, 4]) + recording.pack("HH", 44, 4) + b"hi\0\n"
    recording.sample(event, pid=7, time=recording.now + 1, raw=raw)
    recording.leave(WRITE, 4)
    assert replay(recording.write(tmp_path / "perf.data")) == [r'write(fd: 1, buf: "hi\0\n", count: 4) = 4']


def test_a_short_sample_is_skipped_and_counted(tmp_path):
    recording = Calls()
    recording.add(recording.entries, [READ], 7)
    recording.call(CLOSE, 1)
    result = perfly("trace", "-i", recording.write(tmp_path / "perf.data"))
    assert calls_in(result.stdout) == ["close(fd: 1) = 0"]
    assert "too short" in result.stderr


def test_a_threads_name_cannot_command_the_terminal(tmp_path):
    recording = Calls()
    recording.comm(7, b"a\x1b[2J\nb")
    recording.call(CLOSE, 1)
    output = perfly("trace", "-S", "-i", recording.write(tmp_path / "perf.data")).stdout
    assert output.count(r"a\x1b[2J\nb") == 2


def test_many_calls_give_close_percentiles_and_the_same_bytes_on_any_number_of_threads(tmp_path):
    recording, chance = Calls(), random.Random(2)
    durations = [int(chance.lognormvariate(9, 2)) + 1 for _ in range(10_000)]
    for duration in durations:
        recording.call(READ, 0, after=duration)
    path = recording.write(tmp_path / "perf.data")
    (row,) = objects_in(perfly("trace", "-s", "--json", "--jobs", "4", "-i", path).stdout)[0]["syscalls"]
    durations.sort()
    assert (row["calls"], row["total_ns"], row["max_ns"]) == (10_000, sum(durations), durations[-1])
    for percent in (50, 90, 99):
        assert row["percentiles_ns"][f"p{percent}"] == pytest.approx(durations[percent * 100 - 1], rel=0.004)
    assert perfly("trace", "--jobs", "1", "-i", path).stdout == perfly("trace", "--jobs", "5", "-i", path).stdout


def test_a_repeated_call_shows_what_has_changed(tmp_path):
    recording = Calls()
    for kind, count, result in ((1, 5, 5), (1, 5, 5), (2, 5, 5), (2, 6, 5), (2, 6, -11)):
        recording.call(SOCKET, 2, kind, result=3)
        recording.call(READ, 3, 0, count, result=result)
    assert replay(recording.write(tmp_path / "perf.data"))[1::2] == [
        "read(fd: 3<socket:TCP>, count: 5) = 5",
        "read(fd: 3<socket:TCP>, count: 5) = 5",
        "read(fd: 3<socket:UDP>, count: 5) = 5",
        "read(fd: 3<socket:UDP>, count: 6) = 5",
        "read(fd: 3<socket:UDP>, count: 6) = -1 EAGAIN (Resource temporarily unavailable)",
    ]


def test_a_loss_that_is_told_only_as_a_total_is_a_line_and_in_the_summary(tmp_path):
    recording = Calls()
    recording.call(CLOSE, 1)
    recording.lost(2, time=recording.now + 1)
    recording.side_band(LOST_SAMPLES, recording.words([12]))
    path = recording.write(tmp_path / "perf.data")
    *lines, summary = objects_in(perfly("trace", "--json", "-S", "-i", path).stdout)
    assert [(each["time"], each["count"]) for each in lines[1:]] == [(recording.now + 1, 2), (recording.now + 1, 10)]
    assert summary["lost"] == objects_in(perfly("trace", "--json", "-s", "-i", path).stdout)[0]["lost"] == 12
    assert "LOST 10 events" in perfly("trace", "-i", path).stdout


def test_the_newest_calls_have_names(tmp_path):
    recording = Calls()
    for number in (470, 471, 472):
        recording.call(number, 5)
    lines = replay(recording.write(tmp_path / "perf.data"))
    assert lines == ["listns(req: 0x5) = 0", "rseq_slice_yield() = 0", "fchroot(fd: 5) = 0"]


@pytest.mark.parametrize(("own_id", "shown"), [(7, "2 (outside)"), (2, "2 (caller)"), (None, "2")])
def test_a_pid_has_a_name_once_the_callers_namespace_is_known(tmp_path, own_id, shown):
    recording = Calls()
    recording.comm(2, "outside")
    recording.comm(7, "caller")
    if own_id is not None:
        recording.call(GETTID, result=own_id)
    recording.call(KILL, 2)
    assert replay(recording.write(tmp_path / "perf.data"))[-1] == f"kill(pid: {shown}) = 0"


@pytest.mark.parametrize(("flags", "shown"), [(INHERIT, "3<socket:TCP>"), (0, "3")])
def test_a_thread_that_is_not_followed_may_have_replaced_any_descriptor(tmp_path, flags, shown):
    recording = Calls()
    for event in recording.events:
        event.flags |= ENABLE_ON_EXEC | flags
    recording.call(SOCKET, 2, 1, result=3)
    recording.fork(7, 7, tid=8, time=recording.now + 1)
    recording.call(CLOSE, 3)
    assert replay(recording.write(tmp_path / "perf.data"))[-1] == f"close(fd: {shown}) = 0"


def short_lives(count, path):
    recording = Calls()
    for pid in range(100, 100 + count):
        recording.pid = pid
        recording.fork(pid, 7, time=recording.now + 1)
        for index in range(12):
            recording.mmap(pid, (pid * 16 + index) << 12, 4096, "/lib/a.so", time=recording.now + 2)
            recording.enter(index, tid=pid)
            recording.leave(index, -2 if index == CLOSE else 0, tid=pid, after=1000 + pid)
        recording.exit(pid, time=recording.now + 1)
        recording.now += 10
        recording.round()
    return recording.write(path)


def test_ended_threads_keep_their_rows(tmp_path):
    (summary,) = objects_in(perfly("trace", "-s", "--json", "-i", short_lives(300, tmp_path / "perf.data")).stdout)
    assert [thread["tid"] for thread in summary["threads"]] == list(range(100, 400))
    for thread in summary["threads"]:
        rows = {row["name"]: row for row in thread["syscalls"]}
        assert {row["percentiles_ns"]["p99"] for row in rows.values()} == {1000 + thread["tid"]}
        assert (len(rows), rows["close"]["errors_by_name"]) == (12, {"ENOENT": 1})
    assert {(row["calls"], row["percentiles_ns"]["p50"]) for row in summary["syscalls"]} == {(300, 1249)}


@pytest.mark.unsanitized(reason="Shadow memory hides the program's own use")
def test_an_ended_process_costs_under_two_kilobytes(tmp_path):
    def peak(count):
        words = ["trace", "-s", "--jobs", "1", "-o", os.devnull, "-i", short_lives(count, tmp_path / "perf.data")]
        return 1024 * int(run("/usr/bin/time", "-f", "%M", PERFLY, *words).stderr)

    assert (peak(12_000) - peak(4000)) / 8000 < 2000
