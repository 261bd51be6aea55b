"""The rarer options and keys of `report`, against perf where it has them."""

import collections
import re

import pytest
from support import builder
from support.answers import ask_once
from support.branch_scenario import write_branch_recording
from support.environment import DATA, PERFLY, perfly, run
from support.report import counts, report_json

DEMO = ["-f", "-i", DATA / "demo" / "perf.data", "--symfs", DATA / "demo"]
FLAT = "--no-children -g none "


def words_of_lines(text):
    """Rows and branches of equal share may come in any order. perf adds a column for IPC that it leaves empty."""
    text = re.sub(r" +(IPC +\[IPC Coverage\]|- {6}- *)$", "", text, flags=re.MULTILINE)
    text = re.sub(r".*(tips.txt|-1 \|swapper).*", "", text)  # it lists the idle task among those of any recording
    text = text.replace(" r-xs ", " r-xp ")  # and calls private mappings shared
    lines = (line.replace("|", " ").split() for line in text.splitlines())
    return collections.Counter(" ".join(line) for line in lines if set("".join(line)) - set("#."))


@pytest.fixture
def same(reference_perf, tmp_path):
    def output(*words):
        words, home = ["report", "--stdio", "--no-inline", *words], {"HOME": str(tmp_path)}
        ours = perfly(*words, env=home).stdout
        assert words_of_lines(ours) == words_of_lines(ask_once(reference_perf, *words, env=home).stdout)
        return ours

    return output


@pytest.mark.parametrize(
    "options",
    [
        "-U -g none",
        "-U --no-children",
        FLAT + "lea",
        "-g none --symbol-filter _sys",
        FLAT + "-p ^outer|^do_sys",
        FLAT + "-p outer -x",
        FLAT + "-s parent",
        "--no-children --ignore-callees ^outer|^do_syscall",
        FLAT + "--show-cpu-utilization -n",
        "-g none --show-cpu-utilization -s comm",
        FLAT + "-s overhead_sys,comm",
        FLAT + "-s sym,symbol_size",
        FLAT + "-s dso_size,socket,cgroup_id -d subject",
        FLAT + "-s symoff",
        FLAT + "-s time --ns",
        "--tasks",
        "--mmaps",
    ],
)
def test_a_recording_with_stacks(shared, same, subject_symbols, options):
    path = shared / "recordings" / "x86_64" / "cpu.data"
    assert re.search(r"\d%|subject", same("-i", path, *subject_symbols("x86_64"), *options.split()))


@pytest.mark.parametrize("key", ["srcline", "address"])
def test_graphs_by_line_and_by_address(same, tmp_path, key):
    path = write_branch_recording(tmp_path / "perf.data", stacks=True)
    text = same("-i", path, "--no-branch-stack", "--no-children", "-g", key)
    assert re.search(r"count_by_division primes.c:32", text)


def test_a_graph_by_address_splits_what_one_by_line_joins(shared, subject_symbols):
    path = shared / "recordings" / "x86_64" / "cpu.data"
    options = [*subject_symbols("x86_64"), "--no-children", "--no-inline", "-s", "dso", "-d", "[kernel.kallsyms]"]

    def branches(key):
        [row] = report_json(path, *options, "-g", f"{key},0")["events"][0]["rows"]
        assert sum(node["samples"] for node in row["callers"]) == row["samples"]
        return [(node["symbol"], node.get("file_offset")) for node in row["callers"]]

    by_line, by_address = branches("srcline"), branches("address")
    assert len(set(by_line)) == len(by_line) < len(by_address) == len(set(by_address))
    assert {name for name, _ in by_line} == {name for name, _ in by_address}


INLINED_TWICE = """#include <sys/mman.h>
static volatile char* page;
static inline __attribute__((always_inline)) void touch(int pages) { while (pages--) *(page += 4096) = 1; }
void few(void) { touch(10); }
void many(void) { touch(15); }
int main(void) {
  page = mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int turn = 0; turn < 2; ++turn) {
    if (turn == 1) many();
    if (turn == 0) many();
  }
  few();
}
"""


@pytest.fixture
def inlined_twice(perf_events, tmp_path):
    (tmp_path / "a.c").write_text(INLINED_TWICE)
    run("gcc", "-g", "a.c", cwd=tmp_path)
    perfly("record", "-N", "-e", "page-faults:u", "-c", 1, "--call-graph", "fp", "./a.out", cwd=tmp_path)
    return tmp_path / "perf.data"


def test_inlined_code_counts_for_the_start_of_each_function_that_holds_it(inlined_twice):
    symbols = run("nm", "--defined-only", inlined_twice.with_name("a.out")).stdout.splitlines()
    starts = {name: hex(int(address, 16)) for address, _, name in map(str.split, symbols)}
    found = counts(inlined_twice, "symbol_start", "-d", "a.out", measure="children_samples")
    assert (found[starts["few"]], found[starts["many"]]) == (10, 30)


@pytest.mark.parametrize("inline", ["--inline", "--no-inline"])
def test_callers_of_equal_weight_are_at_the_lines_of_their_calls_and_in_that_order(inlined_twice, inline):
    rows = report_json(inlined_twice, "-s", "sym", inline, "-g", "caller,0,srcline")["events"][0]["rows"]
    [main] = [row for row in rows if row["symbol"] == "main"]
    assert [node["line"] for node in main["callees"] if node["samples"] == 15] == [9, 10]


def test_callees_are_ignored_with_children_too():
    rows = report_json(DEMO[2], *DEMO[3:], "-f", "-s", "sym", "--ignore-callees", "fermat$")["events"][0]["rows"]
    whole = counts(DEMO[2], "sym", *DEMO[3:], "-f", measure="children_samples")
    found = {row["symbol"]: (row["samples"], row["children_samples"]) for row in rows}
    assert found["count_by_fermat"] == (whole["count_by_fermat"],) * 2
    assert "power_mod" in whole and "power_mod" not in found and found["count_primes"][1] == whole["count_primes"]


@pytest.mark.parametrize("options", ["-s srcline_from,srcline_to", "-s srcline_from --full-source-path"])
def test_branches(same, tmp_path, options):
    assert "primes.c:" in same("-i", write_branch_recording(tmp_path / "perf.data"), *options.split())


def test_the_cycles_of_blocks(reference_perf, tmp_path):
    """The loop is entered from the function's start, and from its own end. perf makes one block of the two."""
    words = ["report", "--stdio", "--total-cycles", "-i", write_branch_recording(tmp_path / "perf.data")]
    texts = perfly(*words).stdout, ask_once(reference_perf, *words, env={"HOME": str(tmp_path)}).stdout
    ours, [theirs] = ([line.split() for line in text.splitlines() if " -> " in line] for text in texts)
    assert [row[:4] for row in ours] == [["36.67%", "220", "68.75%", "11"], ["33.33%", "200", "31.25%", "5"]]
    assert theirs[:2] == ["70.00%", "420"] and theirs[4:] == ours[0][4:]


@pytest.mark.parametrize("stacks", [False, True])
def test_a_branch_history_leads_from_the_sample_through_its_branches_to_its_callers(tmp_path, stacks):
    path = write_branch_recording(tmp_path / "perf.data", stacks)
    [node] = report_json(path, "--branch-history")["events"][0]["rows"]
    history = []
    while "callers" in node:
        [node] = node["callers"]
        history.append(node["symbol"])
        assert node["samples"] == 20
    assert history == ["has_divisor"] * 8 + ["count_by_division"] * (1 + stacks)


def threads_recording(tmp_path):
    """Thread 1 runs alone for one sample, and then beside thread 2 for two samples each."""
    recording = builder.Recording()
    event = recording.event(flags=builder.SAMPLE_ID_ALL | 1 << 26)
    recording.comm(1, "first", time=1, is_exec=True)
    recording.sample(event, time=2, period=100)
    recording.fork(1, 1, tid=2, time=3)
    recording.comm(1, "second", tid=2, time=4)
    recording.side_band(14, b"", pid=1, tid=2, time=5)
    for time, tid in enumerate([1, 2, 1, 2], 6):
        recording.sample(event, tid=tid, time=time, period=100)
    recording.exit(1, tid=2, time=20)
    recording.sample(event, time=21, period=100)
    return recording.write(tmp_path / "perf.data")


def test_latency_is_the_share_of_wall_time(tmp_path):
    path = threads_recording(tmp_path)
    assert counts(path, "parallelism") == {1: 2, 2: 4}
    assert counts(path, "comm", "--latency", measure="latency_percent") == {"first": 75, "second": 25}
    assert counts(path, "comm", "--latency", "--tid", "2", measure="latency_percent") == {"second": 25}
    assert counts(path, "comm", "--latency", "--percent-limit", "30") == {"first": 4}
    text = perfly("report", "-i", path, "--latency", "-s", "comm,parallelism", "-H").stdout
    assert re.search(r"Latency +Overhead.*75.00% +66.67% +first.*50.00% +33.33% +1", text, re.DOTALL)
    assert "--switch-events" in perfly("report", *DEMO, "--latency", check=False).stderr


def test_sockets_namespaces_weights_and_the_leading_event(same, tmp_path):
    recording = builder.Recording()
    sample_type = builder.DEFAULT | builder.WEIGHT_STRUCT
    first, second = (
        recording.event(name, config=at, sample_type=sample_type) for at, name in enumerate(["cpu-clock", "task-clock"])
    )
    siblings = recording.pack("I", 1) + recording.string("0-3")
    recording.features[13] = siblings * 2 + recording.pack("8I", 0, 0, 1, 0, 0, 1, 1, 1)
    for pid in (1, 2, 3):
        recording.comm(pid, f"app{pid}")
        links = [word for number in range(7) for word in (4, 0xF0000000 + number + pid // 2 * 16)]
        recording.side_band(16, recording.pack("ii", pid, pid) + recording.words([7, *links]), pid=pid)
        for time in range(pid + 1):
            recording.sample(first, pid=pid, cpu=pid, time=10 * pid + time, weight=time * 7 | pid << 32)
        recording.sample(second, pid=pid, cpu=pid, time=100 + pid, period=10 - pid)
    path = recording.write(tmp_path / "perf.data")
    assert counts(path, "socket") == {0: 2, 1: 7}
    assert "4/0xf0000016" in same("-i", path, "-s", "cgroup_id")
    assert "10.5" in same("-i", path, "-F", "weight1,weight2,comm")
    assert counts(path, "comm", "--socket-filter", "1") == {"app2": 3, "app3": 4}
    for index, order in ((0, "321"), (1, "123")):
        text = same("-i", path, "--group", "--group-sort-idx", index, "-s", "comm")
        assert "".join(re.findall(r"app(\d)", text)) == order


def test_the_counts_of_threads(same, tmp_path):
    recording = builder.Recording()
    event = recording.event(read_format=builder.READ_ENABLED | builder.READ_RUNNING | builder.READ_ID)
    recording.comm(1, "app")
    recording.sample(event, time=1)
    for time, (tid, count) in enumerate([(2, 100), (3, 7), (2, 23)], 2):
        recording.side_band(
            8, recording.pack("ii", 1, tid) + recording.words([count, 1, 1, event.id]), pid=1, tid=tid, time=time
        )
    path = recording.write(tmp_path / "perf.data")
    assert same("-i", path, "-T", "-s", "comm").split()[-6:] == ["1", "2", "123", "1", "3", "7"]
    assert perfly("report", "-i", path, "-T", "--pretty", "raw").stdout.split()[-5:] == [
        "1",
        "3",
        "cpu-clock",
        "0",
        "7",
    ]


def test_mappings_are_inherited_split_and_ended_by_an_exec(tmp_path):
    recording = builder.Recording()
    recording.event()
    recording.comm(1, "parent", time=1)
    recording.mmap(1, 0x1000, 0x3000, "/old", time=2)
    recording.fork(2, 1, time=3)
    recording.fork(3, 2, time=4)
    recording.mmap(2, 0x2000, 0x1000, "/new", time=5)
    recording.comm(3, "other", time=6, is_exec=True)
    text = perfly("report", "--mmaps", "-i", recording.write(tmp_path / "perf.data")).stdout
    assert [" ".join(line.split()) for line in text.splitlines()[1:]] == [
        "1 1 -1 |parent",
        "1000-4000 r-xp 00000000 0 /old",
        "2 2 1 | parent",
        "1000-2000 r-xp 00000000 0 /old",
        "2000-3000 r-xp 00000000 0 /new",
        "3000-4000 r-xp 00002000 0 /old",
        "3 3 2 | other",
    ]


def test_cache_lines(tmp_path):
    recording = builder.Recording()
    event = recording.event("page-faults", config=2, sample_type=builder.DEFAULT | builder.ADDR)
    for time, (pid, address) in enumerate([(1, 0x1000), (1, 0x103F), (1, 0x1040), (2, 0x1000)], 1):
        recording.sample(event, pid=pid, addr=address, time=time)
    rows = report_json(recording.write(tmp_path / "perf.data"), "-s", "dcacheline")["events"][0]["rows"]
    assert [(int(row["dcacheline"], 16), row["samples"]) for row in rows] == [(0x1000, 2), (0x1000, 1), (0x1040, 1)]


def test_raw_fields_and_switching(shared, same):
    path = shared / "recordings" / "x86_64" / "sched.data"
    options = ["-i", path, "-s", "prev_state", "-n"]
    assert same(*options, "--raw-trace") != same(*options)
    assert "-001" not in same("-i", path, "-s", "socket")
    assert same("-i", path, "-s", "cpu", "-n", "--switch-on", "sched:sched_process_fork") != same(
        "-i", path, "-s", "cpu", "-n"
    )


def test_events_without_samples_can_be_listed(tmp_path):
    recording = builder.Recording()
    recording.sample(recording.event("busy"), time=1)
    recording.event("idle", config=1)
    path = recording.write(tmp_path / "perf.data")
    assert [event["name"] for event in report_json(path, "--no-skip-empty")["events"]] == ["busy", "idle"]
    assert [event["name"] for event in report_json(path)["events"]] == ["busy"]


def test_verbose_colour_and_a_file_in_the_place_of_a_symbol():
    assert re.search(r" /\S*primes +0x40[0-9a-f]{4} +\[\.\] has_divisor", perfly("report", *DEMO, "-v").stdout)
    assert "\x1b[" in perfly("report", *DEMO, "--stdio-color").stdout
    assert "use -i other.data" in perfly("report", "other.data", check=False).stderr
    assert "is no regular expression" in perfly("report", *DEMO, "-p", "(", check=False).stderr


def test_the_running_kernels_maps(reference_perf, root):
    ours, theirs = (
        run(program, "buildid-list", "-m").stdout.split("\n")[0].split() for program in (PERFLY, reference_perf)
    )
    assert ours == theirs and ours[-1] == "[kernel.kallsyms]"
