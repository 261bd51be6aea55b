"""Linux perf recordings and live events, with tracepoint fields as attributes.

import perfly
for sample in perfly.open("perf.data").samples("sched:sched_switch"):
    print(sample.time, sample.prev_comm, sample.next_pid)
"""

from perfly._capture import Capture, capture
from perfly._engine import Frame, Sample, SampleIterator
from perfly._engine import version as __version__
from perfly._errors import Error, FormatError, RecordingWarning, UnsupportedError, UsageError
from perfly._events import Event
from perfly._recording import Recording, open
from perfly._table import Table

__all__ = [
    "Capture",
    "Error",
    "Event",
    "FormatError",
    "Frame",
    "Recording",
    "RecordingWarning",
    "Sample",
    "SampleIterator",
    "Table",
    "UnsupportedError",
    "UsageError",
    "__version__",
    "capture",
    "open",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from perfly import dask as dask
    from perfly import perf as perf
else:

    def __getattr__(name: str) -> object:
        """`perfly.dask` and `perfly.perf` are imported on first use."""
        if name not in ("dask", "perf"):
            raise AttributeError(f"module 'perfly' has no attribute {name!r}")
        import importlib

        return importlib.import_module(f"perfly.{name}")
