"""Delimited text to a rectangle of cells."""

import csv
import io
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrow.arrays import Ints
from headrow.data.limits import require_memory
from headrow.errors import InputError, count
from headrow.io.layout import Layout, split_rows

INVISIBLE = " \t\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\ufeff"
_BYTES_A_BYTE = 20  # Each cell becomes a Python string.


def split_cells(data: bytes, layout: Layout, source: str) -> tuple[NDArray[Any], Ints]:
    """The header and the rows below it that hold anything, as a rectangle of text, and their numbers in the file."""
    require_memory(
        _BYTES_A_BYTE * len(data), f"Reading {source} as a table", "Leave out the columns that you do not need."
    )
    reader: Any = split_rows(io.StringIO(data[layout.start :].decode()), layout.separator, strict=True)
    rows: list[list[str]] = []
    numbers, number = [], layout.row
    try:
        for row in reader:
            if row and (row[0].strip(INVISIBLE) or "".join(row).strip(INVISIBLE)) and not (rows and row[0][:2] == "# "):
                rows.append(row)
                numbers.append(number)
            number = layout.row + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, row {number}: a quotation mark is not closed, or has text after it ({error}). "
            "Mend the row, or export the file again if it is truncated."
        ) from error
    if not rows:
        raise InputError(f"{source} is empty. Export it again.")
    return _rectangle(rows, numbers, source, layout.separator), np.array(numbers)


def _rectangle(rows: list[list[str]], numbers: list[int], source: str, separator: str) -> NDArray[Any]:
    """Rows of equal length, allowing for trailing separators and for R's header, which skips the row names."""
    if len(set(map(len, rows))) > 1:
        if _has_row_names(rows, separator):
            rows[0] = ["", *rows[0]]
        width = max(position for position, name in enumerate(rows[0], 1) if name.strip(INVISIBLE))
        for row, number in zip(rows, numbers, strict=True):
            if len(row) < width or "".join(row[width:]).strip(INVISIBLE):
                raise InputError(
                    f"{source}, row {number}: found {count(len(row), 'cell')}, but the header in row {numbers[0]} has "
                    f"{width}. Mend the ragged row (a missing value is NA; a cell that holds {separator!r} needs "
                    "quotes), or export the file again if it is truncated."
                )
        rows = [row[:width] for row in rows]
    return np.fromiter(chain.from_iterable(rows), object).reshape(len(rows), -1)


def _has_row_names(rows: list[list[str]], separator: str) -> bool:
    header, *body = rows
    if 2 * sum(len(row) == len(header) + 1 for row in body) <= len(body) or not any(row[-1].strip() for row in body):
        return False
    # A decimal comma in a comma-separated file also gives each row one cell more.
    split_numbers = separator == "," and all(row[-1].isdigit() for row in body) and not body[0][0].isdigit()
    return not split_numbers and len({row[0] for row in body}) == len(body)
