"""The text of a cell, as the user sees it."""

import math
import unicodedata
from collections.abc import Callable
from datetime import datetime

import numpy as np
import pandas as pd

from headrow.io.formulas import unescape

INVISIBLE = " \t\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\ufeff"


def as_text(cell: object) -> str:
    """A typed cell as a user would write it: the line 775 is not '775.0'."""
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return "" if cell is None or cell is pd.NA else str(cell).strip(INVISIBLE)


def clean(cell: str) -> str:
    """Without what the eye cannot see: stray blanks, accents stored apart, and our own guard against formulas."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")
    cell = cell.strip(INVISIBLE)
    return unescape(cell) if "'" in cell else cell


def cleaner(text: str) -> Callable[[str], str]:
    """What the cells of `text` need: a glance shows that most need only be stripped."""
    return str.strip if text.isascii() and "'" not in text else clean


def cell_text(cell: object) -> str:
    return clean(as_text(cell))
