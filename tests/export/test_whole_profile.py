"""Every output has all of an event's samples, marks cut stacks, keeps processes apart, and ignores --jobs."""

import gzip
import json
import xml.etree.ElementTree as ET

import pytest
from support import builder
from support.environment import perfly
from support.report import counts, report_json
from support.stack_scenario import BASE, MS, PID, Scenario, folded, hybrid, page_description, reused_pid


def firefox_threads(*options):
    return json.loads(perfly("export", "--format", "firefox", *options).stdout)["threads"]


def pprof_bytes(*options):
    return gzip.decompress(perfly("export", "--format", "pprof", *options, text=False).stdout)


@pytest.mark.parametrize("choice", [[], ["-e", "cycles"]], ids=" ".join)
def test_the_halves_of_an_event_are_one_profile(tmp_path, choice):
    options = [*hybrid(tmp_path), *choice]
    assert folded(*options) == {"app;main;big": 90, "app;main;both": 7, "app;main;small": 3}
    graph = perfly("flamegraph", "-o", "-", *options)
    assert ET.fromstring(graph.stdout).find("{*}text[@id='subtitle']").text == "cycles:P: 100 events, 4 samples"
    assert "cpu_" not in graph.stderr
    assert [(event["name"], event["count"]) for event in page_description(*options)["events"]][0] == ("cycles:P", 4)
    assert sum(firefox_threads(*options)[0]["samples"]["weight"]) == 100
    assert b"cycles:P" in pprof_bytes(*options) and b"cpu_" not in pprof_bytes(*options)
    functions = json.loads(perfly("annotate", "--json", *options).stdout)["functions"]
    assert [(f["symbol"], f["percent"]) for f in functions if f["event"] == "cycles:P"] == [
        ("big", 90),
        ("both", 7),
        ("small", 3),
    ]


def test_one_half_can_still_be_chosen(tmp_path):
    assert folded(*hybrid(tmp_path), "-e", "cpu_atom/cycles/P") == {"app;main;both": 2, "app;main;small": 3}


def test_diff_compares_both_halves_with_another_machines_event(tmp_path):
    other = Scenario(tmp_path)
    other.clock.name = "cycles:P"
    other.sample(["main"], period=40)
    before = other.write("other.data")[-1]
    for pair, periods in (([before, hybrid(tmp_path)[-1]], (40, 100)), ([hybrid(tmp_path)[-1], before], (100, 40))):
        total = json.loads(perfly("diff", "--json", *pair).stdout)["total"]
        assert (total["before"]["period"], total["after"]["period"]) == periods


def test_report_keeps_the_halves_apart_unless_asked(tmp_path):
    *symbols, _, path = hybrid(tmp_path)

    def periods(*options):
        return [(event["name"], event["period"]) for event in report_json(path, *symbols, *options)["events"]]

    assert periods("-e", "cycles") == [("cpu_atom/cycles/P", 5), ("cpu_core/cycles/P", 95)]
    assert periods("--hybrid-merge") == [("cycles:P", 100), ("instructions", 30)]
    merged = counts(path, "sym", *symbols, "--hybrid-merge", "--no-children", measure="period")
    assert merged == {"big": 90, "both": 7, "small": 3}


@pytest.mark.parametrize(("depth", "limit"), [(127, []), (9, ["--max-stack", "4"])], ids=["kernel", "option"])
def test_a_cut_stack_is_marked_every_time(tmp_path, depth, limit):
    scenario = Scenario(tmp_path)
    for innermost in ("one", "two", "one"):  # the later ones find their callers known
        scenario.sample(["deep"] * (depth - 1) + [innermost])
    scenario.sample(["main", "one"])
    options = [*scenario.write(), *limit]
    assert {stack.split(";")[1] for stack in folded(*options)} == {"[cut stack]", "main"}
    assert sum(weight for stack, weight in folded(*options).items() if "[cut stack]" in stack) == 3 * MS
    assert "[cut stack]" in firefox_threads(*options)[0]["stringArray"] and b"[cut stack]" in pprof_bytes(*options)
    for order, end in (("caller", 0), ("callee", -1)):
        text = perfly("report", *options, "-q", "--no-children", "-s", "comm", "-g", f"folded,0,{order},count").stdout
        chains = [line.split(maxsplit=1) for line in text.splitlines() if ";" in line]
        assert sorted((count, chain.split(";")[end]) for count, chain in chains) == [
            ("1", "[cut stack]"),
            ("1", "main"),
            ("2", "[cut stack]"),
        ]
    assert "[cut stack]" in perfly("report", *options).stdout
    assert set(counts(options[3], "sym", *options[:2], *limit)) <= {"main", "deep", "one", "two"}


def test_no_default_cuts_a_stack(tmp_path):
    scenario = Scenario(tmp_path)
    scenario.sample(["main", *["deep"] * 300])
    options = scenario.write()
    assert folded(*options) == {"app;main" + ";deep" * 300: MS}
    assert counts(options[3], "sym", *options[:2], measure="children_samples") == {"main": 1, "deep": 1}


def test_two_processes_with_one_pid_stay_two(tmp_path):
    path = reused_pid(tmp_path)
    assert [(t["pid"], t["tid"], t["processName"], t["isMainThread"]) for t in firefox_threads("-i", path)] == [
        ("500", "500", "one", True),
        ("500.1", "500.1", "two", True),
        ("500.1", "501", "two", False),
        ("500.2", "500.2", "two", True),
    ]
    assert [thread["name"] for thread in page_description("-i", path)["threads"]] == ["one", "two", "two", "two"]
    assert b"pid_reuse" in pprof_bytes("-i", path)

    def rows(key):
        return [
            (row[key], row[f"{key}_comm"], row["period"]) for row in report_json(path, "-s", key)["events"][0]["rows"]
        ]

    assert rows("tgid") == [(500, "two", 8), (500, "two", 6), (500, "one", 1)]
    assert rows("pid") == [(500, "two", 8), (501, "two", 4), (500, "two", 2), (500, "one", 1)]


@pytest.mark.parametrize(
    "command",
    [["flamegraph"], ["view"], *(["export", "--format", name] for name in ("pprof", "firefox", "perfetto"))],
    ids=" ".join,
)
def test_objects_that_are_loaded_ahead_change_no_byte(tmp_path, command):
    """With several jobs, the objects are made in the order of their build ids' list and not of their mappings."""
    recording = builder.Recording()
    event = recording.event()
    paths = ["/first/lib.so", "/second/lib.so", "/program"]
    for number, path in enumerate(paths):
        recording.mmap(PID, BASE * (number + 1), BASE, path)
        recording.sample(event, ip=BASE * (number + 1), pid=PID, time=1 + number)
    for path in reversed(paths):
        recording.build_id(path, path.encode())
    options = ["-i", recording.write(tmp_path / "perf.data"), "-o", "-"]
    alone, together = (perfly(*command, *options, "--jobs", jobs, text=False).stdout for jobs in (1, 4))
    assert alone and alone == together


def test_which_instruction_of_a_line_is_met_first_changes_no_byte(perf_events, tmp_path):
    """Workers race for that. The lines here are those of the C library."""
    (tmp_path / "a.cpp").write_text('#include <regex>\nint main() { return std::regex_match("a", std::regex("a")); }')
    perfly("record", "-N", "-F", 10000, "-g", "g++", "-fsyntax-only", "a.cpp", "a.cpp", cwd=tmp_path)
    pages = {perfly("view", "-o", "-", "--jobs", jobs, cwd=tmp_path).stdout for jobs in (1, 8, 64)}
    assert len(pages) == 1


def test_every_json_and_the_reports_header_count_what_was_lost(tmp_path):
    scenario = Scenario(tmp_path)
    scenario.sample(["main", "parse"])
    scenario.recording.lost(7)
    options = scenario.write()
    assert "# Total Lost Samples: 7\n" in perfly("report", *options).stdout
    assert [json.loads(perfly(name, "--json", *options).stdout)["lost"] for name in ("report", "annotate")] == [7, 7]
    assert json.loads(perfly("diff", "--json", options[3], options[3]).stdout)["lost"] == {"before": 7, "after": 7}


def test_the_pages_findings_have_what_the_command_warned_of(tmp_path):
    scenario = Scenario(tmp_path)
    scenario.sample(["main", "parse"])
    scenario.recording.record(200, bytes(8))
    options = scenario.write()
    [warning] = [line for line in perfly("view", *options, "-o", "-").stderr.splitlines() if "200" in line]
    assert [finding["problem"] for finding in page_description(*options)["findings"]] == [warning.split(": ", 2)[2]]
