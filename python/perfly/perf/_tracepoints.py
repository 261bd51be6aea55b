"""The running kernel's tracepoints, by name and by id."""

import os

from perfly import _engine
from perfly._errors import Error

_names: dict[int, tuple[bytes, bytes]] = {}


def tracepoint(sys: str, name: str) -> int:
    """The id of a tracepoint, for an evsel's `config`; -1 if there is no such tracepoint."""
    encoded = os.fsencode(sys), os.fsencode(name)
    try:
        number = _engine.tracepoint_id(*encoded)
    except (FileNotFoundError, Error):
        return -1
    _names[number] = encoded
    return number


class Fields:
    """Reads the fields of one tracepoint's samples. The format is looked up on first use."""

    def __init__(self, tracepoint_id: int | None) -> None:
        self._unresolved_id = tracepoint_id
        self._fields: dict[str, tuple[_engine.FormatHandle, int]] = {}

    def names(self) -> list[str]:
        number = self._unresolved_id
        if number is not None:
            found = _engine.find_format(number, *_names.get(number, (b"*", b"*")))
            if found is not None:
                self._fields = {name: (found[0], index) for index, name in enumerate(found[1])}
            self._unresolved_id = None
        return list(self._fields)

    def read(self, name: str, raw: bytes) -> int | str | bytearray | None:
        if name not in self._fields and name not in self.names():
            known = f"its fields are {', '.join(self._fields)}" if self._fields else "it has no tracepoint fields"
            raise AttributeError(f"this sample_event has no attribute {name!r}; {known}")
        return _engine.read_field(*self._fields[name], raw)
