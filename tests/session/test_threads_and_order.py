"""A sample sees its thread and address space as they were at its time."""

import collections
import random

import pytest
from support import builder as b
from support.environment import perfly
from support.report import counts


@pytest.fixture
def recording():
    made = b.Recording()
    made.event(sample_type=b.DEFAULT | b.CALLCHAIN)
    made.comm(10, "parent")
    made.mmap(10, 0x1000, 0x4000, "/no/first")
    return made


def sample(recording, time, ip=0x1000, pid=10, **fields):
    recording.sample(recording.events[0], ip, pid, time=time, **fields)


def test_a_record_may_cross_one_round(recording, tmp_path):
    sample(recording, 10)
    sample(recording, 30)
    recording.round()
    recording.comm(10, "renamed", time=20)
    recording.round()
    assert counts(recording.write(tmp_path / "data"), "comm") == {"parent": 1, "renamed": 1}


def test_a_straggler_is_delivered_late_but_not_dropped(recording, tmp_path):
    for time in (100, 200, 300, 5):
        sample(recording, time)
        recording.round()
    assert counts(recording.write(tmp_path / "data"), "comm") == {"parent": 4}


def test_equal_times_keep_their_order(recording, tmp_path):
    sample(recording, 9)
    sample(recording, 5)
    recording.comm(10, "renamed", time=5)
    sample(recording, 1)
    sample(recording, 5)
    assert counts(recording.write(tmp_path / "data"), "comm") == {"parent": 2, "renamed": 2}


def test_samples_that_are_only_counted_still_pass_no_other_record(recording, tmp_path):
    chance = random.Random(1)
    expected, name = collections.Counter(), "parent"
    buffers = [[], [], []]
    for time in range(1, 12_000):
        recording.records, written = chance.choice(buffers), recording.records
        if chance.random() < 0.02:
            name = f"name{time % 7}"
            recording.comm(10, name, time=time)
        else:
            sample(recording, time)
            expected[name] += 1
        recording.records = written
        if time % 500 == 0 or time == 11_999:
            for buffer in buffers:
                recording.records += buffer
                buffer.clear()
            recording.round()
    assert counts(recording.write(tmp_path / "data"), "comm", "--no-children", "-g", "none") == expected


def test_the_newest_map_wins_and_remainders_survive(recording, tmp_path):
    sample(recording, 1, 0x2010)
    recording.mmap(10, 0x2000, 0x1000, "/no/second", time=2)
    for ip in (0x1010, 0x2010, 0x3010):
        sample(recording, 3, ip)
    places = [("first", 0x1010), ("first", 0x10), ("second", 0x10), ("first", 0x2010)]
    assert counts(recording.write(tmp_path / "data"), "dso,sym") == {(name, f"{at:#018x}"): 1 for name, at in places}


def test_a_real_fork_copies_maps_and_a_synthesized_one_does_not(recording, tmp_path):
    recording.fork(11, 10, time=1)
    recording.fork(12, 10, time=1, synthesized=True)
    recording.fork(10, 10, tid=13, time=1)
    recording.mmap(10, 0x1000, 0x1000, "/no/later", time=2)
    for pid, tid in [(11, 11), (12, 12), (10, 13)]:
        sample(recording, 3, pid=pid, tid=tid)
    assert counts(recording.write(tmp_path / "data"), "tid,tgid,comm,dso") == {
        (11, 11, "parent", "first"): 1,
        (12, 12, "parent", "[unknown]"): 1,
        (13, 10, "parent", "later"): 1,
    }


def test_a_thread_outlives_its_exit_until_its_tid_is_reused(recording, tmp_path):
    recording.comm(20, "other")
    recording.exit(10, time=1)
    sample(recording, 2)
    recording.fork(10, 20, time=3)
    sample(recording, 4)
    assert counts(recording.write(tmp_path / "data"), "comm,dso") == {("parent", "first"): 1, ("other", "[unknown]"): 1}


def test_the_mode_chooses_the_space(recording, tmp_path):
    recording.kernel_map(0x1000, 0x1000)
    for mode in (b.KERNEL, b.USER, 3, 4, 5):
        sample(recording, 1, mode=mode)
    objects = ["[kernel.kallsyms]", "first", "[unknown]", "[guest.kernel]", "[guest.user]"]
    assert counts(recording.write(tmp_path / "data"), "dso") == dict.fromkeys(objects, 1)


def test_counter_readings_become_samples_of_their_events(tmp_path):
    recording = b.Recording()
    attributes = {"sample_type": b.DEFAULT | b.READ, "read_format": b.READ_GROUP | b.READ_ID}
    leader, follower = recording.event("leader", **attributes), recording.event("follower", **attributes)
    for time, (first, second) in enumerate([(10, 7), (25, 7), (30, 9)], 1):
        recording.sample(leader, time=time, read=[2, first, leader.id, second, follower.id])
    path = recording.write(tmp_path / "data")
    assert [counts(path, "comm", measure=measure, event=event)[":1"]
            for event in (0, 1) for measure in ("samples", "period")] == [3, 30, 2, 9]  # fmt: skip


def test_many_maps_between_samples_stay_right(recording, tmp_path):
    for n in range(20_000):
        recording.mmap(10, 0x10000 + 0x1000 * (n * 7919 % 20_000), 0x1000, f"/no/lib{n % 2}", time=2 * n + 1)
        sample(recording, 2 * n + 2, 0x10000 + 0x1000 * (n // 2 * 2 * 7919 % 20_000))
    assert counts(recording.write(tmp_path / "data"), "dso") == {"lib0": 20_000}


def test_long_and_short_rounds_keep_their_order_and_their_ends(tmp_path):
    """Several batches long, so that the reading runs ahead. Some samples come too late for their round."""
    made, dice = b.Recording(), random.Random(5)
    events = [made.event("first"), made.event("second")]
    expected, waiting, newest, newest_before, now = [], [], 0, 0, 1000
    for length in (9000, 3, 1, 7000, 0, 2, 5000, 6000, 4):
        for cpu in range(2):
            for step in range(length):
                time = 500 + len(expected) if step == 4500 and cpu == 1 else now + 2 * step + cpu
                tid = 10 + step // 700 % 3
                made.sample(dice.choice(events), pid=10, tid=tid, time=time, cpu=cpu)
                waiting.append((time, tid))
                newest = max(newest, time)
        now += 2 * length
        made.round()
        waiting.sort(key=lambda sample: sample[0])
        expected += ["round", *(sample for sample in waiting if sample[0] <= newest_before)]
        waiting, newest_before = [sample for sample in waiting if sample[0] > newest_before], newest
    expected += waiting
    path = made.write(tmp_path / "perf.data")

    def shown(*options):
        lines = perfly("script", "-F", "tid,time", "--ns", "-i", path, *options).stdout.splitlines()
        return ["round" if "ROUND" in line else (int(line.split(".")[1][:9]), int(line.split()[0])) for line in lines]

    assert shown("--show-round-events") == expected
    assert shown() == [sample for sample in expected if sample != "round"]
