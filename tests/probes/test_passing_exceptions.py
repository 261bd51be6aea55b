"""A return probe in C code does not end a program whose exception passes through that code."""

import json

import pytest
from support.environment import perfly, run, tool

SOURCES = {
    "each.c": """
        int each(void (*visit)(void)) { visit(); return 1; }
        void last(void (*visit)(void)) { visit(); }
        int leaf(int x) { return x + 1; }
        int to_each(void (*visit)(void)) { return each(visit); }
        static __attribute__((noipa)) int twice(int x) { return 2 * x; }
        int to_leaf(int x) { return twice(x + 1); }
        int to_exported(int x) { return leaf(x + 1); }
        void to_free(void* block) { __builtin_free(block); }
        static __attribute__((noipa)) int visit_one(void (*visit)(void)) { visit(); return 1; }
        int to_visitor(void (*visit)(void)) { return visit_one(visit); }
        static __attribute__((cold, noipa)) void complain(void) { __builtin_puts("odd"); }
        int with_cold_part(int (*visit)(void)) { if (visit()) complain(); return visit() + 1; }
    """,
    "catcher.cpp": """
        extern "C" int each(void (*)()), last(void (*)());
        int main() {
          each([] {});
          try { last([] { throw 1; }); } catch (int) {}
          try { each([] { throw 1; }); } catch (int) { return 0; }
          return 1;
        }
    """,
    "cancelled.cpp": """
        #include <pthread.h>
        #include <unistd.h>
        struct Guard { ~Guard() { _exit(0); } };
        int main() {
          pthread_t thread;
          pthread_create(&thread, nullptr, [](void*) -> void* { Guard guard; for (;;) pause(); }, nullptr);
          pthread_cancel(thread);
          pthread_join(thread, nullptr);
          return 1;
        }
    """,
    "plain.c": "int leaf(int); int main(void) { return leaf(-1); }",
    "loader.c": '#include <dlfcn.h>\nint main(void) { return !dlopen("plugin.so", RTLD_NOW); }',
    "alone.c": '#include <stdio.h>\nint main(void) { return puts("") < 0; }',
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passing")
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    run(tool("gcc"), "-O2", "-shared", "-fPIC", "each.c", "-o", "libeach.so", cwd=folder)
    run(tool("g++"), "catcher.cpp", folder / "libeach.so", "-o", "catcher", cwd=folder)
    run(tool("g++"), "cancelled.cpp", "-o", "cancelled", cwd=folder)
    run("strip", "libeach.so", "-o", "libstripped.so", cwd=folder)
    run(tool("gcc"), "plain.c", folder / "libeach.so", "-o", "plain", cwd=folder)
    for name in ("loader", "alone"):
        run(tool("gcc"), f"{name}.c", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize(
    ("file", "function", "kind"),
    [
        ("./libeach.so", "each", "p"),
        ("./libeach.so", "leaf", "r"),
        ("./libeach.so", "last%noexcept", "r"),
        ("./libeach.so", "to_leaf", "r"),
        ("./libeach.so", "to_exported", "r"),
        ("./libeach.so", "to_free", "r"),
        ("./libeach.so", "with_cold_part", "p"),
        ("./libstripped.so", "with_cold_part", "p"),
        ("./plain", "main", "p"),
        ("./loader", "main", "p"),
        ("./alone", "main", "r"),
        ("libc", "malloc", "r"),
        ("libc", "bsearch", "p"),
    ],
)
def test_the_return_address_is_changed_only_where_nothing_throws(folder, file, function, kind):
    lines = perfly("probe", "-x", file, "-D", f"{function}%return", cwd=folder).stdout.splitlines()
    assert {line[0] for line in lines} == {kind}


def test_a_callback_throws_through_a_c_library(folder, root, perf_events):
    command = ["sh", "-c", f"{folder}/catcher && touch {folder}/caught"]
    [row] = json.loads(perfly("latency", "--json", f"{folder}/libeach.so:each", "--", *command).stdout)["rows"]
    assert (row["returned"], row["unwound"]) == (1, 1) and (folder / "caught").exists()


@pytest.mark.parametrize(
    ("file", "function", "cause"),
    [
        ("./libeach.so", "last", "may leave by a jump through a pointer"),
        ("./libeach.so", "to_each", "may leave by a jump to each"),
        ("./libeach.so", "to_visitor", "may leave by a jump to visit_one"),
        ("./libstripped.so", "to_visitor", "may leave by a jump to libstripped.so+0x"),
    ],
)
def test_a_jump_to_code_that_may_throw_is_refused(folder, file, function, cause):
    result = perfly("probe", "-x", file, "-D", f"{function}%return", cwd=folder, check=False)
    assert result.returncode == 2 and cause in result.stderr and f"write {function}%noexcept" in result.stderr


def test_without_llvm_a_return_that_may_be_passed_is_refused(folder):
    def define(file, place):
        return perfly("probe", "-x", file, "-D", place, cwd=folder, env={"PERFLY_LLVM": "absent.so"}, check=False)

    refused = define("./libeach.so", "each%return")
    assert refused.returncode == 2 and "LLVM 15 or later was not found" in refused.stderr
    assert define("./libeach.so", "each%noexcept%return").stdout.startswith("r:")
    assert define("./alone", "main%return").stdout.startswith("r:")


def test_a_wildcard_leaves_out_the_returns_that_are_not_safe(folder, root, perf_events):
    command = ["sh", "-c", f"{folder}/catcher && touch {folder}/survived"]
    result = perfly("latency", "--json", f"{folder}/libeach.so:[el]a*", "--", *command)
    assert [row["callee"].split(":")[-1] for row in json.loads(result.stdout)["rows"]] == ["each"]
    assert "'last' may leave by a jump" in result.stderr and (folder / "survived").exists()


def test_a_function_that_is_said_not_to_throw_is_timed(folder, root, perf_events):
    result = perfly("latency", "--json", f"{folder}/libeach.so:leaf%noexcept", "--", folder / "plain")
    assert [row["returned"] for row in json.loads(result.stdout)["rows"]] == [1]


def test_a_cancelled_thread_still_runs_its_destructors(folder, root, perf_events):
    perfly("latency", "libc:pause", "--", "sh", "-c", f"{folder}/cancelled && touch {folder}/destroyed")
    assert (folder / "destroyed").exists()


FRAGILE = """#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
static int leaf(void) { return 1; }
static void handle(int signal) { leaf(); }
static int frames(void) { void* found[20]; return raise(SIGUSR1) + backtrace(found, 20); }
int main(int count, char** words) {
  char room[1 << 16];
  jmp_buf back;
  ucontext_t context;
  volatile int turns = 0;
  sigaltstack(&(stack_t){room, 0, sizeof room}, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, 0);
  if (!setjmp(back)) longjmp(back, 1);
  getcontext(&context);
  if (++turns < 3) setcontext(&context);
  printf("%d %d %d\\n", count, frames(), turns);
}
"""


@pytest.mark.parametrize(
    ("target", "is_refused"),
    [
        ("./fragile:*", False),
        ("libc:getcontext", False),
        ("libc:backtrace", False),
        ("libc:_setjmp", True),
        ("./fragile:_start", True),
    ],
)
def test_a_program_that_depends_on_its_stack_runs_as_it_does_alone(tmp_path, root, perf_events, target, is_refused):
    run(tool("gcc"), "-g", "-xc", "-", "-o", "fragile", input=FRAGILE, cwd=tmp_path)
    result = perfly("stat", "-e", f"uretprobe:{target}", "./fragile", cwd=tmp_path, check=False)
    assert (result.returncode != 0) == is_refused
    assert not is_refused or "return address" in result.stderr
    assert result.stdout == ("" if is_refused else run("./fragile", cwd=tmp_path).stdout)


def test_every_return_of_a_deep_recursion_in_c_is_seen(tmp_path, root, perf_events):
    source = (
        "int down(int levels) { return levels ? 1 + down(levels - 1) : 0; } int main() { return down(100) != 100; }"
    )
    run(tool("gcc"), "-g", "-xc", "-", "-o", "deep", input=source, cwd=tmp_path)
    [row] = json.loads(perfly("latency", "--json", "./deep:down", "--", "./deep", cwd=tmp_path).stdout)["rows"]
    assert (row["returned"], row["unwound"]) == (101, 0)
