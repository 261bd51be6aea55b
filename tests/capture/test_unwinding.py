"""`--call-graph unwind`. A breakpoint samples stack_subject.c at known stacks, so every count is exact."""

import collections
import json
import pathlib
import platform
import re
import shutil
import struct

import pytest
from support.capture import read_attrs, running, samples, wait_until_recorded, writes_to_watched
from support.environment import PERFLY, perfly, require, run
from support.waiting import PATIENCE

SOURCE = pathlib.Path(__file__).with_name("stack_subject.c")
OWN_FUNCTIONS = set(re.findall(r"^FRAME .*? ([a-z]\w*)\(", SOURCE.read_text(), re.MULTILINE)) | {"main", "_start"}
CALLCHAIN, REGS_USER, STACK_USER = 1 << 5, 1 << 12, 1 << 13
UNWOUND = 65535

Stack = collections.namedtuple("Stack", "end functions")


@pytest.fixture
def program(stack_subject, perf_events):
    require(platform.machine() == "x86_64", "an x86-64 machine")
    shutil.copy(stack_subject.with_name("plugin.so"), ".")
    return stack_subject


def options_for(program, method="unwind"):
    return ["-N", "-e", writes_to_watched(program), "--call-graph", method]


@pytest.fixture(params=["bpf", "kernel's copy"])
def recorder(request, program, root):
    """The words that start a recording, in each of the two ways to copy a stack."""
    before = [] if request.param == "bpf" else [program, "without_bpf"]
    return [*before, PERFLY, "record", "-m", "8M", *options_for(program)]


def stacks(*options, reader=perfly, **more):
    """With only the program's own functions, since the C library's differ from system to system."""
    lines = reader("script", "--json", "-F", "ip,sym,stackend", "--no-inline", *options, **more).stdout.splitlines()
    return [
        Stack(sample["stackend"], [frame["symbol"] for frame in sample["stack"] if frame["symbol"] in OWN_FUNCTIONS])
        for sample in map(json.loads, lines)
    ]


def recursion(frames, *outer):
    return Stack("whole", ["touch", *["descend"] * frames, *outer])


def from_main(frames, *between):
    return recursion(frames, *between, "main", "_start")


def checkup():
    return json.loads(perfly("doctor", "--json", "-i", "perf.data").stdout)


def test_stacks_are_whole_without_frame_pointers(recorder, program):
    run(*recorder, program, "deep=140", "thread=3", "fork=4", "signal=5", "dlopen=6")
    assert stacks() == [
        from_main(140),
        recursion(3, "in_thread"),
        from_main(4),
        from_main(5, "in_handler"),
        from_main(6, "in_plugin"),
    ]
    assert checkup()["stacks"]["whole"] == 5
    [attr] = read_attrs(pathlib.Path("perf.data"))
    assert attr["sample_type"] & (CALLCHAIN | REGS_USER | STACK_USER) == CALLCHAIN
    assert attr["regs_user"] == attr["stack_user"] == 0


def test_perf_reads_the_same_stacks_from_a_file_a_compressed_one_and_a_pipe(recorder, program, each_perf):
    steps = [program, "deep=20", "thread=3", "fatal"]
    script = ["script", "-F", "ip,sym,symoff,dso", "--no-inline"]

    def own(text):
        return [line.split()[1] for line in text.splitlines() if str(program) in line]

    run(*recorder, *steps)
    expected = own(perfly(*script).stdout)
    assert len(expected) == 23 + 5 + 5
    assert own(each_perf(*script).stdout) == expected
    run(*recorder, "-z", *steps)
    assert own(each_perf(*script).stdout) == expected
    stream = run(*recorder, "-o", "-", *steps, text=False).stdout
    assert own(each_perf(*script, "-i", "-", input=stream, text=False).stdout.decode()) == expected
    assert [stack.end for stack in stacks("-i", "-", input=stream, text=False)] == ["whole"] * 3


def test_callers_are_return_addresses_as_in_a_chain_of_frame_pointers(subject):
    def innermost_two(method):
        perfly("record", *options_for(subject, method), subject, "touch=1")
        return perfly("script", "-F", "ip,sym,symoff", "--no-inline").stdout.split()[1:4:2]

    assert innermost_two("unwind") == innermost_two("fp")


def test_a_call_that_ends_its_function_is_counted_for_that_function(recorder, program):
    run(*recorder, program, "fatal")
    assert stacks() == [Stack("whole", ["touch", "never_returns", "ends_with_call", "main", "_start"])]


def test_bpf_copies_stacks_of_any_depth_and_with_holes(program, root):
    perfly("record", *options_for(program), program, "hole", "deep=4000", "thread=3000", "deep=9000")
    *whole, deepest = stacks()
    with_hole = Stack("whole", ["touch", "above_hole", "main", "_start"])
    assert whole == [with_hole, from_main(4000), recursion(3000, "in_thread")]
    assert deepest.end == "too_deep" and len(deepest.functions) > 8000
    assert "too_deep" in [finding["kind"] for finding in checkup()["findings"]]


def test_an_ordinary_user_gets_whole_stacks_and_is_told_of_those_beyond_the_copy(as_user, program):
    as_user("record", *options_for(program), program, "deep=3", "deep=400")
    shallow, deep = stacks(reader=as_user)
    assert shallow == from_main(3)
    assert deep.end == "copy_too_short" and set(deep.functions) == {"touch", "descend"}
    assert "Record as root" in as_user("doctor", "-i", "perf.data").stdout
    assert "[cut stack];" in as_user("export", "--format", "folded", "-o", "-").stdout


def test_beyond_the_copy_a_stack_goes_on_along_frame_pointers(program):
    run("gcc", "-O2", "-fno-omit-frame-pointer", "-no-pie", "-pthread", SOURCE, "-o", "framed")
    perfly("record", *options_for("framed", "unwind,1024"), "./framed", "deep=50", "deep=200")
    continued, cut = stacks()
    assert continued == Stack("continued", ["touch", *["descend"] * 50, "main"])
    assert cut.end == "kernel_limit"


SHORT_THREADS = """#include <pthread.h>
#include <time.h>
static void* work(void* nanoseconds) {
  for (struct timespec ran = {0}; ran.tv_nsec < (long)nanoseconds;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran);
  return 0;
}
int main(int count, char** words) {
  const int are_idle = count > 1;
  pthread_t thread;
  for (int left = 200; left--;) {
    pthread_create(&thread, 0, work, (void*)(are_idle ? 0L : 600000L));
    pthread_join(thread, 0);
  }
  if (are_idle) work((void*)700000000L);
}
"""


def test_threads_that_are_shorter_than_the_default_period_bring_a_warning_whose_remedy_works(root):
    run("gcc", "-xc", "-", "-o", "short", input=SHORT_THREADS)
    words = ["record", "-N", "-g", "-e", "cpu-clock"]
    assert re.search("is in no sample.* 201 threads .* -F 10000", perfly(*words, "./short").stderr)
    assert "no sample" not in perfly(*words, "./short", "idle").stderr
    perfly(*words, "-F", 10000, "./short")
    assert len({ids for [ids] in samples("pid,tid")}) >= 200


def test_a_recorder_that_is_behind_gives_up_depth_and_loses_no_sample(program, root):
    steps = ["stop", "times=500", "deep=200", "continue"]
    told = perfly("record", *options_for(program), "-m", "1M", program, *steps).stderr
    found = stacks()
    behind = [stack for stack in found if stack != from_main(200)]
    assert len(found) == 500 and 0 < len(behind) < 500
    assert {(stack.end, stack.functions[0]) for stack in behind} == {("fell_behind", "touch")}
    assert f"{len(behind)} stacks were cut short" in told and "lost" not in told
    assert checkup()["stacks"]["fell_behind"] == len(behind)


def test_lost_samples_are_told_in_the_name_of_a_recorded_event(program, root, each_perf):
    steps = ["stop", "times=2000", "deep=1", "continue", "ready", "wait", "times=1", "deep=2"]
    with running(PERFLY, "record", *options_for(program), "-m", "16", program, *steps) as process:
        wait_until_recorded(" touch+")
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    result = checkup()
    assert result["lost"] > 0 and result["samples"] + result["lost"] >= 2001
    assert len(samples("tid", reader=each_perf)) == result["samples"]


def test_a_killed_recording_keeps_its_stacks(recorder, program):
    with running(*recorder, "-z", program, "deep=7", "ready", "wait"):
        wait_until_recorded(" touch+")
    assert stacks() == [from_main(7)]


def test_a_running_process_and_what_it_loads_later_are_followed(recorder, program):
    with (
        running(program, "ready", "wait", "deep=2", "thread=3", "dlopen=4") as process,
        running(*recorder, "-p", process.pid, "--", program, "ready", "wait") as recording,
    ):
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
        recording.wait(PATIENCE)
    assert stacks() == [from_main(2), recursion(3, "in_thread"), from_main(4, "in_plugin")]


def test_a_binary_that_only_a_container_has_is_unwound(recorder, program, root):
    require(run("unshare", "-mpf", "true", check=False).returncode == 0, "namespaces")
    copy = f"exec 3< {program}; mount -t tmpfs tmp /tmp; cat <&3 > /tmp/app; chmod +x /tmp/app"
    with running(*recorder, "unshare", "-mpf", "sh", "-c", f"{copy}; /tmp/app deep=3 ready wait") as process:
        wait_until_recorded("(/tmp/app)")
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    assert [stack.end for stack in stacks()] == ["whole"]
    assert perfly("script", "-F", "ip,dso").stdout.count("(/tmp/app)") == 6


def test_many_short_processes_with_binaries_of_their_own_are_unwound(program):
    # More than the recorder keeps of those that have ended.
    for index in range(300):
        pathlib.Path(f"copy{index}").hardlink_to(shutil.copy(program, "copy") if index == 0 else "copy")
    loop = "for i in $(seq 0 299); do ./copy$i deep=2; done"
    perfly("record", *options_for(program, "unwind,4096"), "sh", "-c", loop)
    assert stacks() == [from_main(2)] * 300


def test_stacks_of_garbage_end_without_harm(recorder, program):
    run(*recorder, "-m", "16M", program, "times=100", "garbage")
    assert [stack.functions[0] for stack in stacks()] == ["on_stack"] * 100


def test_the_other_fields_of_a_sample_stay_as_they_are(recorder, program, each_perf):
    fields = ["--user-regs=sp,r12", "-Iip", "-R", "-d", "--data-page-size"]

    def recorded(*command):
        run("setarch", "-R", *command, *fields, "env", "-i", program, "deep=2")
        return each_perf("script", "-G", "-F", "ip,addr,uregs,iregs").stdout

    assert recorded(*recorder) == recorded(PERFLY, "record", *options_for(program, "fp")) != ""


def test_max_stack_still_limits_a_chain(program):
    event = writes_to_watched(program).replace(":w:u", ":w/max-stack=3/u")
    perfly("record", "-N", "-e", event, "--call-graph", "unwind", program, "deep=9")
    assert stacks() == [Stack("max_stack", ["touch", "descend", "descend"])]


def test_g_unwinds_sampled_events_and_leaves_those_of_every_hit_to_frame_pointers(program):
    events = ["cpu-clock:u", "faults/period=100/u", "faults/period=1/u", writes_to_watched(program)]
    perfly("record", "-N", "-g", "-m", "8M", "-e", ",".join(events), "true")
    attrs = read_attrs(pathlib.Path("perf.data"))
    assert [attr["max_stack"] == UNWOUND for attr in attrs] == [True, True, False, False]
    assert all(attr["sample_type"] & (CALLCHAIN | STACK_USER) == CALLCHAIN for attr in attrs)


def test_small_buffers_lower_the_default_rate_and_not_a_chosen_one(program):
    def rate(*options):
        told = run(program, "without_bpf", PERFLY, "record", "-N", "-g", "-e", "cpu-clock:u", *options, "true").stderr
        return read_attrs(pathlib.Path("perf.data"))[0]["period"], "sampling at" in told

    assert rate("-m", "4M") == (1000, False)
    assert rate("-m", "1M") == (250, True)
    assert rate("-m", "1M", "-F", "1000") == (1000, False)


def test_many_tracepoints_do_not_shrink_the_copy(program, root):
    events = ["-e", "syscalls:sys_enter_*stat*,syscalls:sys_enter_write"]
    perfly("record", "-N", "-m", "8M", *events, "--call-graph", "unwind", program, "ready")
    assert {stack.end for stack in stacks()} == {"whole"}


def test_the_marks_count_only_in_events_that_perfly_unwound(program):
    perfly("record", *options_for(program), program, "deep=1")
    path = pathlib.Path("perf.data")
    data = bytearray(path.read_bytes())
    max_stack_in_attr = 108
    struct.pack_into("H", data, struct.unpack_from("Q", data, 24)[0] + max_stack_in_attr, 127)
    path.write_bytes(data)
    assert stacks() == [from_main(1)._replace(end="not_unwound")]


def test_a_flame_graph_of_a_command_has_whole_stacks(program):
    every_other_write = writes_to_watched(program).replace(":w:u", ":w/period=2/u")
    perfly("flamegraph", "-e", every_other_write, "--", program, "times=9", "deep=2")
    titles = re.findall(r"<title>(\w+)", pathlib.Path("flamegraph.svg").read_text())
    assert [title for title in titles if title in OWN_FUNCTIONS] == from_main(2).functions[::-1]


def test_top_shows_unwound_callers(program):
    table = perfly("top", "--stdio", "-d", "600", *options_for(program)[1:], program, "times=5", "dlopen=1").stdout
    assert re.search(r"100\.00% +0\.00% .* in_plugin\n", table)


@pytest.mark.parametrize("method", ["unwind", "dwarf"])
def test_jit_code_is_crossed_by_its_unwinding_record(program, method):
    run("gcc", "-O1", "-w", SOURCE.with_name("jit_without_frames.c"), "-o", "jit")
    perfly("record", "-N", "-m", "8M", "-e", "page-faults:u", "-c", 1, "--call-graph", method, "./jit")
    folded = perfly("export", "--format", "folded").stdout
    assert re.findall(r"^jit;_start;.*;(main;.*leaf \d+)$", folded, re.MULTILINE) == ["main;made_up;leaf 3"]
