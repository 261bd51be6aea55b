"""A sample's attributes are sort keys of `report` and `diff`."""

import json
import re

import pytest
from support import builder as b
from support.environment import perfly
from support.report import counts, report_json


@pytest.fixture
def recording(tmp_path):
    made = b.Recording()
    loads = made.event("loads", sample_type=b.DEFAULT | b.WEIGHT | b.DATA_PAGE_SIZE | b.REGS_USER, regs_user=1)
    faults = made.event("faults")
    for weight, period, page in ((30, 5, 4096), (200, 5, 2 << 20), (30, 1, 4096)):
        made.sample(loads, time=1, period=period, weight=weight, data_page_size=page, user_regs=[weight])
    made.sample(faults, time=1)
    return made.write(tmp_path / "perf.data")


def test_rows_are_the_attributes_values(recording):
    assert counts(recording, "weight") == {30: 2, 200: 1}
    assert counts(recording, "weight", event=1) == {"N/A": 1}
    assert counts(recording, "sample_period", measure="period") == {5: 10, 1: 1}
    assert counts(recording, "uregs.AX") == {"0x1e": 2, "0xc8": 1}
    text = perfly("report", "-i", recording, "-e", "loads", "-s", "data_page_size").stdout
    assert re.findall(r"% +(\S+)", text) == ["4K", "2M"] and "faults" not in text


def test_diff_compares_by_them(recording):
    rows = json.loads(perfly("diff", recording, recording, "--json", "-s", "weight,cpu").stdout)["rows"]
    assert [(row["weight"], row["after"]["period"]) for row in rows] == [("30", 6), ("200", 5)]


def test_every_key_that_the_error_lists_keeps_all_samples(recording):
    names = perfly("report", "-i", recording, "-s", "nonsense", check=False).stderr.split("The keys are: ")[1]
    keys = ["sample_period" if name == "period" else name for name in names.strip().split(", ")]
    of_branches = re.compile(r".*_(from|to)|mispredict|in_tx|abort|cycles|trace_fields")
    keys = [key for key in keys if not of_branches.fullmatch(key)]
    assert {"cgroup", "mem", "stackend", "brstack", "uregs"} <= set(keys)
    events = json.loads(perfly("report", "-i", recording, "--json", "-s", ",".join(keys)).stdout)["events"]
    assert [[row["samples"] for row in event["rows"]] for event in events] == [[1, 1, 1], [1]]


@pytest.mark.parametrize(
    ("event", "meant"),
    [
        ("job:wake", ["job:wake"]),
        ("wake", ["job:wake"]),
        ("%2", ["job:wake_new"]),
        ("ake", ["job:wake", "job:wake_new"]),
    ],
)
def test_a_fields_key_is_of_the_event_that_it_names(tmp_path, event, meant):
    made = b.Recording()
    for number, name in enumerate(["wake", "wake_new"], 1):
        text = b.format_file(name, number, [("unsigned short common_type", 0, 2, False), ("int target", 4, 4, True)])
        made.sample(made.tracepoint(f"job:{name}", text), time=1, raw=made.pack("H2xi", number, 7))
    key = f"{event}.target"
    report = report_json(made.write(tmp_path / "perf.data"), "-s", key)
    assert [table["name"] for table in report["events"] if table["rows"][0].get(key) == 7] == meant


def test_a_fixed_width_cuts_between_characters(tmp_path):
    made = b.Recording()
    event = made.event()
    made.comm(1, "aéé")
    made.sample(event, pid=1, time=1)
    path = made.write(tmp_path / "perf.data")
    assert perfly("report", "--stdio", "-q", "-s", "comm", "-w", "0,4", "-i", path).stdout.split() == ["100.00%", "aé"]
