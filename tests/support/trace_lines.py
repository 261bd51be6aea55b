"""Reading the output of `perfly trace`."""

import json
import re

from support.environment import perfly

LINE = re.compile(r" *(?:\?|[\d.]+) \([ \d.ms]+\): (?P<thread>.*?/\d+) (?P<text>.*)")


def without_padding(text):
    return re.sub(r"\) +(= |\.\.\.$)", r") \1", text)


def calls_in(output):
    """Each line without its time, thread and padding."""
    return [without_padding(match["text"]) for match in map(LINE.fullmatch, output.split("\n")) if match]


def replay(path, *options):
    return calls_in(perfly("trace", "-i", path, *options).stdout)


def objects_in(output):
    return [json.loads(line) for line in output.split("\n") if line]


def assert_in_order(expected, lines):
    """'$' in an expected line stands for any text."""
    remaining = iter(lines)
    for wanted in expected:
        pattern = re.compile(".*".join(map(re.escape, wanted.split("$"))))
        alike = "\n".join(line for line in lines if line.startswith(wanted.split("(")[0] + "("))
        assert any(map(pattern.fullmatch, remaining)), f"no line\n{wanted}\namong\n{alike}"
