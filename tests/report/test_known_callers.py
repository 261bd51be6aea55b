"""Programs that take a known number of page faults in each function, and the names that those get."""

import pytest
from support.environment import perfly, run
from support.report import report_json
from support.stack_scenario import folded

TOUCH = """#include <sys/mman.h>
#include <unistd.h>
#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define TOUCH(pages) for (int left = pages; left--;) *(page += 4096) = 1
static volatile char* page;
#define MAP page = (char*)mmap(0, 8 << 20, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), madvise((char*)page, 8 << 20, 15)
"""


@pytest.fixture
def record(perf_events, tmp_path):
    def compile_and_record(source, *options):
        run("g++", "-fno-omit-frame-pointer", *options, "-xc++", "-", input=TOUCH + source, cwd=tmp_path)
        perfly("record", "-N", "-e", "page-faults:u", "-c", 1, "--call-graph", "fp", "./a.out", cwd=tmp_path)
        return tmp_path / "perf.data"

    return compile_and_record


@pytest.mark.parametrize("options", ["-O0", "-O0 -g", "-O2 -g"])
def test_a_call_that_ends_its_function_belongs_to_that_one(record, options):
    source = """extern "C" {
    [[noreturn]] APART void die() { TOUCH(50); _exit(0); }
    APART void last() { die(); }
    APART void innocent() { TOUCH(1); }
    }
    int main() { MAP; last(); }"""
    path = record(source, *options.split())
    assert [stack.split(";")[-3:] for stack, count in folded("-i", path).items() if count >= 50] == [
        ["main", "last", "die"]
    ]
    assert perfly("script", "-F", "ip,sym", "-i", path).stdout.count(" last\n") >= 50


NAMESAKES = """namespace {
struct Parser { INLINED void run() { TOUCH(100); } };
struct Writer { INLINED void run() { TOUCH(300); } };
}
APART void parse() { Parser().run(); }
APART void emit() { Writer().run(); }
APART void one() { []() __attribute__((always_inline)) { TOUCH(50); }(); }
APART void other() { []() __attribute__((always_inline)) { TOUCH(70); }(); }
int main() { MAP; parse(); emit(); one(); other(); }"""


def test_inlined_functions_of_one_name_have_a_row_each(record):
    rows = report_json(record(NAMESAKES, "-g"), "-s", "sym", "-g", "none")["events"][0]["rows"]
    inlined = [
        (row["symbol"], row["children_samples"]) for row in rows if row["symbol"].startswith(("run", "operator"))
    ]
    assert inlined == [
        ("run (inlined)", 300),
        ("run (inlined)", 100),
        ("operator() (inlined)", 70),
        ("operator() (inlined)", 50),
    ]


def test_a_graph_keeps_what_is_inlined_into_its_row(record):
    text = perfly(
        "report", "--stdio", "-s", "sym", "--no-children", "-S", "emit()", "-i", record(NAMESAKES, "-g")
    ).stdout
    assert text.split("---")[1].split()[:4] == ["run", "(inlined)", "emit()", "main"]


def test_stacks_that_the_user_cuts_are_no_flaw(record):
    assert "doctor" not in perfly("report", "--stdio", "--max-stack", 1, "-i", record(NAMESAKES, "-g")).stderr


def test_stacks_that_the_kernel_cuts_are_a_flaw_beside_max_stack_too(record):
    path = record(
        "void down(int levels) { if (levels) down(levels - 1); else TOUCH(500); } int main() { MAP; down(300); }"
    )
    assert "doctor" in perfly("report", "--stdio", "--max-stack", 1000, "-i", path).stderr
