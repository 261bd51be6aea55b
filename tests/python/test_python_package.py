import re
import shutil
import sys
import zipfile

import pytest
from support.environment import BUILD, CONDA, ROOT, require, run

EXAMPLES = ROOT / "examples"


@pytest.fixture
def recordings(shared):
    return shared / "recordings" / "x86_64"


def test_the_example_that_counts_switches(python, recordings):
    count, comm, *_, next_pid = (
        python(EXAMPLES / "count_switches.py", recordings / "sched.data").stdout.split("\n")[0].split()
    )
    printed = re.findall(
        f"prev_comm={re.escape(comm)} .* next_pid={next_pid} ", (recordings / "sched.script.txt").read_text()
    )
    assert 0 < int(count) <= len(printed)


def test_the_example_that_folds_stacks(python, perfly, recordings):
    lines = python(EXAMPLES / "folded_stacks.py", recordings / "cpu.data").stdout.splitlines()
    total = sum(sample.period for sample in perfly.open(recordings / "cpu.data").samples())
    assert sum(int(line.split()[-1]) for line in lines) == total > 0


def test_the_example_in_sql(data_python, recordings):
    assert re.match(
        r" +\d+ sched:sched_wak\w+ \S+ -> \S+\n",
        data_python(EXAMPLES / "wakeups_in_sql.py", recordings / "sched.data").stdout,
    )


def test_the_live_example(python, perf_events):
    result = python(EXAMPLES / "live_page_faults.py", "sh", "-c", "exit 5", check=False)
    assert (result.returncode, "libc.so" in result.stdout) == (5, True)


def test_the_stub_declares_what_the_engine_has(perfly):
    stub = (ROOT / "python" / "perfly" / "_engine.pyi").read_text()
    functions = {name for name, value in vars(perfly._engine).items() if callable(value) and name.islower()}
    assert set(re.findall(r"^def (\w+)", stub, re.MULTILINE)) == functions
    for kind in (perfly.Sample, perfly.SampleIterator, perfly.Frame):
        body = re.search(rf"^class {kind.__name__}\b.*\n((?: .*\n|\n)+)", stub, re.MULTILINE)[1]
        members = {name for name in vars(kind) if not name.startswith(("_", "n_"))}
        assert set(re.findall(r"def ([a-z]\w*)", body)) == members


def test_the_wheel_holds_the_package_and_the_command(perfly, recordings, tmp_path):
    backends = list(CONDA.glob("lib/python3.*/site-packages/scikit_build_core"))
    require(backends, "scikit-build-core from conda-forge")
    (tmp_path / "backend").mkdir()
    for name in ("scikit_build_core*", "pathspec*", "packaging*"):
        for path in backends[0].parent.glob(name):
            (tmp_path / "backend" / path.name).symlink_to(path)
    # As deep as build/, grouped as it is and with its compiler, so that ccache has every object.
    folder = ROOT / ".wheel-build"
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
    unity, compiler = cache["CMAKE_UNITY_BUILD"], cache["CMAKE_CXX_COMPILER"]
    settings = [f"--config-settings=build-dir={folder}", f"--config-settings=cmake.define.CMAKE_UNITY_BUILD={unity}"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    try:
        build = [*pip, "wheel", "--no-index", "--no-build-isolation", *settings, "-w", tmp_path, ROOT]
        run("env", f"CXX={compiler}", f"PYTHONPATH={tmp_path / 'backend'}", *build, timeout=1200)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    (wheel,) = tmp_path.glob(f"perfly-{perfly.__version__}-cp311-abi3-*.whl")
    assert {"perfly/py.typed", "perfly/_engine.pyi", "perfly/perf/__init__.py"} <= set(
        zipfile.ZipFile(wheel).namelist()
    )

    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv / "bin" / "python", "install", "--no-index", wheel)
    assert perfly.__version__ in run(venv / "bin" / "perfly", "--version").stdout
    assert (
        " -> " in run(venv / "bin" / "python", "-I", EXAMPLES / "count_switches.py", recordings / "sched.data").stdout
    )
