"""A text file as UTF-8. chardet finds its encoding."""

import codecs
import functools
import itertools
import re
import unicodedata
from pathlib import Path

import numpy as np

from ._files import read_bytes
from ._reading import Reading

# chardet reads at least so many bytes past the first that is not ASCII.
_EVIDENCE = 2**20
# In UTF-8 the combining accents start with this byte, and text without so high a byte needs no normalising.
_FIRST_COMBINING = 0xCC
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ODD_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"


def read_utf8(path: Path, reading: Reading) -> bytes:
    """With a line feed at the end of every line."""
    data = read_bytes(path)
    if not _is_ascii(data):
        data = _decoded(path, data, reading)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"%%MatrixMarket matrix coordinate"):
        # The line after its comments holds the sizes.
        data = re.sub(rb"\A(?:%.*\n)+", rb"\g<0>% ", data)
    return data if data.endswith(b"\n") else data + b"\n"


def _is_ascii(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


def _decoded(path: Path, data: bytes, reading: Reading) -> bytes:
    """chardet only tells Unicode from one code page: a table's few names are too little text to tell pages apart."""
    import chardet

    page = reading.encoding or "cp1252"
    size = _EVIDENCE + next(at for at in itertools.count(0, _EVIDENCE) if not _is_ascii(data[at : at + _EVIDENCE]))
    found = chardet.detect(
        data, max_bytes=size + _EVIDENCE, include_encodings=(*_UNICODE, page), no_match_encoding=page
    )
    if found["encoding"] is None:
        raise ValueError(f"{path} is not text; save a workbook as CSV, and give a compressed file its suffix")
    try:
        text = data.decode(found["encoding"])
    except UnicodeError as error:
        raise ValueError(f"{path} is neither Unicode nor {page}; name its code page with --encoding") from error
    if reading.encoding is None and codecs.lookup(found["encoding"]).name == page:
        reading.notes.append(f"{path}: it is not Unicode, and is read as Windows-1252; --encoding names another")
    plain = functools.reduce(lambda text, space: text.replace(space, " "), _ODD_SPACES, text)
    if found["encoding"] != "utf-8" or np.frombuffer(data, np.uint8).max() >= _FIRST_COMBINING:
        plain = unicodedata.normalize("NFC", plain)
    return data if plain is text and found["encoding"] == "utf-8" else plain.encode()
