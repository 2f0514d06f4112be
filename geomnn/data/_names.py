"""Looking up names, which are Arrow arrays of text, at the speed of arrays."""

from typing import Any

import numpy as np

from ._reading import pa, pc

_MOST_DIGITS = 9


def numbered(count: int, first: int = 0) -> Any:
    return pa.chunked_array([np.arange(first, first + count)]).cast(pa.string())


def joined(*texts: Any) -> Any:
    return pa.chunked_array([chunk for text in texts for chunk in text.chunks], pa.string())


def _are_plain_numbers(text: Any) -> bool:
    """So that equal numbers are equal names, which ``007`` and ``7`` are not."""
    if not pc.all(pc.ascii_is_decimal(text)).as_py() or pc.max(pc.binary_length(text)).as_py() > _MOST_DIGITS:
        return False
    return not pc.any(pc.not_equal(text.filter(pc.starts_with(text, "0")), "0")).as_py()


def _codes(*texts: Any) -> tuple[np.ndarray, int]:
    """Numbers below the bound that are equal where the texts are. Small whole numbers are their own, unhashed."""
    codes, bound = joined(*texts), np.inf
    if all(map(_are_plain_numbers, texts)):
        codes = codes.cast(pa.int32())
        bound = pc.max(codes).as_py() + 1
    if bound > 2 * len(codes):
        chunks = pc.dictionary_encode(codes).chunks
        codes, bound = pa.chunked_array([chunk.indices for chunk in chunks]), len(chunks[-1].dictionary)
    return codes.to_numpy(), int(bound)


def _first_places(codes: np.ndarray, bound: int) -> np.ndarray:
    places = np.full(bound, -1, np.int32)
    places[codes[::-1]] = np.arange(len(codes), dtype=np.int32)[::-1]
    return places


def look_up(names: Any, *texts: Any) -> np.ndarray:
    """For each of the texts in turn, the first row of ``names`` that holds it, or -1."""
    codes, bound = _codes(names, *texts)
    return _first_places(codes[: len(names)], bound)[codes[len(names) :]]


def enumerate_names(*texts: Any) -> tuple[Any, np.ndarray]:
    """The different texts, in order if they are small whole numbers, and the place of each text among them."""
    codes, bound = _codes(*texts)
    places = _first_places(codes, bound)
    codes = np.cumsum(places >= 0, dtype=np.int32)[codes]
    codes -= 1
    return joined(*texts).take(places[places >= 0]), codes


def first_repeat(names: Any) -> tuple[int, int] | None:
    """The first row whose name stood in an earlier one, and that one."""
    codes, bound = _codes(names)
    earlier = _first_places(codes, bound)[codes]
    repeats = np.flatnonzero(earlier != np.arange(len(names), dtype=np.int32))
    return (int(repeats[0]), int(earlier[repeats[0]])) if repeats.size else None
