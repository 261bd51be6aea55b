"""The exceptions and the warning. The engine looks them up here by name."""

import sys


class Error(Exception):
    """Anything that perfly cannot do, other than find a file or get permission."""

    __module__ = "perfly"

    def __init__(self, message: str, path: str | None = None, offset: int | None = None) -> None:
        super().__init__(message)
        self.path = path
        self.offset = offset


class UsageError(Error, ValueError):
    """What was asked for makes no sense, or is not in the recording."""

    __module__ = "perfly"


class FormatError(Error):
    """The input is not a recording, or is too damaged to read."""

    __module__ = "perfly"


class UnsupportedError(Error):
    """The input is valid, but perfly or this machine does not support it."""

    __module__ = "perfly"


class RecordingWarning(UserWarning):
    """Damage that was stepped over, lost samples, or symbols that did not match."""

    __module__ = "perfly"


def warn(message: str) -> None:
    """Issues a RecordingWarning at the nearest line outside this package."""
    import warnings

    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == "perfly":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RecordingWarning, stacklevel=level)
