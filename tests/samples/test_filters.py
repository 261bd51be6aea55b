"""Every analysis obeys every filter or refuses it. None ignores one, and one that matches nothing is told of."""

import json
import os

import pytest
from support import builder, every_attribute
from support.builder import format_file
from support.environment import BUILD, PYTHON, perfly, run
from support.every_attribute import SYMFS
from support.sched_scenario import S, Scenario

# Each keeps a part of the recording, and the last of each matches nothing.
FILTERS = {
    "--event": ("cpu-clock", "idle-event"),
    "--time": ("1.0000,1.00065", "5,6"),
    "--cpu": ("0", "3"),
    "--where": ("tid == 10", "tid == 99"),
    "--pid": ("10", "99"),
    "--tid": ("10", "99"),
    "--comms": ("t10", "nobody"),
    "--dsos": ("primes", "nothing.so"),
    "--symbols": ("has_divisor", "nothing"),
}
SCHED_REFUSES = {"--event", "--where", "--dsos", "--symbols"}
ANALYSES = {
    "report --stdio": set(),
    "script": set(),
    "annotate --stdio": set(),
    "flamegraph -o -": set(),
    "view --no-open -o -": set(),
    "export --format folded": set(),
    "export --format pprof": set(),
    "export --format firefox": set(),
    "export --format perfetto": set(),
    "export --format sqlite -o output": set(),
    "diff --json": set(),
    "sched summary": SCHED_REFUSES,
    "sched why": SCHED_REFUSES,
    "sched latency": SCHED_REFUSES,
    "sched timehist": SCHED_REFUSES,
    "sched map": SCHED_REFUSES,
}
PYTHON_ANALYSES = {
    "[sample.time for sample in recording.samples()]": set(),
    "recording.report()": set(),
    "recording.sched('latency')": SCHED_REFUSES,
    "recording.sched('summary')": SCHED_REFUSES,
    "recording.sched('why')": SCHED_REFUSES,
    "list(recording.syscalls())": {"--dsos", "--symbols"},
    "recording.syscall_summary()": {"--dsos", "--symbols"},
}
COMMON = [("unsigned short common_type", 0, 2, 0), ("int common_pid", 4, 4, 1), ("long id", 8, 8, 1)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Threads 10 and 11, on a CPU each, are woken, run, call the kernel and sleep, twice."""
    at = every_attribute.addresses()
    scenario = Scenario(events=())
    recording = scenario.recording
    faults = recording.event("page-faults", config=2)
    clock = recording.event("cpu-clock")
    recording.event("idle-event", config=3)
    scenario.add_events("switch", "waking")
    enter = recording.tracepoint(
        "raw_syscalls:sys_enter", format_file("sys_enter", 50, [*COMMON, ("unsigned long args[6]", 16, 48, 0)])
    )
    leave = recording.tracepoint(
        "raw_syscalls:sys_exit", format_file("sys_exit", 51, [*COMMON, ("long ret", 16, 8, 1)])
    )
    for tid in (10, 11):
        recording.comm(tid, f"t{tid}")
        recording.mmap(tid, 0x400000, 0x3000, "/primes")
        recording.mmap(tid, 0x500000, 0x1000, "/other")
    for turn, (cpu, tid) in enumerate([(0, 10), (1, 11)] * 2):
        start = 100 + 300 * turn
        where = {"pid": tid, "cpu": cpu}
        scenario.wake(start, cpu, 0, tid, target=cpu)
        scenario.switch(start + 10 + turn, cpu, 0, 0, tid)
        for step, ip in enumerate([at["has_divisor"] + turn, at["power_mod"], at["power_mod"], 0x500010]):
            for event in (faults, clock):
                recording.sample(
                    event, ip=ip, time=10**9 + 1000 * (start + 20 + step), period=1 + event.config, **where
                )
        for event, after, rest in ((enter, 50, bytes(48)), (leave, 60, bytes(8))):
            raw = recording.pack("Hxxiq", event.config, tid, 39) + rest
            recording.sample(event, time=10**9 + 1000 * (start + after), mode=builder.KERNEL, raw=raw, **where)
        scenario.switch(start + 200, cpu, tid, S, 0)
    return scenario.write(tmp_path_factory.mktemp("filters"))


@pytest.mark.parametrize(("analysis", "refused"), ANALYSES.items(), ids=list(ANALYSES))
def test_commands(analysis, refused, path, tmp_path):
    def result_with(*options):
        (tmp_path / "output").write_bytes(b"")
        inputs = [path, path] if analysis.startswith("diff") else ["-i", path]
        symbols = [] if analysis.startswith("sched") else SYMFS
        result = perfly(*analysis.split(), *inputs, *symbols, *options, cwd=tmp_path, check=False, text=False)
        return result.returncode, result.stdout + (tmp_path / "output").read_bytes(), result.stderr.decode()

    status, everything, _ = result_with()
    assert status == 0
    for option, (some, nothing) in FILTERS.items():
        status, output, told = result_with(option, some)
        if option in refused:
            assert status == 2 and option in told, option
            continue
        assert status == 0 and output != everything, (option, told)
        assert "nothing matches" not in told, option
        assert f"nothing matches {option} '{nothing}'" in result_with(option, nothing)[2], option


@pytest.mark.parametrize(("analysis", "refused"), PYTHON_ANALYSES.items(), ids=list(PYTHON_ANALYSES))
def test_python(analysis, refused, path):
    script = f"""if True:
        import sys, warnings, perfly
        def result_with(**options):
            with warnings.catch_warnings(record=True) as told:
                warnings.simplefilter("always")
                recording = perfly.open(sys.argv[1], symfs=sys.argv[2], **options)
                try:
                    return {analysis}, " ".join(str(warning.message) for warning in told)
                except perfly.UsageError as error:
                    return None, str(error)
        for option, values in {FILTERS}.items():
            if option == "--event":
                continue
            some, nothing = ({{option[2:]: int(value) if value.isdigit() else value}} for value in values)
            result, told = result_with(**some)
            if option in {sorted(refused)}:
                assert result is None and "cannot be filtered by " + option in told, (option, told)
            else:
                assert result not in (None, result_with()[0]) and "nothing matches" not in told, (option, told)
                assert "nothing matches " + option in result_with(**nothing)[1], option
    """
    run(PYTHON, "-S", "-c", script, path, SYMFS[1], env=os.environ | {"PYTHONPATH": str(BUILD / "python")})


def test_a_list_in_utf16_is_refused_with_the_cause(path, tmp_path):
    (tmp_path / "list").write_text("has_divisor\r\n", encoding="utf-16")
    result = perfly("report", "-i", path, "-S", f"file://{tmp_path}/list", check=False)
    assert result.returncode == 2 and "save the list as UTF-8" in result.stderr


def test_json_of_script_ends_with_what_was_lost(tmp_path):
    recording = builder.Recording()
    recording.sample(recording.event(), time=1)
    recording.lost(7, time=2)
    path = recording.write(tmp_path / "perf.data")
    for options in ([], ["--show-lost-events"]):
        lines = [json.loads(line) for line in perfly("script", "-i", path, "--json", *options).stdout.splitlines()]
        assert [line["fields"] for line in lines if line["type"] == "LOST"] == [{"count": 7}]


def test_the_field_of_an_event_that_is_left_out_hides_no_attribute(path):
    chosen = perfly("script", "-i", path, "--event", "cpu-clock", "--where", "pid == 11", "-F", "pid")
    assert chosen.stdout.split() == ["11"] * 8


@pytest.mark.parametrize("option", ["--pid", "--tid", "--comms", "--dsos", "--symbols"])
@pytest.mark.parametrize("items", ["", ","])
def test_an_empty_list_does_not_choose_everything(path, option, items):
    result = perfly("script", "-i", path, option, items, check=False)
    assert (result.returncode, result.stdout) == (2, "") and f"{option}: the list is empty" in result.stderr
