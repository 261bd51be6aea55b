"""Pictures and exports of frame-pointer stacks. Running this module measures the viewer's page in Chromium."""

import subprocess

from bench.setting import CONDA, INPUTS, PERFLY, ROOT, Row, make_inputs, reference_perf


def rows() -> list[Row]:
    def row(command: str, output: str, reach: float, peer: list[str] | None = None) -> Row:
        words = [*command.split(), "-i", "cpu.data"]
        script = [reference_perf(), "script", "-i", "cpu.data"]
        name = "samply import" if peer else "perf 6.12 script alone"
        return Row(" ".join(words), [PERFLY, *words, "-o", output], name, peer or script, reach)

    samply = [str(CONDA / "bin" / "samply"), "import", "-s", "--unstable-presymbolicate"]
    return [
        row("flamegraph", "flamegraph.svg", 20),
        row("export --format folded", "-", 20),
        row("export --format firefox", "firefox.json", 4, [*samply, "-o", "samply.json", "cpu.data"]),
        # The aim is 300,000 samples a second, which for a million is 2.6 times the speed of perf script.
        row("export --format sqlite", "cpu.db", 2.6),
    ]


def measure_page() -> None:
    make_inputs()
    page = INPUTS / "cpu.html"
    subprocess.check_call([PERFLY, "view", "--no-open", "-i", INPUTS / "cpu.data", "-o", page])
    subprocess.check_call([ROOT / "web" / "install"])
    print(f"{page.stat().st_size / 1e6:.1f} MB; milliseconds:", flush=True)
    subprocess.check_call(["node", ROOT / "web" / "test" / "measure.js", page])


if __name__ == "__main__":
    measure_page()
