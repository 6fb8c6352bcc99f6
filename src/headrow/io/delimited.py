"""Delimited text to a rectangle of cells."""

import csv
import io
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headrow.arrays import Ints
from headrow.data.limits import require_memory
from headrow.errors import InputError, count
from headrow.io.layout import Layout, split_rows
from headrow.io.text import INVISIBLE

_BYTES_A_BYTE = 20  # Each cell may become a Python string.
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True, eq=False)
class Grid:
    """A header and the rows below it. Most cells repeat, so work on the distinct ones is quick.

    codes: rows x columns, each cell's position in `texts`.
    rows: each row's number in the file.
    """

    codes: Ints
    texts: NDArray[Any]
    rows: Ints

    @classmethod
    def of(cls, cells: NDArray[Any], first_row: int = 0) -> "Grid":
        codes, texts = pd.factorize(cells.ravel("F"))
        return cls(np.reshape(codes, cells.shape, order="F"), texts, first_row + np.arange(len(cells)))


def split_cells(data: bytes, layout: Layout, source: str) -> Grid:
    require_memory(
        _BYTES_A_BYTE * len(data), f"Reading {source} as a table", "Leave out the columns that you do not need."
    )
    data = data[layout.start :]
    return _regular(data.rstrip(b"\n"), layout) or _row_by_row(data, layout, source)


def _regular(data: bytes, layout: Layout) -> Grid | None:
    """pandas is three times as fast, but hides short rows and stray quotes. So it gets only text that has none."""
    separator = layout.separator
    if separator == " " or b"\n# " in data or b'\n"# ' in data:
        return None
    options = {"quoting": csv.QUOTE_NONE, "skip_blank_lines": False, "na_filter": False, "low_memory": False}
    try:
        cells = pd.read_csv(io.BytesIO(data), sep=separator, header=None, dtype=object, **options).to_numpy()
    except ValueError:  # A long row.
        return None
    if data.count(separator.encode()) != cells.size - len(cells):
        return None
    grid = Grid.of(cells, layout.row)
    quoted = [position for position, text in enumerate(grid.texts) if '"' in text]
    if not all(map(_QUOTED.fullmatch, grid.texts[quoted])):
        return None
    grid.texts[quoted] = [text[1:-1] for text in grid.texts[quoted]]
    return grid


def _row_by_row(data: bytes, layout: Layout, source: str) -> Grid:
    reader: Any = split_rows(map(bytes.decode, io.BytesIO(data)), layout.separator, strict=True)
    rows: list[list[str]] = []
    numbers, number = [], layout.row
    try:
        for row in reader:
            if "".join(row).strip(INVISIBLE) and not (rows and row[0].startswith("# ")):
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
    if len(set(map(len, rows))) > 1:
        rows = _evened(rows, numbers, source, layout.separator)
    return replace(Grid.of(np.array(rows, dtype=object)), rows=np.array(numbers))


def _evened(rows: list[list[str]], numbers: list[int], source: str, separator: str) -> list[list[str]]:
    """Rows of equal length, allowing for trailing separators and for R's header, which skips the row names."""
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
    return [row[:width] for row in rows]


def _has_row_names(rows: list[list[str]], separator: str) -> bool:
    header, *body = rows
    if 2 * sum(len(row) == len(header) + 1 for row in body) <= len(body) or not any(row[-1].strip() for row in body):
        return False
    # A decimal comma in a comma-separated file also gives each row one cell more.
    split_numbers = separator == "," and all(row[-1].isdigit() for row in body) and not body[0][0].isdigit()
    return not split_numbers and len({row[0] for row in body}) == len(body)
