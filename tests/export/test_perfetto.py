"""The Perfetto export, decoded by Google's protobuf library and followed as Perfetto's importer follows it."""

import collections
import importlib.util
import json
import pathlib
import runpy
import shutil

import pytest
from support.environment import DATA, perfly, require, run
from support.stack_scenario import HOSTILE_NAMES, MS, folded, hostile, known

RUNNING, DEAD = 3, 7
BEGIN, END = 1, 2


@pytest.fixture(scope="module")
def packets_of(tmp_path_factory):
    require(shutil.which("protoc") and importlib.util.find_spec("google.protobuf"), "protoc and python3-protobuf")
    folder = tmp_path_factory.mktemp("schema")
    run("protoc", f"--python_out={folder}", "trace.proto", cwd=pathlib.Path(__file__).parent)
    schema = runpy.run_path(str(folder / "trace_pb2.py"))

    def decode(*options):
        trace = schema["Trace"].FromString(perfly("export", "--format", "perfetto", "-f", *options, text=False).stdout)
        size = len(trace.SerializeToString())
        trace.DiscardUnknownFields()
        assert len(trace.SerializeToString()) == size
        return trace.packet

    return decode


def stacks_by_event(packets):
    sequences, counts, threads = collections.defaultdict(dict), collections.Counter(), {}
    events = collections.defaultdict(collections.Counter)
    for packet in packets:
        known = sequences[packet.trusted_packet_sequence_id]
        threads.update((thread.tid, thread.name) for thread in packet.process_tree.threads)
        if packet.HasField("trace_packet_defaults"):
            known["event"] = packet.trace_packet_defaults.perf_sample_defaults.timebase.name
        for table, entries in packet.interned_data.ListFields():
            known.update(((table.name, entry.iid), entry) for entry in entries)
        if packet.HasField("perf_sample"):
            sample = packet.perf_sample
            frames = [known["frames", frame] for frame in known["callstacks", sample.callstack_iid].frame_ids]
            assert all(("build_ids", known["mappings", frame.mapping_id].build_id) in known for frame in frames)
            names = [known["function_names", frame.function_name_id].str.decode() for frame in frames]
            counter = known["event"], sample.cpu
            events[known["event"]][";".join([threads[sample.tid].replace(";", ":"), *names])] += (
                sample.timebase_count - counts[counter]
            )
            counts[counter] = sample.timebase_count
    return events


def test_samples_have_their_stacks_and_weights(packets_of, tmp_path):
    options = known(tmp_path)
    expected = {event: folded(*options, "-e", event) for event in ("cpu-clock", "page-faults")}
    assert stacks_by_event(packets_of(*options)) == expected


def test_inlined_frames(packets_of, shared, subject_symbols):
    options = ["-i", shared / "recordings" / "x86_64" / "dwarf.data", *subject_symbols("x86_64")]
    [stacks] = stacks_by_event(packets_of(*options)).values()
    assert stacks == folded("-f", *options)


def test_hostile_names(packets_of, tmp_path):
    [stacks] = stacks_by_event(packets_of(*hostile(tmp_path))).values()
    assert list(stacks.values()) == [MS] * len(HOSTILE_NAMES)


def test_scheduler_slices_end_on_their_own_cpu(packets_of):
    on_cpu, running, last_state = {}, collections.Counter(), {}
    for packet in packets_of("-i", DATA / "sched" / "workload.data"):
        if not packet.HasField("generic_kernel_task_state_event"):
            continue
        change = packet.generic_kernel_task_state_event
        last_state[change.comm] = change.state
        if change.state == RUNNING:
            assert change.cpu not in on_cpu
            on_cpu[change.cpu] = change.tid, packet.timestamp
        elif on_cpu.get(change.cpu, [None])[0] == change.tid:
            running[change.comm] += packet.timestamp - on_cpu.pop(change.cpu)[1]
    assert not on_cpu and last_state["hog-a"] == DEAD
    summary = json.loads(perfly("sched", "summary", "--json", "-f", "-i", DATA / "sched" / "workload.data").stdout)
    assert running["hog-a"] + running["hog-b"] > 250 * MS
    assert {running["hog-a"], running["hog-b"]} <= {thread["running_ns"] for thread in summary["threads"]}


def test_system_calls_are_slices(packets_of, shared):
    recording = shared / "recordings" / "x86_64" / "syscalls.data"
    packets = packets_of("-i", recording)
    tracks = {packet.track_descriptor.uuid for packet in packets if packet.HasField("track_descriptor")}
    events = [packet.track_event for packet in packets if packet.HasField("track_event")]
    assert {event.track_uuid for event in events} == tracks
    assert sum(event.type == BEGIN for event in events) == sum(event.type == END for event in events) > 0
    traced = [json.loads(line) for line in perfly("trace", "-f", "-i", recording, "--json").stdout.splitlines()]
    assert [event.name for event in events if event.type != END] == [
        call["name"] for call in traced if "number" in call
    ]
    assert any(note.string_value == "SETFL" for event in events for note in event.debug_annotations)
