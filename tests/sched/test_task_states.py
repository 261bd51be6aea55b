"""Task states mean what the recording's own format says."""

import re
import tarfile

import pytest
from support.environment import run
from support.sched_scenario import Scenario, format_text, rows, sched, split_of, switch_print_format


def decode(tmp_path, text, values):
    scenario = Scenario(["switch"], {"switch": text})
    for index, value in enumerate(values):
        scenario.switch(index, 0, 10 + index, value, 11 + index)
    return [(row["state"], row["state_kind"]) for row in rows("timehist", scenario.write(tmp_path))]


COMMON = {0: ("R", "runnable"), 1: ("S", "sleeping"), 2: ("D", "uninterruptible"), 4: ("T", "other")}
OLD = {**COMMON, 16: ("Z", "dead"), 32: ("X", "dead"), 64: ("x", "dead")}
KILLABLE = {130: ("D|K", "uninterruptible"), 256: ("W", "runnable"), 512: ("P", "other")}
PREEMPTED = ("R+", "preempted")
ANDROID = {
    "3.4.0": {**OLD, 128: ("W", "runnable"), 512: PREEMPTED, 258: ("D|0x100", "uninterruptible")},
    "3.10.40": {**OLD, **KILLABLE, 1024: PREEMPTED, 1025: ("S+", "preempted")},
    "4.4.88": {**OLD, **KILLABLE, 1026: ("D|N", "idle"), 2048: PREEMPTED},
    "5.10.43": {**COMMON, 16: ("X", "dead"), 32: ("Z", "dead"), 64: ("P", "other"), 128: ("I", "idle"), 256: PREEMPTED},
}


@pytest.mark.parametrize("kernel", ANDROID)
def test_each_kernel_has_its_own_bits_and_layout(shared, tmp_path, kernel):
    with tarfile.open(shared / "formats" / "android.tar.xz") as archive:
        formats = {
            name: archive.extractfile(f"android-{kernel}/sched/sched_{name}/format").read().decode()
            for name in ("switch", "wakeup")
        }
    assert decode(tmp_path, formats["switch"], ANDROID[kernel]) == list(ANDROID[kernel].values())

    scenario = Scenario(formats, formats)
    scenario.switch(0, 0, 10, 2, 11)
    scenario.wake(30, 0, 11, 10, "wakeup")
    scenario.switch(50, 0, 11, 1, 10)
    assert split_of(scenario.write(tmp_path), 10) == {"total": 50, "uninterruptible": 30, "waiting": 20}


def test_preemption_may_be_bit_4096(tmp_path):
    text = format_text("switch", print_format=switch_print_format(list("SDTtZXxKWPNn")))
    assert decode(tmp_path, text, [4096, 2048]) == [PREEMPTED, ("n", "other")]


def test_the_oldest_kernels_have_no_masks(tmp_path):
    old = '"%s", REC->prev_state ? __print_flags(REC->prev_state, "|", { 1, "S"} , { 2, "D" }) : "R"'
    assert decode(tmp_path, format_text("switch", print_format=old), [0, 1, 2]) == list(COMMON.values())[:3]


def test_no_bit_has_a_built_in_letter(tmp_path):
    text = format_text("switch", print_format=switch_print_format(["Q", "Z", "S", "Hm", "D"], mark="!"))
    assert decode(tmp_path, text, [1, 2, 4, 9, 17, 32]) == [
        ("Q", "other"),
        ("Z", "dead"),
        ("S", "sleeping"),
        ("Q|Hm", "other"),
        ("Q|D", "uninterruptible"),
        ("R!", "preempted"),
    ]
    scenario = Scenario(["switch"], {"switch": text})
    for time, previous, state, following in [(0, 10, 1, 0), (5, 0, 0, 10), (6, 10, 16, 0), (13, 0, 0, 10)]:
        scenario.switch(time, 0, previous, state, following)
    assert split_of(scenario.write(tmp_path), 10) == {"total": 13, "other": 5, "running": 1, "uninterruptible": 7}


@pytest.mark.parametrize("print_format", ['"%ld", REC->prev_state', '"%s", ((REC->prev_state'])
def test_without_a_table_the_number_is_shown_with_a_warning(tmp_path, print_format):
    text = format_text("switch", print_format=print_format)
    assert decode(tmp_path, text, [0, 130]) == [("0", "runnable"), ("130", "other")]
    assert "no table of task states" in sched("timehist", tmp_path / "perf.data", "--state").stderr


@pytest.mark.parametrize("name", ["sched", "pipe"])
@pytest.mark.parametrize("arch", ["x86_64", "arm64", "s390x"])
def test_states_are_those_printed_on_the_recording_machine(shared, arch, name):
    folder = shared / "recordings" / arch
    printed = re.findall(r"prev_pid=(\d+) \S+ prev_state=(\S+)", (folder / f"{name}.script.txt").read_text())
    assert printed
    assert [(str(row["tid"]), row["state"]) for row in rows("timehist", folder / f"{name}.data")] == printed


def test_states_in_the_corpus(shared, reference_perf):
    path = shared / "corpus" / "linux-tracepoints" / "user-events-sched-6.3.data"
    printed = re.findall(r"prev_state=(\S+)", run(reference_perf, "script", "-f", "-F", "trace", "-i", path).stdout)
    assert printed
    assert [row["state"] for row in rows("timehist", path)] == printed
