"""A table from any file or object that holds one."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._covariances import read_array
from ._files import has_suffix, read_parquet
from ._header import Row, Text
from ._reading import Reading, as_array, pa
from ._table import Table

MOST_NUMBERS = 2**28
PACKED = "features"


def read_table(
    source: Any, what: str, reading: Reading, start: Callable[[Text], tuple[Row, bool]], *, spaces: bool = True
) -> Table:
    """A table from a file, a data frame, a dict of columns, or an array, which becomes a single column.

    For a text file, ``start`` gives the first row of the table and whether that is a header. Any other table gets
    a first column that names or numbers its rows, as ``DataFrame.to_csv`` would write it.
    """
    place, index = str(source) if isinstance(source, str | Path) else what, None
    if has_suffix(source, ".npy"):
        source = read_array(Path(source))
    elif has_suffix(source, ".parquet", ".pq"):
        source = read_parquet(Path(source))
    elif isinstance(source, str | Path):
        text = Text(Path(source), reading, spaces=spaces)
        return text.table(*start(text))
    if hasattr(source, "iloc") and source.ndim == 2:
        index, columns = (source.index.name or "", source.index.to_numpy()), list(source.items())
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        index, columns = _arrow_columns(pa.table(source))
    else:
        name = getattr(source, "name", None) or (PACKED if what == "nodes" else what)
        columns = list(source.items()) if isinstance(source, Mapping) else [(name, source)]
    return table_of(place, columns, reading, index)


def _arrow_columns(table: Any) -> tuple[tuple[str, Any] | None, list[tuple[str, Any]]]:
    """The index that pandas stored, if any, and the other columns."""
    columns = list(zip(table.column_names, table.columns, strict=True))
    match (table.schema.pandas_metadata or {}).get("index_columns"):
        case [{"name": name, "start": start, "stop": stop, "step": step}] if len(range(start, stop, step)) == len(
            table
        ):
            return (name or "", np.arange(start, stop, step)), columns
        case [str(name)] if name in table.column_names:
            return ("" if name.startswith("__index") else name, table[name]), [c for c in columns if c[0] != name]
    return None, columns


def table_of(source: str, columns: list[tuple[Any, Any]], reading: Reading, index: Any = None) -> Table:
    cells = [_column(source, values) for _, values in columns]
    if len(sizes := {len(column) for column in cells}) != 1 or 0 in sizes:
        raise ValueError(f"{source} must have columns of one length, with rows; theirs are {sorted(sizes)}")
    name, rows = index or ("", np.arange(len(cells[0])))
    header = [str(name).strip() for name in (name, *(name for name, _ in columns))]
    return Table(source, header, [_column(source, rows), *cells], reading)


def _column(source: str, values: Any) -> Any:
    if hasattr(values, "num_chunks"):
        return values
    if hasattr(values, "toarray"):
        if np.prod(values.shape, dtype=float) > MOST_NUMBERS:
            raise ValueError(f"{source} has the shape {values.shape}, and may have {MOST_NUMBERS} numbers when dense")
        values = values.toarray()
    if hasattr(values, "isna"):
        values = values.astype(object).where(values.notna(), None) if values.isna().any() else values
    if not (array := as_array(values, object if isinstance(values, list) else None)).ndim or array.ndim > 2:
        raise ValueError(f"{source} must be a table, or an array with one or two axes, not of shape {array.shape}")
    if array.dtype != object:
        return array
    if array.ndim == 2:
        return np.array(array.tolist())
    try:
        return pa.chunked_array([pa.array(array, from_pandas=True)])
    except (pa.ArrowException, OverflowError):
        return np.array(["" if cell is None or cell != cell else str(cell) for cell in array])
