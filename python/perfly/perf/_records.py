"""The kernel's records as objects."""

import os
import struct
import sys
from collections.abc import Mapping
from typing import Any

from perfly import _engine
from perfly.perf import _constants as constants
from perfly.perf._evsel import Opener

HEADER = struct.Struct("=IHH")
ABSENT = 2**64 - 1


class Record:
    """What every kind of record has. Of the `sample_` members, those not recorded are 0, -1 or all ones."""

    def __init__(self, record: bytes, event: Opener, event_id: int) -> None:
        self.type: int
        self.misc: int
        self.type, self.misc, _ = HEADER.unpack_from(record)
        values = _engine.decode_record(event.layout, record)
        if self.type != constants.RECORD_SAMPLE and not event.sample_id_all:
            values, event_id = (0, -1, -1, ABSENT, 0, ABSENT, ABSENT, values[7], 2**32 - 1, b""), ABSENT
        self.sample_ip, self.sample_pid, self.sample_tid, self.sample_time, self.sample_addr = values[:5]
        self.sample_stream_id, self.sample_period, self.sample_cpu, self._raw = values[6:]
        self.sample_id = event_id if event.sample_type & constants.SAMPLE_ID else ABSENT
        self._fields = event.fields
        self._parse(record[HEADER.size :])

    def _parse(self, body: bytes) -> None:
        """Sets the members of this kind of record."""


def text_at(body: bytes, offset: int) -> str:
    return os.fsdecode(body[offset:].partition(b"\0")[0])


class sample_event(Record):
    """A sample. With SAMPLE_RAW, a tracepoint's fields are attributes; arrays that are not text are bytearrays."""

    def __getattr__(self, name: str) -> Any:
        if name == "_fields":
            raise AttributeError(name)
        return self._fields.read(name, self._raw)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields.names()]

    def __repr__(self) -> str:
        return "{ type: sample }"


class mmap_event(Record):
    """A new mapping."""

    pid: int
    tid: int
    start: int
    len: int
    pgoff: int

    def _parse(self, body: bytes) -> None:
        self.pid, self.tid, self.start, self.len, self.pgoff = struct.unpack_from("=IIQQQ", body)
        self.filename = text_at(body, 32)

    def __repr__(self) -> str:
        place = f"start: {c_hex(self.start)}, length: {c_hex(self.len)}, offset: {c_hex(self.pgoff)}"
        return f"{{ type: mmap, pid: {self.pid}, tid: {self.tid}, {place}, filename: {self.filename} }}"


class lost_event(Record):
    """Records that did not fit the ring buffer."""

    id: int
    lost: int

    def _parse(self, body: bytes) -> None:
        self.id, self.lost = struct.unpack_from("=QQ", body)

    def __repr__(self) -> str:
        return f"{{ type: lost, id: {c_hex(self.id)}, lost: {c_hex(self.lost)} }}"


class comm_event(Record):
    """A thread's new name."""

    pid: int
    tid: int

    def _parse(self, body: bytes) -> None:
        self.pid, self.tid = struct.unpack_from("=II", body)
        self.comm = text_at(body, 8)

    def __repr__(self) -> str:
        return f"{{ type: comm, pid: {self.pid}, tid: {self.tid}, comm: {self.comm} }}"


class task_event(Record):
    """A fork or an exit."""

    pid: int
    ppid: int
    tid: int
    ptid: int
    time: int

    def _parse(self, body: bytes) -> None:
        self.pid, self.ppid, self.tid, self.ptid, self.time = struct.unpack_from("=IIIIQ", body)

    def __repr__(self) -> str:
        kind = "fork" if self.type == constants.RECORD_FORK else "exit"
        ids = f"pid: {self.pid}, ppid: {self.ppid}, tid: {self.tid}, ptid: {self.ptid}"
        return f"{{ type: {kind}, {ids}, time: {self.time}}}"


class throttle_event(Record):
    """The kernel stopped or resumed an event that fired too often."""

    time: int
    id: int
    stream_id: int

    def _parse(self, body: bytes) -> None:
        self.time, self.id, self.stream_id = struct.unpack_from("=QQQ", body)

    def __repr__(self) -> str:
        kind = "throttle" if self.type == constants.RECORD_THROTTLE else "unthrottle"
        return f"{{ type: {kind}, time: {self.time}, id: {self.id}, stream_id: {self.stream_id} }}"


class read_event(Record):
    """The count of a thread that has ended."""

    pid: int
    tid: int

    def _parse(self, body: bytes) -> None:
        self.pid, self.tid = struct.unpack_from("=II", body)

    def __repr__(self) -> str:
        return f"{{ type: read, pid: {self.pid}, tid: {self.tid} }}"


class switch_event(Record):
    """A context switch. Only for events on whole CPUs does the kernel name the other thread."""

    next_prev_pid: int
    next_prev_tid: int

    def _parse(self, body: bytes) -> None:
        names_other = self.type == constants.RECORD_SWITCH_CPU_WIDE
        own = self.sample_pid, self.sample_tid
        self.next_prev_pid, self.next_prev_tid = struct.unpack_from("=II", body) if names_other else own

    def __repr__(self) -> str:
        other = f"next_prev_pid: {self.next_prev_pid}, next_prev_tid: {self.next_prev_tid}"
        leaves = bool(self.misc & constants.RECORD_MISC_SWITCH_OUT)
        return f"{{ type: context_switch, {other}, switch_out: {leaves:d} }}"


def c_hex(number: int) -> str:
    return hex(number) if number else "0"


CLASSES: dict[int, type[Record]] = {
    constants.RECORD_MMAP: mmap_event,
    constants.RECORD_LOST: lost_event,
    constants.RECORD_COMM: comm_event,
    constants.RECORD_EXIT: task_event,
    constants.RECORD_THROTTLE: throttle_event,
    constants.RECORD_UNTHROTTLE: throttle_event,
    constants.RECORD_FORK: task_event,
    constants.RECORD_READ: read_event,
    constants.RECORD_SAMPLE: sample_event,
    constants.RECORD_SWITCH: switch_event,
    constants.RECORD_SWITCH_CPU_WIDE: switch_event,
}


def parse_record(record: bytes, events: Mapping[int, Opener]) -> Record | None:
    """None for a kind of record that perf's module has no class for."""
    kind = CLASSES.get(HEADER.unpack_from(record)[0])
    event_id = int.from_bytes(record[8:16] if kind is sample_event else record[-8:], sys.byteorder)
    event = events.get(event_id)
    return None if kind is None or event is None else kind(record, event, event_id)
