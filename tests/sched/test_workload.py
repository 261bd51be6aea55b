"""workload.c's known sleeps and contention, as recorded system-wide in a guest."""

import pathlib
import shutil

from support.environment import DATA, PERFLY, run
from support.sched_scenario import report, rows, sched

MS = 10**6
GUEST_DID_NOT_FINISH = 125


def check_workload(path):
    """Bounds are those that hold however slowly the guest runs."""
    threads = {thread["name"]: thread for thread in report("summary", path)["threads"]}
    sleeper, blocked = threads["sleeper"], threads["blocked"]
    assert sleeper["sleeping_ns"] >= 150 * MS > sleeper["uninterruptible_ns"]
    assert sleeper["total_ns"] >= 200 * MS
    assert [row["state"] for row in rows("timehist", path, "--comms", "sleeper")].count("S") >= 9
    assert blocked["uninterruptible_ns"] >= 95 * MS > blocked["sleeping_ns"]

    hogs = [threads["hog-a"], threads["hog-b"]]
    assert all(hog["running_ns"] >= 130 * MS and hog["unknown_ns"] == 0 for hog in hogs)
    assert sum(hog["waiting_ns"] for hog in hogs) >= 150 * MS
    holders = [delay["holders"][0]["name"] for delay in report("why", path, "--comms", "hog-a")["delays"]]
    assert "hog-b" in holders
    return threads


def test_the_kept_recording():
    path = DATA / "sched" / "workload.data"
    threads = check_workload(path)
    assert 200 * MS <= threads["sleeper"]["sleeping_ns"] <= 220 * MS
    assert 100 * MS <= threads["blocked"]["uninterruptible_ns"] <= 105 * MS
    worst = report("why", path)["delays"][0]
    assert worst["name"] == "third" and 55 * MS <= worst["delay_ns"] <= 75 * MS
    assert [wakeup["name"] for wakeup in worst["wakeups"][:2]] == ["second", "first"]
    assert worst["wakeups"][2]["context"] == "interrupt"
    assert [(holder["name"], holder["priority"]) for holder in worst["holders"]] == [("holder", 98)]


def test_sched_record(guest_run, reference_perf, tmp_path):
    run(
        "gcc", "-O1", "-static", "-pthread", "-o", tmp_path / "workload", pathlib.Path(__file__).with_name("workload.c")
    )
    shutil.copy(PERFLY, tmp_path)
    script = (
        "cp workload perfly /tmp && out=$PWD && cd /tmp && ./perfly sched record -g -- ./workload && "
        "./perfly sched timehist > timehist.txt && cp perf.data timehist.txt $out"
    )
    # QEMU's emulation of two CPUs now and then crashes a kernel that is patching its tracepoints.
    for _ in range(3):
        result = run(guest_run, "--", "bash", "-c", script, cwd=tmp_path, check=False)
        if result.returncode != GUEST_DID_NOT_FINISH:
            break
    assert result.returncode == 0, result.stderr

    path = tmp_path / "perf.data"
    check_workload(path)
    lines = (tmp_path / "timehist.txt").read_text().splitlines()
    assert any("sleeper[" in line and "do_nanosleep <- hrtimer_nanosleep" in line for line in lines)

    def hog_rows(text):
        return [line for line in text.splitlines() if "hog-" in line]

    theirs = hog_rows(run(reference_perf, "sched", "latency", "-f", "-i", path).stdout)
    assert len(theirs) == 2 and hog_rows(sched("latency", path).stdout) == theirs
