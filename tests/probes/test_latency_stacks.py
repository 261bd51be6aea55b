"""The stacks and arguments of `perfly latency`'s slowest calls, whether BPF or the kernel writes the samples."""

import json
import os
import pathlib
import subprocess

import pytest
from support.environment import perfly, run, tool

# With the runtime of exceptions, returns are probed at each `ret`; without it, by uretprobes.
BUILDS = {
    "optimised": ["-O2", "-fno-optimize-sibling-calls"],
    "plain": ["-O0"],
    "exceptions": ["-O2", "-fno-optimize-sibling-calls", "-Wl,--no-as-needed,-u,__gxx_personality_v0", "-lstdc++"],
}


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory, root, perf_events):
    path = tmp_path_factory.mktemp("nested") / "nested"
    run(tool("gcc"), "-g", pathlib.Path(__file__).with_name("nested.c"), *BUILDS[request.param], "-o", path)
    return path


def latency(*arguments):
    result = perfly("latency", "--json", *arguments)
    assert "without BPF" not in result.stderr
    return json.loads(result.stdout)


def own_frames(call):
    """Those of the program, which must reach its entry point."""
    names = [frame["symbol"] for frame in call["stack"] if frame["object"].endswith("/nested")]
    assert names[-2:] == ["main", "_start"]
    return names[:-2]


@pytest.mark.parametrize("options", [[], ["--where", "duration_ns > 0"]], ids=["slowest", "all"])
def test_the_slowest_calls_have_whole_stacks_and_true_arguments(program, options):
    result = latency(f"{program}:descend", f"{program}:rest", "--slowest", 30, *options, "--", program)
    assert {row["callee"].split(":")[-1]: row["returned"] for row in result["rows"]} == {"rest": 6001, "descend": 3}
    assert len(result["slowest"]) == 30
    for call in result["slowest"]:
        arguments = call["args"]
        if call["callee"].endswith("descend"):
            assert own_frames(call) == ["descend"] * (3 - arguments["levels"])
            assert [arguments[name] for name in ("a", "b", "last")] == [-1, 1 << 40, 20000]
            assert arguments["label"].startswith("0x")
            assert call["result"] == -arguments["levels"]
        else:
            assert own_frames(call) == ["rest", *(["descend"] * 3 if arguments["microseconds"] else ["often"])]


def test_a_call_that_hangs_has_its_stack(program, tmp_path):
    go, hanging = tmp_path / "go", tmp_path / "hanging"
    os.mkfifo(go)
    os.mkfifo(hanging)
    with subprocess.Popen([program, go, hanging]) as subject:
        try:
            meanwhile = ["sh", "-c", f": > {go}; cat {hanging}; sleep 0.05"]
            targets = [f"{program}:descend levels", f"{program}:rest"]
            result = latency(*targets, "--slowest", 32, "-p", subject.pid, "--", *meanwhile)
        finally:
            subject.kill()
    assert [(row["returned"], row["open"]) for row in result["rows"]] == [(3000, 1), (0, 3)]
    hung = [call for call in result["slowest"] if call["ending"] == "open"]
    assert [own_frames(call) for call in hung] == [*(["descend"] * n for n in (1, 2, 3)), ["rest", *["descend"] * 3]]
    assert all(call["duration_ns"] >= 50_000_000 for call in hung)


def test_a_string_is_fetched_and_has_a_stack_too(program):
    calls = latency(f"{program}:descend label:string", "--", program)["slowest"]
    assert [(call["args"]["label"], len(own_frames(call))) for call in calls] == [("down", n) for n in (1, 2, 3)]


def test_what_the_recorder_does_before_the_exec_is_not_counted(program):
    assert latency("libc:execve", "--", program)["rows"] == []


@pytest.mark.usefixtures("root", "perf_events")
def test_a_slow_call_has_the_interpreters_frames():
    script = "import zlib\ndef pack(): zlib.compress(bytes(9))\npack()"
    [call, *_] = latency("libz:deflateEnd", "--", tool("/usr/bin/python3"), "-c", script)["slowest"]
    assert [frame["symbol"] for frame in call["stack"] if frame["object"] == "[python]"] == ["pack", "<module>"]


COMES_AND_GOES = """#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
void nap(int place, float unused) { usleep(1000); }
static void* in_thread(void* unused) { nap(1, 2.5); return 0; }
int main(void) {
  pthread_t thread;
  nap(0, 2.5);
  pthread_create(&thread, 0, in_thread, 0);
  pthread_join(thread, 0);
  if (fork() == 0) nap(2, 2.5), _exit(0);
  wait(0);
  nap(3, 2.5);
}
"""


@pytest.mark.parametrize(
    ("options", "places"),
    [([], [0, 1, 2, 3]), (["-o", "kept.data"], [0, 1, 2, 3]), (["--no-inherit"], [0, 3])],
    ids=str,
)
def test_calls_have_stacks_in_new_threads_and_after_tasks_have_ended(
    root, perf_events, tmp_path, monkeypatch, options, places
):
    monkeypatch.chdir(tmp_path)
    run(tool("gcc"), "-g", "-xc", "-", "-o", "nested", input=COMES_AND_GOES)
    calls = sorted(
        latency("./nested:nap", *options, "--", "./nested")["slowest"], key=lambda call: call["args"]["place"]
    )
    assert [call["args"] for call in calls] == [{"place": place} for place in places]
    for call in calls:
        outer = ["in_thread"] if call["args"]["place"] == 1 else ["main", "_start"]
        assert [frame["symbol"] for frame in call["stack"] if frame["object"].endswith("/nested")] == ["nap", *outer]
