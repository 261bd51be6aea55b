"""Traces written packet by packet, for what single steps cannot show: transactions, power, and all that goes wrong."""

import json
import pathlib
import re
import struct
import subprocess

import pytest
from support.environment import PERFLY, perfly, run
from support.intel_pt import Processor, Setup
from support.intel_pt import packets as p
from support.intel_pt.container import TraceRecording, nanoseconds
from support.intel_pt.packets import packet
from support.intel_pt.processor import time_packets

SOURCE = """
start:      nop
calling:    call function
returned:   nop
deciding:   jz start
not_taken:  nop
indirect:   call *%rax
after:      nop
leaving:    syscall
resumed:    nop
last:       ret
function:   nop
inner:      ret
spinning:   nop
            jmp spinning
atomic:     xbegin fallback
within:     nop
looping:    jz within
committing: xend
committed:  ret
fallback:   ret
            .code32
narrow:     inc %eax
narrow_jump: jmp *%eax
"""
PID, TSC, LIBRARY, KERNEL = 7, 0x12_3456_7800, 0x7F00_0000_0000, 0xFFFFFFFF81000000
AUX_RECORD = 11
LONG_MODE = packet(p.MODE, 0, 1)


class Program:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "program"
        command = ["gcc", "-nostdlib", "-static", "-Wl,-e0,--build-id", "-x", "assembler", "-", "-o", self.path]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        self.addresses = {name: int(at, 16) for at, _, name in map(str.split, run("nm", self.path).stdout.splitlines())}
        self.names = {at: name for name, at in self.addresses.items() if not name.startswith("_")} | {0: "0"}

    def address(self, kind, place):
        if place is None:
            return packet(kind, p.SUPPRESSED, 0)
        return packet(kind, p.FULL, self.addresses.get(place, place))

    def encode(self, *words):
        """Each word is bytes, the outcomes of a TNT as "TN", or a packet's name and a place."""
        data = b""
        for word in words:
            if isinstance(word, str):
                word = packet(p.TNT_8, len(word), int(word.replace("T", "1").replace("N", "0"), 2))
            elif isinstance(word, tuple) and word[0] == "PSB":
                place = LONG_MODE + self.address(p.FUP, word[1]) if word[1] else b""
                word = (
                    packet(p.PSB)
                    + time_packets(TSC + 1000 * len(data), False)
                    + packet(p.CBR, 30)
                    + place
                    + packet(p.PSBEND)
                )
            elif isinstance(word, tuple):
                word = self.address(getattr(p, word[0]), word[1])
            data += word
        return data

    def recording(self, config=0):
        recording = TraceRecording(Processor(mtc=False), Setup(kernel=True))
        recording.events[0].config |= config
        recording.kernel_map(KERNEL, 0x1000)
        recording.comm(PID, "program")
        recording.mmap(PID, 0x401000, 0x1000, str(self.path), 0x1000)
        recording.mmap(PID, LIBRARY, 0x1000, "/absent/library.so")
        recording.trace_start(PID, PID, TSC - 1000, 0)
        return recording

    def write(self, *words, config=0):
        recording = self.recording(config)
        recording.trace(self.encode(*words), 0, TSC + 10**8, 0, PID, 0)
        return recording.write(self.folder / "perf.data")

    def decode(self, file, letters="be", decoder=PERFLY):
        """Each branch as "FLAGS FROM TO", and each error as its code."""
        found = []
        for line in run(
            decoder, "script", "-i", file, f"--itrace={letters}", "-F", "flags,ip,addr"
        ).stdout.splitlines():
            if "trace error" in line:
                found.append(int(line.split(" code ")[1].split(":")[0]))
            else:
                *flags, source, _, target = line.split()
                found.append(" ".join([*flags, *(self.names.get(int(at, 16), at) for at in (source, target))]))
        return found


@pytest.fixture
def program(stepped, tmp_path):
    return Program(tmp_path)


BEGIN = ("PSB", None), LONG_MODE, ("TIP_PGE", "start")
TO_INDIRECT = ["tr strt 0 start", "call calling function", "return inner returned"]
MISSING_CODE, MISMATCH, BAD_PACKET, LOST_DATA, LOST_CALLER, ENDLESS, GUEST = 5, 6, 3, 8, 9, 10, 100


def test_transactions_are_as_in_perf(program, reference_perf):
    begin, commit, abort = (packet(p.MODE, 0x20, bits) for bits in (1, 0, 2))
    file = program.write(
        ("PSB", "atomic"), begin, ("FUP", "atomic"), "TN", commit, ("FUP", "committing"), ("TIP", "atomic"),
        begin, ("FUP", "atomic"), "T", abort, ("FUP", "looping"), ("TIP", "fallback"), ("TIP_PGD", None),
    )  # fmt: skip
    assert program.decode(file) == [
        "jcc (x) looping within", "return committed atomic", "jcc (x) looping within", "tx abrt looping fallback",
        "tr end return fallback 0",
    ]  # fmt: skip
    command = ["script", "-i", file, "--itrace=bxe", "-F", "event,flags,ip"]
    assert perfly(*command).stdout == run(reference_perf, *command).stdout
    assert perfly(*command).stdout.count("transactions") == 4


def test_power_events_are_as_in_perf(program, reference_perf):
    file = program.write(
        *BEGIN, "TN", packet(p.MWAIT, 0x60, 1), packet(p.PWRE, 2, 1, 0), packet(p.EXSTOP, 1), ("FUP", "indirect"),
        packet(p.PWRX, 2, 5, 4), ("TIP", "function"), packet(p.CBR, 12), "T", config=1 << 4,
    )  # fmt: skip
    command = ["script", "-i", file, "--itrace=p", "-F", "event,synth"]
    assert perfly(*command).stdout == run(reference_perf, *command).stdout
    events = [line.split()[0] for line in perfly(*command).stdout.splitlines()]
    assert events == ["psb:", "cbr:", "mwait:", "pwre:", "exstop:", "pwrx:", "cbr:"]


def test_code_is_read_in_the_mode_of_the_time(program):
    file = program.write(*BEGIN, "TN", packet(p.MODE, 0, 2), ("TIP", "narrow"), LONG_MODE, ("TIP", "start"))
    assert program.decode(file) == [*TO_INDIRECT, "call indirect narrow", "jmp narrow_jump start"]


def test_a_loop_without_end_is_stopped(program):
    file = program.write(("PSB", "spinning"), "TTT", ("PSB", "function"), ("TIP", "start"))
    assert program.decode(file) == [ENDLESS, "tr strt 0 function", "return inner start"]


def test_what_does_not_fit_the_code_is_dropped_back_to_the_last_address(program):
    file = program.write(*BEGIN, "TN", ("TIP", "start"), "TT", "T", ("TIP", "last"), "TT", ("PSB", "last"))
    assert program.decode(file) == [*TO_INDIRECT, "call indirect start", MISMATCH, "tr strt 0 last"]


def test_nothing_is_believed_between_a_damaged_packet_and_the_next_psb(program):
    file = program.write(*BEGIN, "TN", b"\x02\xff", ("TIP", "start"), "TT", ("PSB", "last"), ("TIP", "start"))
    assert program.decode(file) == [*TO_INDIRECT, BAD_PACKET, "tr strt 0 last", "return last start"]


def test_a_return_is_not_guessed_after_missing_code(program):
    """The library calls back and returns, unseen. perf sends the last return to the library's caller."""
    file = program.write(*BEGIN, "TN", ("TIP", LIBRARY), "NT", ("TIP", "function"), "T", "NN", ("TIP", "last"))
    assert program.decode(file) == [
        *TO_INDIRECT, f"call indirect {LIBRARY:x}", MISSING_CODE, "tr strt 0 function", LOST_CALLER, "tr strt 0 last",
    ]  # fmt: skip


def test_calls_stay_open_while_a_kernel_without_code_runs(program):
    file = program.write(*BEGIN, "TN", ("TIP", "after"), ("TIP", KERNEL), "NTT", ("TIP", "resumed"), "T")
    assert program.decode(file)[3:] == [
        "call indirect after", f"syscall leaving {KERNEL:x}", MISSING_CODE, "tr strt 0 resumed", "return last after",
    ]  # fmt: skip


def test_a_guest_is_not_followed_through_the_hosts_code(program):
    guest, host = packet(p.PIP, 0x1000, 1), packet(p.PIP, 0x2000, 0)
    inside = "TN", ("TIP", "start"), "TN", ("FUP", "indirect")
    file = program.write(("PSB", "after"), guest, ("TIP", "start"), *inside, host, ("TIP", "last"), ("TIP", "start"))
    assert program.decode(file) == ["syscall leaving start", GUEST, "tr strt 0 last", "return last start"]


def test_a_deferred_target_is_no_place_to_resume_at(program):
    """The bits of the branches after the callback came before its TIP, so the next TNT does not begin there."""
    file = program.write(*BEGIN, "TN", ("TIP", LIBRARY), "TTTNTT", ("TIP", "start"), "TTTNTN", ("TIP", "start"))
    assert program.decode(file)[3:] == [f"call indirect {LIBRARY:x}", MISSING_CODE, "tr strt 0 start", MISMATCH]


def test_a_full_buffer_is_told_and_parts_the_trace(program):
    recording = program.recording()
    first, second = program.encode(*BEGIN, "TN", b"\xcd\x01"), program.encode(("PSB", "last"), ("TIP", "start"))
    second = second.replace(time_packets(TSC, False), time_packets(TSC + 10**6, False))
    recording.side_band(AUX_RECORD, struct.pack("<QQQ", 0, len(first), 1), pid=PID, time=nanoseconds(TSC + 10**5))
    recording.trace(first + second, 0, TSC + 10**8, 0, PID, 0)
    file = recording.write(program.folder / "perf.data")
    assert program.decode(file) == [*TO_INDIRECT, LOST_DATA, "return last start"]
    assert LOST_DATA not in program.decode(file, "be-l")


@pytest.mark.parametrize("form", [{}, {"pipe": True}, {"compressed": 81}, {"pipe": True, "compressed": 81}])
def test_a_trace_may_be_cut_into_records_anywhere(program, form):
    recording, data = program.recording(), program.encode(*BEGIN, "TN", ("TIP", "function"), "T", ("TIP_PGD", None))
    for offset in range(0, len(data), 3):
        recording.trace(data[offset : offset + 3], offset, TSC + 10**8, 0, PID, 0)
    file = recording.write(program.folder / "perf.data", **form)
    ending = ["call indirect function", "return inner after", "tr end syscall leaving 0"]
    assert program.decode(file) == [*TO_INDIRECT, *ending]
    command = ["script", "--itrace=be", "-F", "flags,ip,addr", "-i"]
    assert perfly(*command, "-", input=file.read_bytes(), text=False).stdout.decode() == perfly(*command, file).stdout


def test_a_file_of_another_build_is_not_followed(program):
    recording = program.recording()
    recording.build_id(str(program.path), bytes(range(20)))
    recording.trace(program.encode(*BEGIN, "TN"), 0, TSC + 10**8, 0, PID, 0)
    file = recording.write(program.folder / "perf.data")
    assert program.decode(file) == ["tr strt 0 start", MISSING_CODE]
    [finding] = json.loads(perfly("doctor", "-i", file, "--json").stdout)["findings"]
    assert (finding["kind"], finding["object"]) == ("trace_code_missing", str(program.path))
    assert bytes(range(20)).hex() in finding["remedy"]


def test_losses_are_counted_and_explained(program):
    overflow = packet(p.OVF), ("FUP", "start")
    file = program.write(*BEGIN, "TN", *overflow, "TN", *overflow, "TN", ("TIP", LIBRARY), "T", b"\x02\xff")
    warnings = perfly("report", "--stdio", "--itrace=i1i", "-i", file).stderr
    assert "overflowed; `perfly doctor` tells more (2 times" in warnings
    assert "the code of /absent/library.so is not at hand" in warnings
    findings = json.loads(perfly("doctor", "-i", file, "--json").stdout)["findings"]
    assert [finding["kind"] for finding in findings] == ["trace_code_missing", "trace_damaged", "trace_overflow"]
    assert "trace has gaps" in perfly("doctor", "-i", file).stdout


def test_the_kernels_code_comes_from_a_kept_kcore(program):
    """It is a core file whose one segment has the program's code at the kernel's address."""
    code = program.path.read_bytes()[0x1000:0x1100]
    (program.folder / "kept/kcore_dir").mkdir(parents=True)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHIQQQIHHH6x", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1)
    segment = struct.pack("<II6Q", 1, 7, 120, KERNEL, 0, len(code), len(code), 1)
    (program.folder / "kept/kcore_dir/kcore").write_bytes(header + segment + code)
    inner = KERNEL + program.addresses["inner"] - program.addresses["start"]
    (program.folder / "kept/kcore_dir/kallsyms").write_text(f"{KERNEL:x} T _text\n{inner:x} T leave_function\n")
    program.write(("PSB", KERNEL), "T").rename(program.folder / "kept/data")
    lines = perfly("script", "-i", program.folder / "kept", "--itrace=be", "-F", "ip,sym").stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [[f"{KERNEL + 1:x}", "_text"], [f"{inner:x}", "leave_function"]]


def test_a_thread_that_starts_before_its_switch_record_is_still_known(program):
    """The kernel switches the trace on first, and without MTC packets no later time is in it."""
    recording = program.recording()
    recording.fork(PID + 1, PID, time=nanoseconds(TSC))
    recording.switch(PID, PID, True, TSC + 10**5, 0)
    recording.switch(PID + 1, PID + 1, False, TSC + 10**6 + 100, 0)
    stop = ("FUP", "start"), ("TIP_PGD", None)
    data = program.encode(*BEGIN, *stop, time_packets(TSC + 10**6, False), ("TIP_PGE", "start"), *stop)
    recording.trace(data, 0, TSC + 10**8, 0, PID, 0)
    lines = perfly("script", "-i", recording.write(program.folder / "perf.data"), "--itrace=b", "-F", "tid").stdout
    assert list(map(int, lines.split())) == [PID, PID, PID + 1, PID + 1]


def test_code_that_is_mapped_after_the_last_time_stamp_is_found(program):
    recording = program.recording()
    recording.mmap(PID, 0x501000, 0x1000, str(program.path), 0x1000, time=nanoseconds(TSC + 10**5))
    function = program.addresses["function"] + 0x100000
    recording.trace(program.encode(*BEGIN, "TN", ("TIP", function), "T"), 0, TSC + 10**8, 0, PID, 0)
    file = recording.write(program.folder / "perf.data")
    assert program.decode(file)[3:] == [f"call indirect {function:x}", f"return {function + 1:x} after"]


def test_an_archive_has_the_code(program):
    file = program.write(*BEGIN, "TN")
    perfly("archive", file)
    program.path.unlink()
    assert program.decode(f"{file}.tar") == TO_INDIRECT


@pytest.mark.parametrize(
    ("letters", "cause"),
    [("bk", "no letter 'k'"), ("i10x", "a period ends in"), ("ig0", "from 1 to 1024"), ("bs", "to skip"),
     ("e-x", "-o and -l"), ("i99999999999999999999i", "too large"), ("bq", "'q' is not supported")],
)  # fmt: skip
def test_wrong_letters_are_named(letters, cause):
    result = perfly("script", f"--itrace={letters}", check=False)
    assert result.returncode != 0
    assert cause in result.stderr


def test_recording_is_left_to_perf(tmp_path):
    result = perfly("record", "-e", "intel_pt//u", "-o", tmp_path / "perf.data", "--", "ls", "-l", check=False)
    assert result.returncode != 0
    assert "`perf record -e 'intel_pt//u' -- ls -l`" in result.stderr


def test_cycles_inside_a_synchronisation_point_count_once(program):
    """Two pieces of a trace read the point at which they meet. The padding makes each lap a piece."""
    point = packet(p.PSB), packet(p.CYC, 100), LONG_MODE, ("FUP", "within"), packet(p.PSBEND)
    lap = *point, packet(p.CYC, 10), "T", bytes(16 << 10)
    file = program.write(("PSB", "within"), *lap * 4)
    cycles = perfly("script", "-i", file, "--itrace=y1i", "-F", "period").stdout.split()
    assert cycles == ["110"] * 4


def untimed(program):
    """A thread that has ended, and whose code is not mapped yet."""
    recording = TraceRecording(Processor(tsc=False, mtc=False), Setup(cpus=0, timestamps=False))
    recording.comm(PID, "program")
    recording.comm(PID, "worker", PID + 1)
    start = packet(p.PSB), packet(p.PSBEND), *BEGIN[1:]
    recording.trace(program.encode(*start, "TN", ("TIP_PGD", None)), 0, 0, 0, PID + 1, -1)
    recording.exit(PID, PID + 1)
    return recording


def test_without_times_code_may_be_told_a_round_after_the_thread_ends(program):
    recording = untimed(program)
    recording.round()
    recording.mmap(PID, 0x401000, 0x1000, str(program.path), 0x1000)
    recording.comm(PID, "next", is_exec=True)
    recording.mmap(PID, 0x401000, 0x1000, "/absent/next")
    assert program.decode(recording.write(program.folder / "perf.data"))[:3] == TO_INDIRECT


@pytest.mark.unsanitized(reason="measures memory")
def test_without_times_later_records_are_not_all_held(program):
    def peak(rounds):
        recording = untimed(program)
        recording.mmap(PID, 0x401000, 0x1000, str(program.path), 0x1000)
        recording.comm(PID, "program")
        recording.records += [recording.records[-1]] * 9999
        recording.round()
        recording.records += recording.records[-10001:] * rounds
        command = [PERFLY, "script", "-i", recording.write(program.folder / "perf.data"), "--itrace=b"]
        # The full pipe holds it soon after the trace.
        with subprocess.Popen([*command, "--show-task-events", "--jobs", "1"], stdout=subprocess.PIPE) as process:
            next(line for line in process.stdout if b"branches" in line)
            status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
            process.kill()
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    # Each record that is held takes over 40 bytes.
    assert peak(103) - peak(3) < 10 * 1_000_000
