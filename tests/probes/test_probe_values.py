"""What a probe shows is what the program had, and the program does not notice."""

import json
import pathlib
import re

import pytest
from support.environment import perfly, run, tool

pytestmark = pytest.mark.usefixtures("root", "perf_events")

C_BUILDS = ["gcc -O2", "gcc -O0", "clang-19 -O2", "clang-19 -O0", "gcc -O2 -gdwarf-4 -no-pie"]
SUMMED = next(
    number for number, line in enumerate(pathlib.Path(__file__).with_name("subject.c").open(), 1) if "// summed" in line
)


def hits(folder, events, *command):
    """The event and the fields of each."""
    options = [word for event in events for word in ("-e", event)]
    perfly("record", "-N", "-o", folder / "perf.data", *options, "--", *command)
    samples = map(json.loads, perfly("script", "--json", "-i", folder / "perf.data").stdout.splitlines())
    return [
        (
            each["event"],
            {name: value for name, value in each["fields"].items() if not name.startswith(("common_", "__probe"))},
        )
        for each in samples
    ]


def fields(folder, events, *command):
    return [values for _, values in hits(folder, events, *command)]


@pytest.mark.parametrize("build", C_BUILDS)
def test_parameters_members_lines_and_results(built, tmp_path, build):
    program = built(build)
    members = (
        "request->id request->name:string request->range.low request->range.high next=request->next->id "
        "request->cells[1][2] request->second request->tag:string"
    )
    events = [
        f"uprobe:{program}:handle count path:string flags served zeroed.high",
        f"uprobe:{program}:subject.c:{SUMMED} sum",
        f"uretprobe:{program}:handle",
    ]
    assert fields(tmp_path, events, program) == [
        {"count": 3, "path": str(program), "flags": 4, "served": 40, "high": 11},
        {"sum": 17},
        {"ret": -34},
    ]
    assert fields(tmp_path, [f"uprobe:{program}:handle {members}"], program) == [
        {"id": 7, "name": "seven", "low": -1, "high": 300, "next": -9, "cells": 6, "second": 99, "tag": "tag"}
    ]


@pytest.mark.parametrize("build", ["gcc -O2", "gcc -O0", "clang-19 -O0"])
def test_each_inlined_copy(built, tmp_path, build):
    program = built(build)
    assert fields(tmp_path, [f"uprobe:{program}:twice value"], program) == [{"value": 3}, {"value": 17}]


@pytest.mark.parametrize("build", ["g++ -O2", "clang++-19 -O2"])
def test_cpp_by_readable_names_and_an_exception_passes_a_return_probe(built, tmp_path, build):
    program = built(build)
    events = [
        f"uprobe:{program}:shop::Cart::add(int, int) price count this->serial",
        f"uretprobe:{program}:shop::Cart::add(int)",
        f"uprobe:{program}:shop::doubled number",
    ]
    assert fields(tmp_path, events, program) == [
        {"price": 2, "count": 5, "serial": 3},
        {"ret": 110},
        {"number": 6},
        {"ret": 112},
    ]


def test_rust_by_readable_names(built, tmp_path):
    program = built("rustc -O")
    events = [
        f"uprobe:{program}:subject::total order.count order.price label.length tax",
        f"uretprobe:{program}:subject::total",
    ]
    assert fields(tmp_path, events, program) == [{"count": 3, "price": -5, "length": 5, "tax": 7}, {"ret": -8}]


def test_a_library_by_its_short_name_and_fields_in_other_commands(built, tmp_path):
    found = hits(tmp_path, ["uprobe:libc:puts text=+0(%di):string again=$arg1:string"], built("gcc -O2"))
    assert found[1:] == [("uprobe:libc:puts", {"text": "scale", "again": "scale"})]
    data = ["-i", tmp_path / "perf.data"]
    assert perfly("script", *data, "--where", 'text == "scale"').stdout.count("\n") == 1
    assert re.search("50.00% +scale", perfly("report", *data, "--stdio", "-s", "text").stdout)


def test_a_wildcard_gives_an_event_for_each_function(built, tmp_path):
    program = built("gcc -O2")
    assert [event for event, _ in hits(tmp_path, [f"uprobe:{program}:[hs]*le"], program)] == [
        f"uprobe:{program}:handle",
        f"uprobe:{program}:scale",
    ]


@pytest.mark.parametrize("build", C_BUILDS[:3])
def test_static_probes_with_semaphores(built, tmp_path, build):
    program = built(build)
    order, close = fields(tmp_path, [f"usdt:{program}:shop:*"], program)
    assert (order["arg1"], order["arg3"], order["arg4"], close) == (-1, 12, 40, {})
    assert fields(tmp_path, [f"usdt:{program}:shop:order name=arg2:string"], program) == [{"name": "seven"}]


def test_perfs_name_of_a_static_probe_is_found_through_the_cache(built, tmp_path, monkeypatch):
    program = built("gcc -O2")
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    assert "name its file" in perfly("stat", "-e", "sdt_shop:order", program, check=False).stderr
    perfly("record", "-e", "page-faults", "-c", 1, "--buildid-all", "-o", tmp_path / "first.data", program)
    assert fields(tmp_path, ["sdt_shop:order"], program)[0]["arg3"] == 12
    assert "sdt_shop:close" in perfly("list", "sdt").stdout
    listed = json.loads(perfly("list", "--json", "sdt").stdout)
    assert ("sdt_shop:close", "SDT event") in [(entry["EventName"], entry["EventType"]) for entry in listed]
    assert perfly("list", "--raw-dump", "sdt", program).stdout == "sdt_shop:close\nsdt_shop:order\n"


def test_a_return_probe_in_go_is_refused(tmp_path):
    (tmp_path / "main.go").write_text("package main\n\nfunc main() {}\n")
    run(tool("go"), "build", "-o", "program", "main.go", cwd=tmp_path)
    result = perfly("stat", "-e", f"uretprobe:{tmp_path}/program:main.main", "true", check=False)
    assert result.returncode == 2 and "crash a Go program" in result.stderr


def test_a_parameter_that_params_leaves_out_is_told(built, tmp_path):
    program = built("gcc -O2")
    told = perfly("record", "-N", "-o", tmp_path / "perf.data", "-e", f"uprobe:{program}:scale $params", program).stderr
    assert re.search("left out: in scale, 'factor' .*floating", told)


def test_a_script_on_the_path_is_not_taken_for_the_program(built, tmp_path, monkeypatch):
    program = built("gcc -O2")
    for folder, mode in ("shims", 0o755), ("notes", 0o644):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "shop").write_text(f'#!/bin/sh\nexec {program} "$@"\n')
        (tmp_path / folder / "shop").chmod(mode)
    monkeypatch.setenv("PATH", f"{tmp_path}/notes:{program.parent}")
    assert fields(tmp_path, ["uprobe:shop:handle count"], program) == [{"count": 3}]
    monkeypatch.setenv("PATH", f"{tmp_path}/shims:{program.parent}")
    refused = perfly("stat", "-e", "uprobe:shop:handle", program, check=False)
    assert refused.returncode == 2 and "shims/shop: is a script" in refused.stderr and str(program) in refused.stderr
