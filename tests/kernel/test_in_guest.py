"""Real locks and allocations, recorded in a guest by perf 6.12 and by perfly, and read by both."""

import collections
import json
import pathlib
import re
import shutil

import pytest
from support.environment import GUEST_KERNELS, PERFLY, perfly, run

# The buffers hold everything, so nothing is lost however slow the readers are.
SCRIPT = """
set -e; out=$PWD; cp contend perf perfly /tmp; cd /tmp
./perf lock record -N -o perf-lock.data -a -m 16M -- ./contend 100
./perfly lock record -N -o perfly-lock.data -- ./contend 100
./perf kmem --slab --page record -N -o perf-kmem.data -m 16M -- ./contend 10
./perfly kmem --slab --page record -N -o perfly-kmem.data -- ./contend 10
./perfly lock contention -a --json -- ./contend 100 > live.json
./perfly lock record -N -C 1,3 -o cpus.data -- ./contend 100
mkdir groups; mount -t cgroup2 none groups; echo +pids > groups/cgroup.subtree_control
mkdir groups/chosen; cp contend outside
./perfly flamegraph -G chosen -e lock-wait -o cgroup.svg -- sh -c \
  './outside 100; echo $$ > groups/chosen/cgroup.procs; ./contend 100'
./perfly diff -e lock-wait -s lock_type --runs 1 --json --before './contend 10' --after './contend 50' > diff.json
cp /proc/kallsyms *.data live.json diff.json cgroup.svg $out
"""
MAKERS = pytest.mark.parametrize("maker", ["perf", "perfly"])


@pytest.fixture(scope="module", params=GUEST_KERNELS)
def made(request, guest_run, reference_perf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    run("gcc", "-O1", "-static", "-pthread", pathlib.Path(__file__).with_name("contend.c"), "-o", folder / "contend")
    shutil.copy(PERFLY, folder)
    shutil.copy(reference_perf, folder)
    run(guest_run, "--kernel", request.param, "--cpus", "4", "--", "bash", "-c", SCRIPT, cwd=folder)
    return folder


def lock_inputs(made, maker):
    return ["-f", "-i", made / f"{maker}-lock.data", "--kallsyms", made / "kallsyms"]


@MAKERS
def test_locks_and_threads_have_perfs_figures(made, maker):
    inputs = lock_inputs(made, maker)
    for options in (["-l"], ["-l", "-x,"]):
        expected = run(made / "perf", "lock", "contention", "-q", *options, "-Y", "rwsem,mutex", *inputs).stderr
        ours = perfly("lock", "contention", "-q", *options, "-Y", "rwsem,mutex", *inputs).stdout
        assert sorted(ours.splitlines()) == sorted(expected.splitlines()) and "rwsem" in ours
    # perf has no name for a thread that was made during the recording.
    options = ["lock", "contention", "-q", "-t", "-Y", "rwsem,mutex", *inputs]
    threads = [line.split()[:-1] for line in perfly(*options).stdout.splitlines()]
    assert sorted(threads) == sorted(line.split()[:-1] for line in run(made / "perf", *options).stderr.splitlines())


@MAKERS
def test_callers_are_perfs_once_it_skips_no_frame_of_the_stack(made, maker):
    def totals(text):
        sums = collections.Counter()
        for count, total, kind, caller in (line.split(", ") for line in text.splitlines()):
            sums[kind, caller, "count"] += int(count)
            sums[kind, caller, "total"] += int(total)
        return sums

    options = [
        "lock",
        "contention",
        "-q",
        "-x,",
        "-F",
        "contended,wait_total",
        "-Y",
        "rwsem",
        *lock_inputs(made, maker),
    ]
    ours = totals(perfly(*options).stdout)
    assert ours == totals(run(made / "perf", *options, "--stack-skip", "0").stderr)
    assert any(caller.startswith("vm_mmap_pgoff+") for _, caller, _ in ours)


def test_the_tables_and_the_samples_have_the_same_waits(made):
    rows = json.loads(perfly("lock", "report", "--json", *lock_inputs(made, "perf")).stdout)["rows"]
    folded = perfly("export", "--format", "folded", "-e", "lock-wait", *lock_inputs(made, "perf")).stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == sum(row["total_ns"] for row in rows) > 0


def test_live(made):
    rows = json.loads((made / "live.json").read_text())["rows"]
    assert ("rwsem:W", "vm_mmap_pgoff") in {(row["type"], row["caller"]["symbol"]) for row in rows}
    picture = (made / "cgroup.svg").read_text()
    assert "vm_mmap_pgoff" in picture and "contend" in picture and "outside" not in picture


def test_diff_records_the_tracepoints_behind_lock_waits(made):
    compared = json.loads((made / "diff.json").read_text())
    assert compared["event"] == "lock-wait"
    assert any(row["lock_type"] == "rwsem:W" and row["after"]["samples"] > 0 for row in compared["rows"])


def test_a_wait_that_begins_on_a_chosen_cpu_may_end_on_any(made):
    lines = perfly("script", "-G", "-F", "cpu,event", "-f", "-i", made / "cpus.data").stdout.splitlines()
    assert {line.split()[0] for line in lines if "contention_begin" in line} == {"[001]", "[003]"}
    assert {line.split()[0] for line in lines if "contention_end" in line} > {"[001]", "[003]"}


def kmem_texts(made, maker, *options):
    words = ["kmem", "-f", "-i", made / f"{maker}-kmem.data", *options, "stat"]
    return perfly(*words, "--kallsyms", made / "kallsyms").stdout, run(made / "perf", *words).stdout


@MAKERS
@pytest.mark.parametrize("options", [["--caller"], ["--alloc", "-s", "hit,ptr", "-l", "20"]], ids=" ".join)
def test_slabs_have_perfs_text(made, maker, options):
    def comparable(text):
        """perf frees an object again for each later release of its address, so what releases tell is left out."""
        lines = [line for line in text.splitlines() if not re.match("Total bytes freed|Net total", line)]
        return [re.sub(r"\| +\d+ (\| +[\d.]+%)", r"\1", line) for line in lines]

    ours, expected = kmem_texts(made, maker, "--slab", "--raw-ip", *options)
    assert comparable(ours) == comparable(expected) and len(comparable(ours)) > 30


@MAKERS
def test_pages_have_perfs_flags_and_totals_but_their_true_callers_and_types(made, maker):
    def lines(text, beginning):
        return [line for line in text.splitlines() if line.startswith(beginning)]

    ours, expected = kmem_texts(made, maker, "--page", "--caller")
    assert lines(ours, ("#", "Total", " Total", "Order")) == lines(expected, ("#", "Total", " Total", "Order"))
    assert re.search(
        r"\|  MOVABLE \| HUM\S* +\| (do_anonymous_page|alloc_anon_folio|folio_prealloc|\w*handle_\w+_fault)", ours
    )
