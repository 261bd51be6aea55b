"""The reading commands, and how one is measured."""

import dataclasses
import pathlib
import statistics
import time

from bench.measure import Measurement, measure_once
from bench.setting import PERFLY

FEWEST_ROUNDS = 3
ENOUGH_SECONDS = 6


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


def measure_growth(command: Command, tenth: pathlib.Path, whole: pathlib.Path) -> tuple[Measurement, Measurement]:
    """The round whose growth in CPU time is the median.

    A shared machine's speed changes from second to second. So a round is ten short runs, which take about as long as
    the long one, and then that.
    """
    for recording in (tenth, whole):
        read_into_cache(recording)
    rounds: list[tuple[Measurement, Measurement]] = []
    end = time.monotonic() + ENOUGH_SECONDS
    while len(rounds) < FEWEST_ROUNDS or time.monotonic() < end:
        runs = [measure_once(command.words(tenth), tenth.parent) for _ in range(10)]
        short = dataclasses.replace(runs[0], cpu_seconds=statistics.mean(run.cpu_seconds for run in runs))
        rounds.append((short, measure_once(command.words(whole), whole.parent)))
    return sorted(rounds, key=lambda pair: pair[1].cpu_seconds / pair[0].cpu_seconds)[len(rounds) // 2]
