"""The browser's first screen, `annotate`, and the CPU time of `top`."""

import os
import pathlib
import pty
import select
import signal
import subprocess
import termios
import time

from bench.measure import Measurement, measure
from bench.setting import PERFLY, Row, reference_perf

HOTTEST_FUNCTION = ["report", "-i", "cpu.data", "--stdio", "-q", "--no-children", "-g", "none", "-F", "overhead,sym"]
TOP_SECONDS = 10


def on_terminal(command: list[str], folder: pathlib.Path, until: bytes | None) -> Measurement:
    """Runs until a text appears, or else for TOP_SECONDS."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    environment = {**os.environ, "TERM": "xterm", "PERF_PAGER": "cat"}
    start = time.perf_counter()
    process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, cwd=folder, env=environment)
    shown = b""
    while until not in shown if until else time.perf_counter() < start + TOP_SECONDS:
        if select.select([screen], [], [], 0.2)[0]:
            shown += os.read(screen, 1 << 16)
        elif process.poll() is not None:
            raise RuntimeError(f"{command} ended early: {shown[-500:]!r}")
    seconds = time.perf_counter() - start
    if b"%" not in shown:
        raise RuntimeError(f"{command} showed no rows: {shown[-500:]!r}")
    os.kill(process.pid, signal.SIGKILL)
    usage = os.wait4(process.pid, 0)[2]
    os.close(screen)
    os.close(terminal)
    return Measurement(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def until_first_row(command: list[str], folder: pathlib.Path) -> Measurement:
    return sorted((on_terminal(command, folder, b"[.] ") for _ in range(5)), key=lambda run: run.seconds)[2]


def beside_busy_process(command: list[str], folder: pathlib.Path) -> Measurement:
    with subprocess.Popen(["sha256sum", "/dev/zero"]) as busy:
        try:
            return on_terminal([*command, "-p", str(busy.pid)], folder, None)
        finally:
            busy.kill()


def on_hottest_function(command: list[str], folder: pathlib.Path) -> Measurement:
    first_row = subprocess.check_output([PERFLY, *HOTTEST_FUNCTION], cwd=folder, text=True).strip().splitlines()[0]
    return measure([*command, first_row.split("] ", 1)[1].strip()], folder)


def rows() -> list[Row]:
    report = [PERFLY, "report", "-i", "cpu.data"]
    annotate = ["annotate", "--stdio", "-i", "cpu.data"]
    top = ["top", "--stdio", "-e", "cpu-clock", "-F", "4000"]
    perf = reference_perf()
    return [
        Row("report: first screen", report, "report --stdio", [*report, "--stdio"], 1, measure=until_first_row),
        Row(" ".join(annotate), [PERFLY, *annotate], "perf 6.12", [perf, *annotate], 5, measure=on_hottest_function),
        Row(" ".join(top), [PERFLY, *top], "perf 6.12", [perf, *top], 2, compare_cpu=True, measure=beside_busy_process),
    ]
