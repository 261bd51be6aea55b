"""The reading commands, and how one is measured."""

import dataclasses
import pathlib
import statistics

from bench.measure import Measurement, measure_once
from bench.setting import PERFLY

TRIES = 3


@dataclasses.dataclass(frozen=True)
class Command:
    text: str
    recording: str  # of the benchmark's
    streams: bool = False  # it keeps nothing for each sample or stack

    @property
    def name(self) -> str:
        return self.text.split(" -o ")[0]

    def words(self, recording: pathlib.Path) -> list[str]:
        return [PERFLY, *self.text.split(), "-i", str(recording)]


COMMANDS = [
    Command("report --stdio --no-children -g none", "cpu"),
    Command("report --stdio", "cpu"),
    Command("annotate --stdio --percent-limit 4", "cpu"),
    Command("script --no-inline", "cpu", streams=True),
    Command("flamegraph -o /dev/null", "cpu"),
    Command("export --format folded", "cpu"),
    Command("export --format firefox", "cpu"),
    Command("report --stdio", "dwarf"),
    Command("script", "dwarf", streams=True),
    Command("script", "sched", streams=True),
    Command("sched latency", "sched", streams=True),
    Command("sched timehist", "sched", streams=True),
    Command("sched summary", "sched", streams=True),
    Command("sched why", "sched", streams=True),
    Command("export --format perfetto", "sched", streams=True),
    Command("trace", "syscalls", streams=True),
    Command("trace -s", "syscalls", streams=True),
]


def selected(commands: list[Command], patterns: list[str]) -> list[Command]:
    return [command for command in commands if not patterns or any(word in command.name for word in patterns)]


def read_into_cache(recording: pathlib.Path) -> None:
    buffer = bytearray(1 << 20)
    with open(recording, "rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def quickest_run(command: Command, recording: pathlib.Path, in_a_row: int) -> Measurement:
    """By CPU time, which a busy machine only ever adds to. Each try is the mean of so many runs in a row."""
    read_into_cache(recording)
    tries = []
    for _ in range(TRIES):
        runs = [measure_once(command.words(recording), recording.parent) for _ in range(in_a_row)]
        tries.append(dataclasses.replace(runs[0], cpu_seconds=statistics.mean(run.cpu_seconds for run in runs)))
    return min(tries, key=lambda run: run.cpu_seconds)


def measure_growth(command: Command, tenth: pathlib.Path, whole: pathlib.Path) -> tuple[Measurement, Measurement]:
    """Ten short runs stand against a long one, since a single short run may fall between two disturbances.

    The tries on one recording follow each other. A virtual machine hands memory that stays free back to its host, and a
    large run would otherwise pay to get it again where a small one does not.
    """
    return quickest_run(command, tenth, 10), quickest_run(command, whole, 1)
