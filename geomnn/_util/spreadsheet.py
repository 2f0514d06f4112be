"""Users' text in the CSV files that we write."""

import re
from typing import Any

_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)[-=+@\t\r]")


def as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
