"""`stat` and `stat report`."""

import csv
import json
import os
import pathlib
import re
import subprocess

import pytest
from support import builder
from support.capture import helper_of, running, writes_to_watched
from support.environment import PERFLY, WITHOUT_LEAK_CHECK, perfly, run
from support.waiting import read_until, wait_until_asleep

MILLION = 1_000_000


def counts(*arguments, **options):
    return [
        json.loads(line) for line in perfly("stat", "-j", *arguments, **options).stderr.splitlines() if line[0] == "{"
    ]


def count_lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip() and "stats for" not in line]


def write_counts(*events):
    """As `perf stat record` does, from (name, type, config, value, share of the time that it ran)."""
    recording = builder.Recording()
    recording.features[19] = b""
    recording.record(73, recording.words([1, 5]) + b"app".ljust(16, b"\0"))
    recording.record(74, recording.pack("HHHH", 0, 1, 0xFFFF, 0))
    recording.record(75, recording.words([3, 0, 1, 1, 0, 2, 1]))
    for name, kind, config, value, share in events:
        event = recording.event(name, type=kind, config=config, sample_type=builder.IDENTIFIER, read_format=3, flags=0)
        recording.record(76, recording.words([event.id, 0xFFFFFFFF, value, 500 * MILLION, int(500 * MILLION * share)]))
    recording.record(77, recording.words([1, 1000 * MILLION]))
    recording.write(pathlib.Path("perf.data"))


def test_shared_counters_are_scaled_and_figures_derived_as_by_perf(reference_perf):
    write_counts(
        ("task-clock", 1, 1, 500 * MILLION, 1),
        ("cycles", 0, 0, 750 * MILLION, 0.5),
        ("stalled-cycles-frontend", 0, 7, 300 * MILLION, 1),
        ("branches", 0, 4, 100 * MILLION, 0.25),
        ("branch-misses", 0, 5, 2 * MILLION, 0.25),
        ("L1-dcache-loads", 3, 0, 900 * MILLION, 1),
        ("L1-dcache-load-misses", 3, 1 << 16, 9 * MILLION, 1),
        ("cache-references", 0, 2, 0, 0),
    )
    ours = count_lines(perfly("stat", "report").stderr)
    assert "1500000000 cycles # 3.000 GHz (50.00%)" in ours
    assert ours[1:] == count_lines(run(reference_perf, "stat", "report").stderr)[1 : len(ours)]
    assert "750000000 cycles # 1.500 GHz (50.00%)" in count_lines(perfly("stat", "report", "--no-scale").stderr)


def test_instructions_are_divided_by_cycles():
    write_counts(("cycles", 0, 0, 1000, 1), ("instructions", 0, 1, 625, 0.5))
    assert (
        perfly("stat", "report", "-x,").stderr.splitlines()[1]
        == "1250,,instructions,250000000,50.00,1.25,insn per cycle"
    )


@pytest.mark.parametrize("options", [[], ["-I", "20"]])
def test_report_prints_what_perf_recorded(subject, each_perf, options):
    printed = each_perf(
        "stat", "record", "-o", "perf.data", "-e", "task-clock,faults", *options, subject, "spin=70"
    ).stderr

    def values(text):
        return re.findall(r"([\d.]+) +(?:msec )?(task-clock|faults)", text)

    assert values(printed)
    assert values(perfly("stat", "report").stderr) == values(printed)


def test_report_refuses_a_recording_of_samples(perf_events):
    perfly("record", "-e", "faults:u", "true")
    assert "holds no counts" in perfly("stat", "report", check=False).stderr


def test_the_usual_events_are_perfs(subject, reference_perf):
    def names(text):
        return [row[2] for row in csv.reader(text.splitlines()) if len(row) > 2 and row[2]]

    ours = names(perfly("stat", "-x,", "-ddd", "true").stderr)
    assert ours[0].startswith("task-clock")
    assert set(ours) <= set(names(run(reference_perf, "stat", "-x,", "-ddd", "true").stderr))
    assert len(ours) >= 20


def test_counts_are_exact_and_include_children(subject):
    event = writes_to_watched(subject)
    twice = ["-e", event, "sh", "-c", f"{subject} touch=100; {subject} touch=23; :"]
    assert counts(*twice)[0]["counter-value"] == "123.000000"
    assert counts("--no-inherit", *twice)[0]["counter-value"] == "0.000000"


def test_repeats_give_the_mean_and_its_error(subject):
    event = writes_to_watched(subject)
    growing = f"printf 123456789a >> size; {subject} touch=$(wc -c < size)"
    [count] = counts("-r", "3", "-e", event, "sh", "-c", growing)
    assert (count["counter-value"], count["variance"]) == ("20.000000", 28.87)


def test_intervals_add_up(subject):
    command = ["stat", "-j", "-I", "20", "-e", writes_to_watched(subject), subject, "ready", "touch=100", "wait"]
    with running(PERFLY, *command, "touch=23", stderr=subprocess.PIPE) as counter:
        printed = map(json.loads, counter.stderr)
        rows = read_until(printed, lambda row: row["event-runtime"])
        rows += read_until(printed, lambda row: not row["event-runtime"])
        counter.stdin.close()
        rows += printed
    assert sorted({row["interval"] for row in rows}) == [row["interval"] for row in rows]
    values = [float(row["counter-value"]) for row in rows if row["event-runtime"]]
    assert sum(values) == 123 and len(values) > 1


def test_a_timeout_ends_the_count(subject):
    with running(subject, "ready", "wait") as process:
        [row] = counts("-e", "duration_time", "-p", process.pid, "--timeout", "50")
        assert process.poll() is None
    assert float(row["counter-value"]) >= 50 * MILLION


def test_each_thread_of_a_running_process(subject):
    with running(subject, "threads=999999", "ready", "wait") as process:
        wait_until_asleep(process.pid)
        target = ["-p", process.pid, "--", subject, f"outwait={(tid := helper_of(process))}"]
        main, helper = counts("--per-thread", "-e", "task-clock", *target)
    assert (main["thread"], helper["thread"]) == (f"subject-{process.pid}", f"helper-{tid}")
    assert helper["event-runtime"] > 10 * main["event-runtime"]


@pytest.mark.parametrize(("options", "expected"), [([], 100), (["--no-inherit"], 0)])
def test_a_chosen_thread_counts_its_later_children(subject, options, expected):
    os.mkfifo("go")
    os.mkfifo("done")
    with running("sh", "-c", f"echo ready; read line < go; {subject} touch=100; echo > done; read line") as process:
        target = ["-t", process.pid, "--", "sh", "-c", "echo > go; read line < done"]
        assert float(counts(*options, "-e", writes_to_watched(subject), *target)[0]["counter-value"]) == expected


def test_machine_formats_ignore_the_locale(subject, tmp_path):
    source = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    charmap = "<code_set_name> ANSI_X3.4-1968\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n"
    pathlib.Path("charmap").write_text(charmap)
    run("localedef", "-c", "-f", "./charmap", "./commas", input=source, check=False)
    # glibc's newlocale leaks its copy of LOCPATH.
    locale = {**os.environ, **WITHOUT_LEAK_CHECK, "LOCPATH": str(tmp_path), "LC_ALL": "commas"}
    write_counts(("cycles", 0, 0, 1234567, 1), ("cpu/event=1,umask=2/", 4, 1, 5, 0.5))
    assert " 1.234.567 " in perfly("stat", "report", env=locale).stderr
    rows = list(csv.reader(perfly("stat", "report", "-x,", env=locale).stderr.splitlines()))
    assert [row[:5] for row in rows] == [
        ["1234567", "", "cycles", "500000000", "100.00"],
        ["10", "", "cpu/event=1,umask=2/", "250000000", "50.00"],
    ]


def test_an_output_file_is_replaced_only_by_a_result(perf_events):
    output = pathlib.Path("counts")
    output.write_text("earlier\n")
    perfly("stat", "-o", output, "no-such-program", check=False)
    perfly("stat", "-o", output, "--append", "-x,", "-e", "faults:u", "true")
    assert re.fullmatch(r"earlier\n\d+,,faults:u,.*\n", output.read_text())
    assert perfly("stat", "-o", output, "-e", "faults:u", "true").stderr == ""
    assert output.read_text().startswith("\n Performance counter stats for 'true':")
