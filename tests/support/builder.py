"""Writes synthetic recordings, in either byte order, as a file, a pipe stream or compressed.

recording = Recording()
event = recording.event("cpu-clock", sample_type=DEFAULT | CALLCHAIN)
recording.comm(10, "app")
recording.mmap(10, 0x1000, 0x1000, "/bin/app")
recording.sample(event, ip=0x1010, pid=10, time=5, callchain=[USER_MARK, 0x1010, 0x1200])
path = recording.write(tmp_path / "perf.data")
"""

import dataclasses
import struct
import subprocess

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE,
 WEIGHT_STRUCT) = (1 << bit for bit in range(25))  # fmt: skip
DEFAULT = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << bit for bit in range(5))
INHERIT, FREQ, SAMPLE_ID_ALL, EXCLUDE_GUEST, DEFER_CALLCHAIN = (1 << bit for bit in (1, 10, 18, 20, 38))
HARDWARE, SOFTWARE, TRACEPOINT, CACHE, RAW_TYPE, BREAKPOINT = range(6)
KERNEL, USER = 1, 2
KERNEL_MARK, USER_MARK, DEFERRED_MARK = (2**64 - n for n in (128, 512, 640))


def padded(data, multiple=8):
    return data + bytes(-len(data) % multiple)


def text(name):
    return padded((name if isinstance(name, bytes) else name.encode()) + b"\0")


@dataclasses.dataclass
class Event:
    name: str | bytes | None
    id: int
    type: int = SOFTWARE
    config: int = 0
    period: int = 1
    sample_type: int = DEFAULT
    read_format: int = 0
    flags: int = SAMPLE_ID_ALL | EXCLUDE_GUEST
    branch_sample_type: int = 0
    regs_user: int = 0
    stack_user: int = 0
    regs_intr: int = 0
    config1: int = 0


def format_file(name, number, fields, print_format='"made up"'):
    """A tracepoint's format. A field is its declaration, offset and size, and whether it is signed."""
    lines = [f"\tfield:{text};\toffset:{at};\tsize:{size};\tsigned:{sign:d};\n" for text, at, size, sign in fields]
    common = sum(" common_" in line for line in lines)
    body = "".join([*lines[:common], "\n" * bool(common), *lines[common:]])
    return f"name: {name}\nID: {number}\nformat:\n{body}\nprint fmt: {print_format}\n"


class Recording:
    def __init__(self, big_endian=False, arch="x86_64", attr_size=128):
        self.order = ">" if big_endian else "<"
        self.attr_size = attr_size
        self.events = []
        self.records = []
        self.formats = {}
        self.features = {3: self.string("host"), 6: self.string(arch), 7: self.pack("II", 4, 4)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, value):
        return self.pack("I", len(text(value))) + text(value)

    def event(self, name="cpu-clock", **attributes):
        self.events.append(Event(name, 100 + len(self.events), **attributes))
        return self.events[-1]

    def tracepoint(self, name, format_text, sample_type=DEFAULT | RAW, **attributes):
        """`name` is system:name; `format_text` is a whole tracefs format file."""
        config = int(format_text.split("ID:")[1].split()[0])
        self.formats.setdefault(name.split(":")[0], []).append(format_text.encode())
        return self.event(name, type=TRACEPOINT, config=config, sample_type=sample_type, **attributes)

    def group(self, leader, size, name="{anon_group}"):
        self.features[17] = self.pack("I", 1) + self.string(name) + self.pack("II", self.events.index(leader), size)

    def build_id(self, path, build_id, mode=USER):
        body = self.pack("i", -1) + build_id.ljust(20, b"\0") + bytes([len(build_id), 0, 0, 0]) + text(path)
        self.features[2] = self.features.get(2, b"") + self.encode(0, body, mode | 1 << 15)

    def encode(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def record(self, kind, body=b"", misc=0):
        self.records.append(self.encode(kind, body, misc))

    def side_band(self, kind, body, misc=0, pid=0, tid=None, time=0, cpu=0, event=None):
        event = event or self.events[0]
        parts = {
            TID: self.pack("ii", pid, pid if tid is None else tid),
            TIME: self.words([time]),
            ID: self.words([event.id]),
            STREAM_ID: self.words([event.id]),
            CPU: self.pack("II", cpu, 0),
            IDENTIFIER: self.words([event.id]),
        }
        trailer = b"".join(part for bit, part in parts.items() if event.sample_type & bit)
        self.record(kind, body + (trailer if event.flags & SAMPLE_ID_ALL else b""), misc)

    def comm(self, pid, name, tid=None, time=0, is_exec=False):
        tid = pid if tid is None else tid
        self.side_band(3, self.pack("ii", pid, tid) + text(name), is_exec << 13, pid, tid, time)

    def mmap(self, pid, start, length, path, offset=0, time=0, executable=True, mode=USER):
        body = self.pack("iiQQQ", pid, pid, start, length, offset) + bytes(24)
        self.side_band(10, body + self.pack("II", 5 if executable else 3, 2) + text(path), mode, pid, time=time)

    def kernel_map(self, start, length, name="[kernel.kallsyms]_text"):
        # Without a release, perfly reads this machine's kallsyms to see whether they fit.
        self.features.setdefault(4, self.string("0.0.0-made-up"))
        self.side_band(1, self.pack("iiQQQ", -1, 0, start, length, start) + text(name), KERNEL)

    def fork(self, pid, parent, tid=None, time=0, synthesized=False):
        tid = pid if tid is None else tid
        self.side_band(7, self.pack("iiiiQ", pid, parent, tid, parent, time), synthesized << 13, parent, time=time)

    def exit(self, pid, tid=None, time=0):
        tid = pid if tid is None else tid
        self.side_band(4, self.pack("iiiiQ", pid, 1, tid, 1, time), 0, pid, tid, time)

    def lost(self, count, time=0, cpu=0):
        self.side_band(2, self.words([self.events[0].id, count]), time=time, cpu=cpu)

    def deferred_chain(self, pid, cookie, chain, time=0):
        self.side_band(22, self.words([cookie, len(chain), *chain]), USER, pid, time=time)

    def round(self):
        self.record(68)

    def sample(self, event, ip=0, pid=1, tid=None, time=0, cpu=0, period=1, addr=0, mode=USER, **tail):
        """The tail: read (words), callchain, raw, branches ((from, to, flags word) each), user_regs, stack, weight,
        data_src, transaction, intr_regs, phys_addr, cgroup, data_page_size, code_page_size, aux."""

        def word(name):
            return self.words([tail.get(name, 0)])

        def registers(name):
            return self.words([2, *tail[name]] if name in tail else [0])

        chain, branches = tail.get("callchain", []), tail.get("branches", [])
        raw = padded(bytes(4) + tail.get("raw", b""))[4:]
        stack, aux = tail.get("stack", b""), padded(tail.get("aux", b""))
        index = [0] if event.branch_sample_type >> 17 & 1 else []
        counters = [0] * len(branches) if event.branch_sample_type >> 19 & 1 else []
        parts = {
            IDENTIFIER: self.words([event.id]),
            IP: self.words([ip]),
            TID: self.pack("ii", pid, pid if tid is None else tid),
            TIME: self.words([time]),
            ADDR: self.words([addr]),
            ID: self.words([event.id]),
            STREAM_ID: self.words([event.id]),
            CPU: self.pack("II", cpu, 0),
            PERIOD: self.words([period]),
            READ: self.words(tail.get("read", [])),
            CALLCHAIN: self.words([len(chain), *chain]),
            RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: self.words([len(branches), *index, *(n for branch in branches for n in branch), *counters]),
            REGS_USER: registers("user_regs"),
            STACK_USER: self.words([len(padded(stack))]) + (padded(stack) + self.words([len(stack)]) if stack else b""),
            WEIGHT | WEIGHT_STRUCT: word("weight"),
            DATA_SRC: word("data_src"),
            TRANSACTION: word("transaction"),
            REGS_INTR: registers("intr_regs"),
            PHYS_ADDR: word("phys_addr"),
            CGROUP: word("cgroup"),
            DATA_PAGE_SIZE: word("data_page_size"),
            CODE_PAGE_SIZE: word("code_page_size"),
            AUX: self.words([len(aux)]) + aux,
        }
        self.record(9, b"".join(part for bit, part in parts.items() if event.sample_type & bit), mode)

    def attr(self, event):
        flags = event.flags.to_bytes(8, "little")
        if self.order == ">":
            flags = bytes(int(f"{byte:08b}"[::-1], 2) for byte in flags)
        head = self.pack(
            "IIQQQQ", event.type, self.attr_size, event.config, event.period, event.sample_type, event.read_format
        )
        rest = self.pack("QQIIQ", event.branch_sample_type, event.regs_user, event.stack_user, 0, event.regs_intr)
        return (head + flags + self.words([0, event.config1, 0]) + rest).ljust(self.attr_size, b"\0")[: self.attr_size]

    def tracing_data(self):
        def sized(content):
            return self.words([len(content)]) + content

        page = (
            b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
            b"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
        )
        data = b"\x17\x08\x44tracing0.6\0" + bytes([self.order == ">", 8]) + self.pack("I", 4096)
        data += (
            b"header_page\0" + sized(page) + b"header_event\0" + sized(b"\n") + self.pack("II", 0, len(self.formats))
        )
        for system, formats in self.formats.items():
            data += system.encode() + b"\0" + self.pack("I", len(formats)) + b"".join(map(sized, formats))
        return padded(data + self.pack("IIQ", 0, 0, 0))

    def all_features(self):
        features = dict(self.features)
        if all(event.name is not None for event in self.events):
            features[12] = self.pack("II", len(self.events), self.attr_size) + b"".join(
                self.attr(event) + self.pack("I", 1) + self.string(event.name) + self.words([event.id])
                for event in self.events
            )
        return dict(sorted(features.items()))

    def data(self, compressed):
        """`compressed` is the type of compressed record, 81 or 83. Inner records straddle the payloads."""
        if not compressed:
            return b"".join(self.records)
        inner = b"".join(record for record in self.records if record != self.encode(68, b""))
        packed = subprocess.run(["zstd", "-1"], input=inner, capture_output=True, check=True).stdout
        payloads = [packed[at : at + 999] for at in range(0, len(packed), 999)]
        if compressed == 83:
            payloads = [self.words([len(payload)]) + padded(payload) for payload in payloads]
        return b"".join(self.encode(compressed, payload) for payload in payloads)

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def pipe_bytes(self, compressed=None):
        parts = [self.magic(), self.words([16])]
        parts += [self.encode(64, self.attr(event) + self.words([event.id])) for event in self.events]
        parts += [self.encode(80, self.words([number]) + body) for number, body in self.all_features().items()]
        if self.formats:
            parts += [self.encode(66, self.pack("II", len(self.tracing_data()), 0)), self.tracing_data()]
        return b"".join(parts) + self.data(compressed)

    def file_bytes(self, compressed=None):
        features = ({1: self.tracing_data()} if self.formats else {}) | self.all_features()
        ids = self.words([event.id for event in self.events])
        attrs = b"".join(self.attr(event) + self.words([104 + 8 * n, 8]) for n, event in enumerate(self.events))
        data = self.data(compressed)
        data_offset = 104 + len(ids) + len(attrs)
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for body in features.values():
            table += self.words([offset, len(body)])
            offset += len(body)
        bitmap = [sum(1 << n % 64 for n in features if n // 64 == word) for word in range(4)]
        sections = [104 + len(ids), len(attrs), data_offset, len(data), 0, 0]
        header = self.magic() + self.words([104, self.attr_size + 16, *sections, *bitmap])
        return header + ids + attrs + data + table + b"".join(features.values())

    def write(self, path, pipe=False, compressed=None):
        path.write_bytes(self.pipe_bytes(compressed) if pipe else self.file_bytes(compressed))
        return path
