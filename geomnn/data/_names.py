"""Looking up names, which are Arrow arrays of text, at the speed of arrays."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ._reading import pa, pc
from ._table import Table

_MOST_DIGITS = 9  # So many fit into int32.


def numbered(count: int, first: int = 0) -> Any:
    return pa.chunked_array([np.arange(first, first + count)]).cast(pa.string())


def joined(*texts: Any) -> Any:
    return pa.chunked_array([chunk for text in texts for chunk in text.chunks], pa.string())


def _are_plain_numbers(text: Any) -> bool:
    """So that equal numbers are equal names, which ``007`` and ``7`` are not."""
    if not pc.all(pc.ascii_is_decimal(text)).as_py() or pc.max(pc.binary_length(text)).as_py() > _MOST_DIGITS:
        return False
    return not pc.any(pc.not_equal(text.filter(pc.starts_with(text, "0")), "0")).as_py()


def _codes(*texts: Any) -> tuple[np.ndarray, int, Any]:
    """Numbers below a bound that are equal where the texts are, the bound, and the values that they stand for.

    Small whole numbers are their own codes, with no such values, which spares the time of hashing them.
    """
    values = joined(*texts)
    codes = np.empty(len(values), np.int32)
    if all(map(_are_plain_numbers, texts)):
        _fill(codes, (chunk.cast(pa.int32()) for chunk in values.chunks))
        if (bound := int(codes.max()) + 1) <= 2 * len(codes):
            return codes, bound, None
        values = pa.chunked_array([codes])
    chunks = pc.dictionary_encode(values).chunks
    _fill(codes, (chunk.indices for chunk in chunks))
    return codes, len(chunks[-1].dictionary), chunks[-1].dictionary


def _fill(out: np.ndarray, chunks: Iterable[Any]) -> None:
    start = 0
    for chunk in chunks:
        out[start : (start := start + len(chunk))] = chunk.to_numpy()


class Names(NamedTuple):
    """The names of the nodes, and where they stand. The rows of a ``table`` may repeat a name, which is an error."""

    text: Any
    place: str
    table: Table | None = None

    def look_up(self, *texts: Any) -> np.ndarray:
        """For each of the texts in turn, the row that holds it, or -1."""
        codes, bound, _ = _codes(self.text, *texts)
        own, rows = codes[: len(self.text)], np.full(bound, -1, np.int32)
        numbers = np.arange(len(own), dtype=np.int32)
        rows[own[::-1]] = numbers[::-1]
        if self.table is not None and (repeats := np.flatnonzero(rows[own] != numbers)).size:
            first = self.table.place(rows[own[row := repeats[0]]])
            raise self.table.error(
                row, f"the node {self.text[row].as_py()!r} is a duplicate of {first} in {self.place}"
            )
        return rows[codes[len(own) :]]


def enumerate_names(*texts: Any) -> tuple[Any, np.ndarray]:
    """The different texts, in order if they are small whole numbers, and the place of each text among them."""
    codes, bound, distinct = _codes(*texts)
    if distinct is None:
        occurs = np.zeros(bound, bool)
        occurs[codes] = True
        distinct, codes = np.flatnonzero(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[codes]
    return pa.chunked_array([distinct]).cast(pa.string()), codes
