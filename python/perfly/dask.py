"""Many recordings as one Dask DataFrame. Needs dask, pandas and pyarrow."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

import dask.dataframe
import pandas
import pyarrow

import perfly
from perfly._options import absolute, names, normalise

if TYPE_CHECKING:
    from perfly._types import Names, Options, Path

__all__ = ["read"]


def read(
    paths: Path | Iterable[Path],
    event: Names | None = None,
    columns: Names | None = None,
    *,
    path_column: str | None = "path",
    **options: Unpack[Options],
) -> dask.dataframe.DataFrame:
    """A partition for each recording, which is read where it is computed. A single path may have wildcards.

    The other arguments are those of `Recording.table`. The first recording sets the columns and their types;
    `path_column` is one more, which says where each row came from.
    """
    files = _expand(paths)
    events = None if event is None else names(event)
    settings: Any = normalise(options)
    with perfly.open(files[0], **settings) as first:
        schema = pyarrow.schema(first.table(events, columns))
    if path_column in schema.names:
        raise perfly.UsageError(f"{path_column!r} is a column already; choose another path_column")
    # Kept as they are, Arrow's types need no conversion and do not change when a value is missing.
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_map(
            _read_partition,
            files,
            args=[events, schema, path_column, settings],
            meta=_to_frame(schema.empty_table(), "", path_column),
            label="perfly-read",
        )


def _expand(paths: Path | Iterable[Path]) -> list[str]:
    if isinstance(paths, str | bytes | os.PathLike):
        pattern = os.fsdecode(paths)
        paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern)) or [pattern]
    files = [absolute(path) for path in paths]
    if not files:
        raise perfly.UsageError("no recordings were named")
    return files


def _read_partition(path: str, events: list[str] | None, schema: Any, path_column: str | None, settings: Any) -> Any:
    with perfly.open(path, **settings) as recording:
        try:
            table = pyarrow.table(recording.table(events, schema.names)).cast(schema)
        except (perfly.UsageError, pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError) as error:
            raise perfly.UsageError(f"{path}: {error}", path) from error
    return _to_frame(table, path, path_column)


def _to_frame(table: Any, path: str, path_column: str | None) -> Any:
    if path_column is not None:
        text = os.fsencode(path).decode(errors="backslashreplace")
        table = table.append_column(path_column, pyarrow.repeat(text, len(table)))
    return table.to_pandas(types_mapper=pandas.ArrowDtype)
