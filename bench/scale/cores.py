"""What more cores would give, worked out from perfly's profile of itself with that many threads.

Each sample belongs to a lane. What is `alone` has no work beside it. The other serial lanes each take one thread at a
time, but run beside each other and beside the `parallel` work, so that

    time on N cores ≥ alone + max(the longest serial lane, all but alone ÷ N)
"""

import collections
import re
import subprocess
import tempfile

from bench.scale.commands import COMMANDS, Command, read_into_cache, selected
from bench.setting import INPUTS, PERFLY

CORES = (16, 64)
RUNS = 3
# The first that matches a stack. What none does is alone.
LANES = {
    "symbols": r"symbols::Object::image|Preloader::load_beside",
    "sequencer": r"session::Sequencer::",
    "ordered": r"run_stages|::advance\b",
    "writing": r"(run_on_threads|call_task).*(Pipeline::write_what_is_ready|Summarizer::add|write_all)",
    # These start from threads, but are too few tasks to keep many busy.
    "alone": r"depth_first_ranks|set_weights|SharedTree::grow|join_two|RowBuilder::find_stacks(?!.*parallel_for)",
    "parallel": r"run_on_threads|call_task",
}
SERIAL_LANES = ("sequencer", "ordered", "writing", "symbols")


def seconds_by_lane(command: Command, jobs: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        ours = [*command.words(INPUTS / f"{command.recording}.data"), "--jobs", str(jobs)]
        profile = f"{folder}/profile"
        record = ["record", "-q", "-e", "cpu-clock", "-c", "1000000", "--call-graph", "dwarf,16384", "-m", "2048"]
        subprocess.run(
            [PERFLY, *record, "-o", profile, "--", *ours],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=True,
        )
        export = [PERFLY, "export", "--format", "folded", "-i", profile]
        folded = subprocess.run(export, capture_output=True, text=True, errors="replace", check=True).stdout
    lanes: dict[str, float] = collections.defaultdict(float)
    for line in folded.splitlines():
        stack, nanoseconds = line.rsplit(" ", 1)
        matching = (lane for lane, pattern in LANES.items() if re.search(pattern, stack))
        lanes[next(matching, "alone")] += int(nanoseconds) / 1e9
    if not lanes["sequencer"]:
        raise RuntimeError("no sample is in the sequencer: perfly must have its symbols, under the names in LANES")
    return lanes


def quickest_lanes(command: Command, jobs: int) -> dict[str, float]:
    return min((seconds_by_lane(command, jobs) for _ in range(RUNS)), key=lambda lanes: sum(lanes.values()))


def least_seconds(lanes: dict[str, float], cores: int) -> float:
    beside = sum(lanes.values()) - lanes["alone"]
    return lanes["alone"] + max(beside / cores, *(lanes[lane] for lane in SERIAL_LANES))


def run(patterns: list[str]) -> list[str]:
    shown = ("alone", *SERIAL_LANES, "parallel")
    print("The lanes' shares on one thread; the speed-up that follows from them, and from a run on N threads:\n")
    headings = ["Command", "Input", *(lane.capitalize() for lane in shown), *(f"{count} cores" for count in CORES)]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for command in selected(COMMANDS, patterns):
        read_into_cache(INPUTS / f"{command.recording}.data")
        single = quickest_lanes(command, 1)
        total = sum(single.values())
        cells = [f"{100 * single[lane] / total:.0f}%" for lane in shown]
        for count in CORES:
            speed_ups = (total / least_seconds(lanes, count) for lanes in (single, quickest_lanes(command, count)))
            cells.append("{:.1f}×, {:.1f}×".format(*speed_ups))
        print(f"| `{command.name}` | {command.recording}.data | {' | '.join(cells)} |", flush=True)
    return []
