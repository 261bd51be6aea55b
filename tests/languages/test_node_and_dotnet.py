"""Runtimes that name their code because perfly launches them with a variable."""

import json
import os
import pathlib
import shutil

import pytest
from support.capture import NOBODY
from support.environment import CONDA_FILES, PERFLY, perfly, require, run, tool
from support.live_stacks import PROGRAMS, frames_in, line_with, path_of, recording, wait_for_paths, whole_paths
from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("perf_events")

CALLBACK = f"(anonymous:{line_with('shop.js', 'forEach')})"
TO_PRICE = f"{CALLBACK};get total;price"
OPTIONS = "--perf-basic-prof --interpreted-frames-native-stack"


def files_of(recorder):
    pid = recorder.greeting.split()[0]
    return [*pathlib.Path("/tmp").glob(f"perf*-{pid}.map"), *pathlib.Path().rglob(f"*-{pid}[.-]*")]


@pytest.mark.parametrize("tiers", [[], ["--no-opt", "--no-sparkplug"]], ids=["compiled", "interpreted"])
def test_javascript_has_names_files_and_lines_and_leaves_no_file(tmp_path, tiers):
    script = tmp_path / "my app" / "shop.js"
    script.parent.mkdir()
    shutil.copy(PROGRAMS / "shop.js", script)
    command = ["sh", "-c", 'cd "my app" && "$@"', "sh", tool("node"), "--no-turbo-inlining", *tiers, "shop.js"]
    with recording("--", *command, env={**os.environ, "NODE_OPTIONS": "--no-deprecation"}) as recorder:
        wait_for_paths("javascript", TO_PRICE)
    assert recorder.greeting.split(" ", 1)[1] == f"--no-deprecation {OPTIONS}"
    assert f"NODE_OPTIONS='{OPTIONS}'" in recorder.notes and "DOTNET" not in recorder.notes
    assert files_of(recorder) == []

    places = {(each["symbol"], each["file"], each["line"]) for _, frames in frames_in("javascript") for each in frames}
    assert [place for place in places if place[0] == "price"] == [
        ("price", str(script), line_with("shop.js", "function price"))
    ]
    assert not any("BytecodeHandler" in path for path in whole_paths("javascript") if TO_PRICE in path)


def test_a_module_under_npm_is_named_by_its_path(tmp_path):
    script = pathlib.Path(shutil.copy(PROGRAMS / "shop.js", tmp_path / "läden 1.mjs"))
    (tmp_path / "package.json").write_text(json.dumps({"scripts": {"shop": f"node --no-opt '{script.name}'"}}))
    offline = {**os.environ, "npm_config_update_notifier": "false", "npm_config_cache": str(tmp_path / ".npm")}
    with recording("--", tool("npm"), "run", "--silent", "--offline", "shop", env=offline):
        wait_for_paths("javascript", TO_PRICE)
    files = {each["file"] for _, frames in frames_in("javascript") for each in frames if each["symbol"] == "price"}
    assert files == {str(script)}
    assert list(tmp_path.glob("isolate-*")) == []


def test_the_environment_can_be_left_alone():
    with recording("--no-runtime-setup", "--", tool("node"), PROGRAMS / "shop.js") as recorder:
        assert recorder.greeting.endswith(" undefined")
        wait_until(lambda: "[JIT]" in perfly("report", "--stdio", "-g", "none", "-s", "dso", check=False).stdout)
    assert "NODE_OPTIONS" not in recorder.notes and f"`node {OPTIONS}" in recorder.notes


@pytest.mark.parametrize(
    "script",
    ["setpriv --reuid {nobody} {node}", "cd closed && {node}", "(cd 'closed'; {node})", "env --chdir=closed {node}"],
)
def test_node_is_not_made_to_log_to_its_output(root, script):
    """It does so if it may not write to its folder."""
    pathlib.Path("closed").mkdir(0o555)
    bound_by_modes = [tool("setpriv"), "--bounding-set", "-dac_override"]
    command = ["sh", "-c", script.format(nobody=NOBODY, node=f"{tool('node')} -p 6*7")]
    assert run(*bound_by_modes, PERFLY, "record", "-N", "-g", "-e", "cpu-clock:u", "--", *command).stdout == "42\n"


def test_no_variable_is_told_of_unless_its_runtime_turns_up():
    assert "--no-runtime-setup" not in perfly("record", "-g", "--", "true").stderr


def test_a_map_that_the_user_asked_for_stays_and_has_the_language():
    def languages():
        return perfly("script", "-G", "-F", "language", check=False).stdout

    with recording("--", tool("node"), "--perf-basic-prof", PROGRAMS / "shop.js") as recorder:
        wait_until(lambda: "language=javascript" in languages())
    kept = pathlib.Path(f"/tmp/perf-{recorder.greeting.split()[0]}.map")
    assert "price" in kept.read_text()
    kept.unlink()


def test_dotnet_methods_are_named_and_leave_no_file(tmp_path):
    home = CONDA_FILES / "lib" / "dotnet"
    require((home / "dotnet").exists(), "conda-forge's dotnet-sdk")
    [compiler], [library] = home.glob("sdk/*/Roslyn/bincore/csc.dll"), home.glob("shared/Microsoft.NETCore.App/*")
    quiet = {**os.environ, "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    references = [f"-r:{library}/System.{name}.dll" for name in ("Private.CoreLib", "Runtime", "Console")]
    run(home / "dotnet", compiler, "-o+", *references, "-out:Shop.dll", PROGRAMS / "Shop.cs", env=quiet)
    framework = {"name": "Microsoft.NETCore.App", "version": library.name}
    (tmp_path / "Shop.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))

    wanted = "Shop.Cart.Main;Shop.Cart.Serve;Shop.Cart.Price"
    with recording("--", home / "dotnet", "Shop.dll", env=quiet) as recorder:
        wait_until(lambda: sum(path_of(frames).endswith(wanted) for _, frames in frames_in("dotnet")) >= 50)
    assert not any("Shop.Cart.Main;Shop.Cart.Price" in path_of(frames) for _, frames in frames_in("dotnet"))
    assert "DOTNET_PerfMapEnabled=3" in recorder.notes and "NODE_OPTIONS" not in recorder.notes
    assert files_of(recorder) == []
