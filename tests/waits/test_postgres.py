"""A real server under load: are its commits slow because of row locks, or of the disk?"""

import concurrent.futures
import subprocess

import pytest
from support.environment import require, run
from support.waiting import wait_until
from support.waits import entries, waits

from bench.postgres import find_programs, running_server

pytestmark = pytest.mark.unsanitized(reason="the C++ program of test_known_waits.py runs the same code")


@pytest.fixture(scope="module")
def server(root, perf_events):
    require(find_programs(), "postgresql")
    with running_server(scale=1) as started:
        yield started


def waits_under(server, *words):
    return entries(waits("-p", server.pid, "--descendants", "--frames", "12", "--", *words))


def test_one_client_waits_for_the_log_and_for_no_row(server):
    found = waits_under(server, *server.client("pgbench", "-n", "-t", "100"))
    flushes = [each for each in found if each["call"] == "fdatasync" and each["cause"] == "disk"]
    assert sum(each["count"] for each in flushes) >= 100
    assert all(each["waited_on"].startswith(f"{server.folder}/data/pg_wal/") for each in flushes)
    assert any("XLogFlush" in each["frames"] for each in flushes)
    assert not [each for each in found if each["waited_on"] == "a row lock"]
    assert all(each["idle"] for each in found if each["call"] in ("select", "pselect6") and each["waited_on"])
    # A page fault or a lock of the kernel may come up in that function too.
    reads = [each for each in found if "secure_read" in each["frames"] and each["cause"] in ("network", "poll")]
    assert reads and [each for each in reads if not each["idle"]] == []


def test_clients_that_update_one_row_wait_for_its_holder(server):
    """At scale 1, every transaction updates the one branch. A session holds it until all four are seen to wait."""
    waiting = server.client("psql", "-Atc", "select count(*) from pg_locks where not granted")
    with subprocess.Popen(server.client("psql", "-qAt"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdin.write(b"begin; update pgbench_branches set bbalance = 0; select pg_backend_pid();\n")
        holder.stdin.flush()
        holder_pid = int(holder.stdout.readline())
        load = server.client("pgbench", "-n", "-c", "4", "-t", "10")
        with concurrent.futures.ThreadPoolExecutor() as pool:
            recording = pool.submit(waits_under, server, *load)
            wait_until(lambda: recording.done() or run(*waiting).stdout == "4\n")
            holder.communicate(b"commit;\n")
            found = recording.result()
    rows = [each for each in found if each["waited_on"] == "a row lock"]
    assert {(each["cause"], each["idle"]) for each in rows} == {("lock", False)}
    assert sum(each["count"] for each in rows) >= 4
    assert any("heap_update" in each["frames"] for each in rows)
    releases = [waker for each in rows for waker in each["wakers"] if holder_pid in waker["tids"]]
    assert any("ProcLockWakeup" in waker["stack_symbols"] for waker in releases)
