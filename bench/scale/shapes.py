"""Each command on recordings that are large in one way, built by tests/support/large.py, and on a tenth of each."""

import json
import os
import pathlib
import subprocess
import sys

from bench.scale.commands import COMMANDS, measure_growth, selected
from bench.setting import INPUTS, ROOT

FOLDER = INPUTS.with_name(f"{INPUTS.name}-shapes")
SHAPES = {"cpus": 256, "processes": 100_000, "mappings": 500_000, "mebibytes": 4400}
# One of each kind of analysis. These recordings have the events of all.
COMMAND_NAMES = ["report --stdio", "script", "flamegraph", "export --format firefox", "sched latency", "trace"]
# What is quadratic grows a hundredfold; searching trees and outgrowing the caches add a little to tenfold.
MOST_TIME_GROWTH = 20


def call_builder(*words: object) -> str:
    command = [sys.executable, "-m", "support.large", *map(str, words)]
    return subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT / "tests")}, text=True)


def make(shape: str, size: int) -> tuple[pathlib.Path, int]:
    """The recording and its number of steps."""
    path = FOLDER / f"{size}-{shape}.data"
    steps = path.with_suffix(".steps")
    if not steps.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        steps.write_text(call_builder("write", shape, size, path))
    return path, int(steps.read_text())


def run(patterns: list[str]) -> list[str]:
    failures = []
    by_name = {command.name: command for command in COMMANDS}
    commands = selected([by_name[name] for name in COMMAND_NAMES], patterns)
    cells: dict[str, list[str]] = {command.name: [] for command in commands}
    for shape, size in SHAPES.items():
        (small, _), (large, steps) = make(shape, round(size / 10)), make(shape, size)
        counted = json.loads(call_builder("count", large)) if not patterns else {}
        failures += [
            f"{name} counts {count} of {steps} in {large}" for name, count in counted.items() if count != steps
        ]
        for command in commands:
            tenth, whole = measure_growth(command, small, large)
            growth = whole.cpu_seconds / tenth.cpu_seconds
            cells[command.name].append(f"{whole.cpu_seconds:.2f} s, {growth:.0f}×, {whole.peak_megabytes:.0f} MB")
            if growth > MOST_TIME_GROWTH:
                failures.append(f"{command.name} on {large.name}: time grew {growth:.0f}-fold")
    print("CPU time, its growth from a tenth of the size, and peak memory:\n")
    print(f"| Command | {' | '.join(f'{size:,} {shape}' for shape, size in SHAPES.items())} |")
    print("|---" * (1 + len(SHAPES)) + "|")
    for name, row in cells.items():
        print(f"| `{name}` | {' | '.join(row)} |")
    return failures
