"""A recording's events, and choosing among them by name."""

from __future__ import annotations

from perfly._errors import UsageError
from perfly._options import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from perfly._types import Names

SOFTWARE, TRACEPOINT, DUMMY = 1, 2, 9


class Event:
    """One recorded event. `fields` maps the names of a tracepoint's fields to their C types."""

    __module__ = "perfly"

    name: str
    type: int
    config: int
    sample_type: int
    frequency: int | None
    period: int | None
    fields: dict[str, str]

    def __init__(self, **members: Any) -> None:
        vars(self).update(members)

    def __repr__(self) -> str:
        return f"<Event {self.name}>"


def is_dummy(event: Event) -> bool:
    """The recorder adds such an event only to learn of threads and maps."""
    return (event.type, event.config) == (SOFTWARE, DUMMY)


def short_names(event: Event) -> list[str]:
    """sched:sched_switch is also sched_switch; cycles:u, cycles/period=9/ and cpu_core/cycles/ are also cycles."""
    head, *terms = event.name.split("/")
    if event.type == TRACEPOINT:
        return [":".join(head.split(":")[:2]), *head.split(":")[1:2]]
    return [head.split(":")[0], *(term.split(",")[0].split(":")[0] for term in terms[:1])]


def matching(events: Sequence[Event], pattern: str) -> list[int]:
    exact = [index for index, event in enumerate(events) if event.name == pattern]
    if exact:
        return exact
    from fnmatch import fnmatchcase

    return [
        index
        for index, event in enumerate(events)
        if any(fnmatchcase(name, pattern) for name in (event.name, *short_names(event)))
    ]


def choose(events: Sequence[Event], patterns: Names | None) -> list[int]:
    """The indices of the events that the patterns name; of all, without patterns."""
    if patterns is None:
        return [index for index, event in enumerate(events) if not is_dummy(event)]
    chosen: set[int] = set()
    for pattern in names(patterns):
        if not isinstance(pattern, str):
            raise TypeError(f"an event is named by text, not by {pattern!r}")
        found = matching(events, pattern)
        if not found:
            known = ", ".join(event.name for event in events if not is_dummy(event))
            raise UsageError(f"the recording has no event {pattern!r}; it has {known}")
        chosen.update(found)
    return sorted(chosen)
