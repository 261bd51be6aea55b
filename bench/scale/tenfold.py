"""Each command on a long recording and on its first tenth. Two recordings would differ in more than their length."""

import functools
import mmap
import pathlib
import struct
import subprocess

from bench.scale.commands import COMMANDS, measure_growth, selected
from bench.setting import INPUTS, SHARED, count_samples

LONG_INPUTS = INPUTS.with_name(f"{INPUTS.name}-10")
FINISHED_ROUND = 68
MOST_TIME_GROWTH = 11
MOST_STREAM_MEMORY_GROWTH = 1.5


@functools.cache
def length_of(recording: pathlib.Path) -> int:
    return count_samples([str(recording)])


def first_tenth(recording: pathlib.Path) -> pathlib.Path:
    """A copy whose records end with the first round after a tenth of them."""
    copy = recording.with_name(f"tenth-{recording.name}")
    if copy.exists():
        return copy
    with recording.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as whole:
        start, size = struct.unpack_from("QQ", whole, 40)
        end, kind = start, 0
        while end < start + size // 10 or kind != FINISHED_ROUND:
            kind, _, length = struct.unpack_from("IHH", whole, end)
            end += length
        kept, features = bytearray(whole[:end]), bytearray(whole[start + size :])
    struct.pack_into("Q", kept, 48, end - start)
    for at in range(0, 16 * int.from_bytes(kept[72:104], "little").bit_count(), 16):
        struct.pack_into("Q", features, at, struct.unpack_from("Q", features, at)[0] - (start + size - end))
    copy.write_bytes(kept + features)
    return copy


def run(patterns: list[str]) -> list[str]:
    if not all((LONG_INPUTS / f"{command.recording}.data").exists() for command in COMMANDS):
        subprocess.check_call([SHARED / "bench" / "make-recordings", LONG_INPUTS, "10"])
    failures = []
    print("| Command | Input | Work | CPU time | For ten times the work | Peak memory |\n|---|---|---|---|---|---|")
    for command in selected(COMMANDS, patterns):
        whole = LONG_INPUTS / f"{command.recording}.data"
        paths = [first_tenth(whole), whole]
        # A round does not end at exactly a tenth.
        length = length_of(paths[1]) / length_of(paths[0])
        short, long = measure_growth(command, *paths)
        growth = long.cpu_seconds / short.cpu_seconds * 10 / length
        memory = f"{short.peak_megabytes:.0f} → {long.peak_megabytes:.0f} MB{', streams' if command.streams else ''}"
        times = f"{short.cpu_seconds:.2f} → {long.cpu_seconds:.2f} s"
        print(f"| `{command.name}` | {whole.name} | {length:.1f}× | {times} | {growth:.1f}× | {memory} |", flush=True)
        if growth > MOST_TIME_GROWTH:
            failures.append(f"{command.name} on {whole.name}: time grew {growth:.1f}-fold")
        if command.streams and long.peak_megabytes > MOST_STREAM_MEMORY_GROWTH * short.peak_megabytes:
            failures.append(f"{command.name} on {whole.name}: memory went from {memory}")
    return failures
