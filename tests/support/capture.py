"""Helpers for the tests of record, stat, list and archive."""

import contextlib
import os
import struct
import subprocess

from support.environment import perfly

ATTR_FIELDS = """
    type size config period sample_type read_format flags wakeup bp_type config1 config2 branch_sample_type
    regs_user stack_user clockid regs_intr aux_watermark max_stack
""".split()  # noqa: SIM905
NOBODY = 65534


def read_attrs(path):
    data = path.read_bytes()
    entry_size, offset, size = struct.unpack_from("3Q", data, 16)
    places = range(offset, offset + size, entry_size)
    return [dict(zip(ATTR_FIELDS, struct.unpack_from("IIQQQQQIIQQQQIiQIH", data, at), strict=True)) for at in places]


def other_kernel(programs, which, **more):
    """An environment in which programs see the kernel that other_kernel.c describes."""
    library = str(programs / "other_kernel.so")
    return {
        **os.environ,
        "LD_PRELOAD": library,
        "OTHER_KERNEL": which,
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        **more,
    }


def samples(fields, *options, reader=perfly):
    """The words of each line that `script` prints for perf.data, without stacks."""
    return [line.split() for line in reader("script", "-G", "-F", fields, *options).stdout.splitlines()]


def share_of(word, lines):
    return sum(word in line for line in lines) / len(lines)


@contextlib.contextmanager
def running(*command, **options):
    """Starts a command that runs the subject's `ready` step, and waits for that."""
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True, **options)
    try:
        assert process.stdout.readline() == "ready\n"
        yield process
    finally:
        process.kill()
        process.wait()
        process.stdout.close()
