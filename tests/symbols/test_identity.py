"""Which file a mapping was, where a build id is missing or stands for more than one."""

import os
import pathlib
import re
import shutil

import pytest
from support.capture import running, samples, wait_until_recorded
from support.environment import CACHE, PERFLY, perfly, run
from support.waiting import PATIENCE, wait_until

FAULTS = ["-e", "page-faults:u", "-c", "1"]
CONSTANT_ID = "0x00112233445566778899aabbccddeeff00112233"
# Its function takes a page fault at a known address.
SOURCE = """
#include <sys/mman.h>
__attribute__((noinline)) void NAME(volatile char* page) { *page = 1; MORE }
int main(void) { NAME(mmap((void*)0x10000000, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0)); }
"""


@pytest.fixture(autouse=True)
def own_folder(perf_events, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)


def build(path, name, build_id, more=""):
    run(
        "gcc",
        "-O1",
        "-xc",
        "-",
        f"-DNAME={name}",
        f"-DMORE={more}",
        f"-Wl,--build-id={build_id}",
        "-o",
        path,
        input=SOURCE,
    )


def touchers(*options):
    return [line[-1] for line in samples("addr,ip,sym", *options) if line[0] == "10000000"]


def record(*command, recorder=PERFLY):
    run(recorder, "record", "-o", "perf.data", "-d", *FAULTS, *command)


@pytest.mark.parametrize("recorder", [PERFLY, "/usr/bin/perf"], ids=["perfly", "perf"])
def test_programs_with_one_build_id_keep_their_own_names(recorder):
    build("one", "first", CONSTANT_ID)
    build("two", "other", CONSTANT_ID)
    record("sh", "-c", "./one; ./two", recorder=recorder)
    assert touchers() == ["first", "other"]
    perfly("archive")
    os.unlink("one")
    os.unlink("two")
    assert touchers() == ["first", "other"]
    shutil.rmtree(".debug")
    assert touchers("-i", "perf.data.tar") == ["first", "other"]


@pytest.mark.parametrize("recorder", [PERFLY, "/usr/bin/perf"], ids=["perfly", "perf"])
def test_a_missing_program_does_not_borrow_from_another_with_its_build_id(recorder):
    build("one", "first", CONSTANT_ID)
    build("two", "other", CONSTANT_ID)
    record("./one")
    record("-N", "sh", "-c", "./one; ./two", recorder=recorder)
    os.unlink("two")
    assert touchers() == ["first", "[unknown]"]


def test_a_stripped_program_borrows_only_from_a_true_copy():
    build("whole", "first", CONSTANT_ID)
    build("different", "other", CONSTANT_ID, "page[1] = 2;")
    run("strip", "whole", "-o", "copy")
    run("strip", "different")
    record("-N", "sh", "-c", "./copy; ./different; ./whole")
    assert touchers() == ["first", "[unknown]", "first"]


@pytest.mark.parametrize("build_id", ["none", CONSTANT_ID], ids=["no-id", "constant-id"])
def test_a_rebuilt_program_is_named_from_its_copy_or_not_at_all(build_id):
    build("program", "first", build_id)
    record("./program")
    build("program", "other", build_id)
    assert touchers() == ["first"]
    shutil.rmtree(".debug")
    assert touchers() == ["[unknown]"]
    assert "program has no symbols" in perfly("script").stderr
    build("program", "first", build_id)
    assert touchers() == ["first"]


def test_perfs_recording_of_a_program_without_a_build_id_that_was_replaced():
    build("program", "first", "none")
    build("next", "other", "none")
    record("./program", recorder="/usr/bin/perf")
    assert touchers() == ["first"]
    os.replace("next", "program")
    assert touchers() == ["[unknown]"]
    assert touchers("--symfs", "/") == ["other"]


def test_another_hosts_program_without_a_build_id_must_have_the_recorded_size_of_code():
    def named(*options):
        return {line[-1] for line in samples("ip,sym", *options)} & {"first", "other"}

    build("program", "first", "none")
    run("/usr/bin/perf", "record", "-o", "perf.data", *FAULTS, "./program")
    recording, host = pathlib.Path("perf.data"), os.uname().nodename.encode()
    own_name = re.compile(rb"(?<=\0\0\0)" + re.escape(host) + rb"(?=\0)")  # it follows its length
    recording.write_bytes(own_name.sub(b"?" * len(host), recording.read_bytes(), count=1))
    build("copy", "first", "none")
    build("larger", "other", "none", 'asm(".fill 8192, 1, 0");')
    os.replace("copy", "program")
    assert named() == {"first"}
    os.replace("larger", "program")
    assert named() == set()
    assert "its code has another size than on the recording machine" in perfly("script").stderr
    assert named("--symfs", "/") == {"other"}


@pytest.mark.parametrize("build_id", ["none", CONSTANT_ID], ids=["no-id", "constant-id"])
def test_a_program_that_is_replaced_during_the_recording(build_id):
    build("program", "first", build_id)
    build("next", "other", build_id)
    script = "./program; echo ready; read line; mv next program; ./program"
    with running(PERFLY, "record", "-d", *FAULTS, "sh", "-c", script) as recorder:
        wait_until_recorded("first")
        wait_until(lambda: "/program" in run("ls", "-l", f"/proc/{recorder.pid}/fd", check=False).stdout)
        recorder.stdin.close()
        assert recorder.wait(PATIENCE) == 0
    assert touchers() == ["first", "other"]


def test_the_cache_keeps_the_kallsyms_of_each_boot(root):
    def record_kernel():
        perfly("record", "-e", "page-faults:k", "-c", "1", "dd", "if=/dev/zero", "of=/dev/null", "count=1")

    record_kernel()
    (own,) = pathlib.Path(".debug").glob("*kallsyms*/*/kallsyms-*")
    this_boot = own.read_text()[:1000]
    earlier = own.rename(own.with_name("kallsyms-ffffffff00000000-1"))
    earlier.write_text("ffffffff00000000 T _text\n")
    record_kernel()
    assert own.read_text()[:1000] == this_boot
    assert earlier.read_text() == "ffffffff00000000 T _text\n"
