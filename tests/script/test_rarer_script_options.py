"""The rarer options and fields of `script`, against perf where it has them."""

import json
import re

import pytest
from support import builder
from support.branch_scenario import instructions
from support.environment import DATA, PERFLY, perfly, run

PROGRAM = DATA / "demo" / "primes"
DEMO = ["-f", "-i", DATA / "demo" / "perf.data", "--symfs", DATA / "demo"]


@pytest.fixture
def same(reference_perf, tmp_path):
    def output(*words, **environment):
        environment["HOME"] = str(tmp_path)
        theirs, ours = (run(program, "script", *words, env=environment).stdout for program in (reference_perf, PERFLY))
        assert ours == theirs
        return ours

    return output


@pytest.fixture
def three_events(tmp_path):
    recording = builder.Recording()
    events = {name: recording.event(name, config=number) for number, name in enumerate(["work", "on", "off"])}
    recording.comm(1, "a-rather-long-one")
    for time, name in enumerate(["work", "off", "on", "work", "on", "work", "off", "work", "on", "work"], 1):
        recording.sample(events[name], time=time * 1000, period=time)
    return recording.write(tmp_path / "perf.data")


@pytest.mark.parametrize(
    "options, periods",
    [
        ("--switch-on on", [4, 5, 6, 7, 8, 9, 10]),
        ("--switch-on on --switch-off off", [4, 5, 6, 10]),
        ("--switch-on on --switch-off off --show-on-off-events", [3, 4, 5, 6, 7, 9, 10]),
    ],
)
def test_events_switch_samples_on_and_off(same, three_events, options, periods):
    assert list(map(int, same("-i", three_events, "-F", "period", *options.split()).split())) == periods


def test_switching_off_needs_no_switching_on(three_events):
    assert perfly("script", "-i", three_events, "-F", "period", "--switch-off", "off").stdout.split() == ["1"]
    assert "work" in perfly("script", "-i", three_events, "--switch-off", "never", check=False).stderr


@pytest.mark.parametrize("options", ["-L", "-F +flags"])
def test_columns(same, three_events, options):
    assert same("-i", three_events, *options.split()) != same("-i", three_events)


def test_each_event_gets_a_file(reference_perf, three_events, tmp_path):
    def dumps(program):
        run(program, "script", "-i", three_events, "--per-event-dump")
        found = {path.name: path.read_text() for path in tmp_path.glob("*.dump")}
        for name in found:
            (tmp_path / name).unlink()
        return found

    ours = dumps(PERFLY)
    assert ours == dumps(reference_perf) and ours["perf.data.work.dump"].count("\n") == 5


def test_an_events_name_cannot_choose_the_folder_of_its_file(tmp_path):
    recording = builder.Recording()
    event = recording.event("/../cpu/x=1/")
    for time in range(10000):
        recording.sample(event, time=time + 1)
    path = recording.write(tmp_path / "perf.data")
    path.chmod(0o600)
    perfly("script", "-i", path, "--per-event-dump", "--jobs", "3")
    [dump] = tmp_path.glob("*.dump")
    assert (dump.name, dump.stat().st_mode & 0o777) == ("perf.data._.._cpu_x=1_.dump", 0o600)
    assert dump.read_text() == perfly("script", "-i", path).stdout


def kernel_records(big_endian=False):
    recording = builder.Recording(big_endian)
    event = recording.event()
    links = [word for number in range(7) for word in (4, 0xF0000000 + number)]
    recording.comm(1, "app")
    recording.side_band(16, recording.pack("ii", 1, 1) + recording.words([7, *links]), pid=1, time=1000)
    recording.side_band(19, recording.words([33]) + builder.text("/system.slice"), pid=1, time=2000)
    recording.side_band(
        17, recording.pack("QIHH", 0xFFFFFFFFC0000000, 64, 1, 0) + builder.text("bpf_prog_a"), pid=1, time=3000
    )
    recording.side_band(18, recording.pack("HHI", 2, 0, 12) + bytes(8), pid=1, time=4000)
    poke = recording.pack("QHH", 0xFFFFFFFF81000000, 2, 18) + bytes(range(20))
    recording.side_band(20, poke, builder.KERNEL, pid=1, time=5000)
    recording.sample(event, time=6000)
    recording.round()
    return recording


@pytest.mark.parametrize("kind", ["namespace", "cgroup", "bpf", "text-poke"])
def test_records_about_the_kernel(same, tmp_path, kind):
    options = ["-F", "comm,tid,time", f"--show-{kind}-events"]
    text = same("-i", kernel_records().write(tmp_path / "perf.data"), *options)
    assert "PERF_RECORD_" + kind.upper().replace("-", "_") in text
    assert perfly("script", "-i", kernel_records(True).write(tmp_path / "big.data"), *options).stdout == text


def test_records_about_the_kernel_as_json(tmp_path):
    options = [f"--show-{kind}-events" for kind in ("namespace", "cgroup", "bpf", "text-poke", "round")]
    text = perfly("script", "--json", "-i", kernel_records().write(tmp_path / "perf.data"), *options).stdout
    found = {line["type"]: line.get("fields") for line in map(json.loads, text.splitlines())}
    assert found["NAMESPACES"]["namespaces"][6] == {"name": "cgroup", "device": 4, "inode": 0xF0000006}
    assert found["CGROUP"] == {"id": 33, "path": "/system.slice"}
    assert (found["KSYMBOL"]["symbol"], found["BPF_EVENT"]["id"]) == ("bpf_prog_a", 12)
    assert (found["TEXT_POKE"]["old_bytes"], found["FINISHED_ROUND"]) == ("0001", {})


def test_a_short_record_is_skipped(tmp_path):
    recording = builder.Recording()
    recording.event()
    recording.side_band(16, recording.pack("ii", 1, 1) + recording.words([2**60]), time=1)
    result = perfly("script", "--show-namespace-events", "-i", recording.write(tmp_path / "perf.data"))
    assert result.stdout == "" and "too short" in result.stderr


@pytest.mark.parametrize("options", [[], ["--ns"]])
def test_the_time_of_day(same, tmp_path, options):
    recording = builder.Recording()
    event = recording.event(flags=builder.SAMPLE_ID_ALL | 1 << 25)
    for time in (4_000_000_123, 6_500_000_000):
        recording.sample(event, time=time)
    words = ["-F", "tid,tod,time", *options, "-i", tmp_path / "perf.data"]
    recording.write(tmp_path / "perf.data")
    assert "-k" in perfly("script", *words, check=False).stderr
    recording.features[29] = recording.pack("IIQQ", 1, 1, 1_700_000_000 * 10**9, 5 * 10**9)
    recording.write(tmp_path / "perf.data")
    assert "2023-11-15 00:13:19.000000" in same(*words, TZ="EET-2")


def test_the_sampled_instruction(same):
    text = same(*DEMO, "-G", "-F", "ip,insn,insnlen", "-S", "has_divisor")
    assert all(len(line.split()) == 4 + int(line.split()[2]) for line in text.splitlines()) and text
    known = {address: mnemonic for address, mnemonic, _ in instructions(PROGRAM, "has_divisor")}
    for line in perfly("script", *DEMO, "-G", "-F", "ip,disasm", "-S", "has_divisor").stdout.splitlines():
        address, mnemonic, *_ = line.split()
        assert mnemonic.startswith(known[int(address, 16)])
    first = json.loads(perfly("script", *DEMO, "--json", "-F", "insn,insnlen,disasm").stdout.split("\n")[0])
    assert bytes.fromhex(first["insn"]) in PROGRAM.read_bytes() and len(first["insn"]) == 2 * first["insnlen"]


def test_source_code_is_printed_when_a_thread_leaves_its_line(same, tmp_path):
    (tmp_path / "a.c").write_text("int one(void) {\treturn 1; }\nint main(void) { return 2; }\n")
    run("gcc", "-g", "-no-pie", "-o", tmp_path / "a", tmp_path / "a.c")
    starts = {name: int(at, 16) for at, name in re.findall(r"(\w+) T (\w+)", run("nm", tmp_path / "a").stdout)}
    recording = builder.Recording()
    event = recording.event()
    recording.mmap(1, 0x401000, 0x1000, str(tmp_path / "a"), 0x1000)
    for time, name in enumerate(["one"] * 5000 + ["main", "one"], 1):
        recording.sample(event, ip=starts[name], time=time)
    text = same("-i", recording.write(tmp_path / "perf.data"), "-F", "ip,sym,srccode")
    assert [line[:2] for line in text.splitlines() if line.startswith("|")] == ["|1", "|2", "|1"]


def test_the_dump_is_that_of_report_and_verbose_tells_the_sources():
    assert perfly("script", *DEMO, "-D").stdout == perfly("report", *DEMO, "-D").stdout
    verbose = perfly("script", *DEMO, "-v")
    assert verbose.stdout == perfly("script", *DEMO).stdout
    assert f"symbols from {PROGRAM}" in verbose.stderr and " SAMPLE" in verbose.stderr


def test_the_kernels_path(tmp_path):
    (tmp_path / "kernel.s").write_text(".globl _text\n.type _text,@function\n_text: ret\n.size _text,1\n")
    run(
        "gcc",
        "-nostdlib",
        "-static",
        "-Wl,-e,_text,-Ttext=0xffffffff81000000",
        "-o",
        tmp_path / "vmlinux",
        tmp_path / "kernel.s",
    )
    recording = builder.Recording()
    event = recording.event()
    recording.kernel_map(0xFFFFFFFF81000000, 0x1000)
    recording.sample(event, ip=0xFFFFFFFF81000000, time=1, mode=builder.KERNEL)
    words = ["script", "-i", recording.write(tmp_path / "perf.data"), "-k", tmp_path / "vmlinux", "-F", "ip,sym,dso"]
    assert perfly(*words).stdout.endswith("_text ([kernel.kallsyms])\n")
    assert perfly(*words, "--show-kernel-path").stdout.endswith(f"_text ({tmp_path}/vmlinux)\n")


def test_the_header_alone_comes_with_its_warnings(tmp_path):
    (tmp_path / "cut.data").write_bytes((DATA / "demo" / "perf.data").read_bytes()[:-8])
    assert "cut short" in perfly("script", "--header-only", "-i", tmp_path / "cut.data").stderr
