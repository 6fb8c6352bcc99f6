"""Any source as a table of text that remembers where each cell came from."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headrow import journal
from headrow.arrays import Floats, Ints, Mask
from headrow.data.columns import role_of
from headrow.errors import InputError, count
from headrow.io import Source
from headrow.io.containers import pick, read_objects, read_sheets
from headrow.io.delimited import INVISIBLE, Grid, split_cells
from headrow.io.files import file_kind, locate, read_utf8
from headrow.io.formulas import unescape
from headrow.io.layout import SAMPLE_ROWS, find_header, find_layout
from headrow.io.numbers import (
    MISSING_NUMBERS,
    Mark,
    is_ambiguous,
    is_missing,
    looks_numeric,
    proven_marks,
    to_number,
    to_numbers,
)

_EVIDENCE = 500  # The cells that tell whether a column holds numbers, and with which decimal mark.


@dataclass(frozen=True, eq=False)
class Table:
    """header: the first row below any titles. A name may be blank or repeated.
    cells: rows x columns of text without stray blanks; no row is empty.
    rows: each row's number in the file, for messages.
    separator: None for a workbook or a frame, whose numbers always have a decimal point.
    title: the text above the header.
    """

    header: tuple[str, ...]
    cells: NDArray[Any]
    rows: Ints
    source: str
    separator: str | None = None
    title: str = ""

    def __getitem__(self, column: str) -> NDArray[Any]:
        if self.header.count(column) > 1:
            raise InputError(f"{self.source} has {self.header.count(column)} columns named '{column}'. Rename them.")
        return self.cells[:, self.header.index(column)]

    def take(self, rows: Mask | slice) -> "Table":
        return replace(self, cells=self.cells[rows], rows=self.rows[rows])

    def headless(self) -> "Table":
        """The same table with its header as a row of data."""
        cells = np.vstack([np.array(self.header, dtype=object), self.cells])
        first = self.rows[0] - 1 if len(self.rows) else 1
        return replace(self, header=("",) * len(self.header), cells=cells, rows=np.r_[first, self.rows])

    def place(self, row: int, column: str) -> str:
        return f"{self.source}, row {self.rows[row]}, column '{column}'"

    def is_numeric(self, column: str) -> bool:
        """Whether a column is meant to hold numbers, though some cells may not."""
        cells = set(islice(filterfalse(is_missing, self[column]), _EVIDENCE))
        return 2 * sum(map(looks_numeric, cells)) >= len(cells)

    def names(self, column: str) -> NDArray[Any]:
        """A column in which no cell may be blank."""
        if not all(self[column]):
            blank = self[column] == ""
            raise InputError(
                f"{self.place(int(blank.argmax()), column)}: the name is blank (in {count(int(blank.sum()), 'row')}). "
                "Fill it in, also below merged cells, or delete the row."
            )
        return self[column]

    def labels(self, column: str) -> NDArray[Any]:
        """A column of text, with "" for a missing-value code."""
        blanks = [cell for cell in set(self[column]) if is_missing(cell) or cell == "-999"]
        return np.where(np.isin(self[column], blanks), "", self[column]) if blanks else self[column]

    def labelled(self) -> "Table":
        """With 'column 3' for a blank name in the header."""
        header = [name or f"column {position}" for position, name in enumerate(self.header, 1)]
        return replace(self, header=tuple(header))

    def numbers(self, column: str) -> Floats:
        """A column as floats, NaN where it holds a missing-value code. Text is an error."""
        codes, cells = pd.factorize(self[column])
        values = to_numbers(cells)
        with_comma = np.isnan(values)
        two_ways = values.round(3) == values
        two_ways[two_ways] = [is_ambiguous(cell) for cell in cells[two_ways]]
        if two_ways.any() and self._mark(column, cells, cells[two_ways]) == ",":
            with_comma |= two_ways
        values[with_comma] = [to_number(cell, ",") for cell in cells[with_comma]]
        for cell in cells[np.isnan(values)]:
            if cell.lower().lstrip("+-") in ("inf", "infinity"):  # R's result of a division by zero.
                journal.note(f"{self.source}: took the infinite values in '{column}' for missing ones.")
            elif not is_missing(cell):
                raise InputError(
                    f"{self._place_of(cell, column)}: found the text '{cell}' where a number should be. "
                    "Correct it, or write NA for a missing value."
                )
        values[np.isin(values, MISSING_NUMBERS)] = np.nan
        return np.asarray(values[codes])

    def _mark(self, column: str, cells: NDArray[Any], two_ways: NDArray[Any]) -> Mark:
        """What '1,234' or '1.234' means: as the column's other numbers show, or else the table's."""
        dotted = [cell for cell in two_ways if "." in cell]
        cell = (dotted or two_ways)[0]
        marks = proven_marks(cells[:_EVIDENCE]) or self._proven_marks
        if len(marks) != 1:
            # Among whole numbers such as 987, a text's '1.234' is as likely a thousand as a one.
            hundreds = self.separator in (";", "\t") and any(len(other) == 3 and other.isdigit() for other in cells)
            marks = {"."} if len(dotted) == len(two_ways) and not hundreds else set()
            marks |= {","} if not dotted and self.separator == ";" else set()
        # A workbook's own numbers have a point, whatever its text cells have.
        if not marks or (marks == {","} and dotted and self.separator in (None, ",")):
            raise InputError(
                f"{self._place_of(cell, column)}: '{cell}' is ambiguous, as {to_number(cell, '.'):g} or "
                f"{to_number(cell, ','):g}. Save the numbers with a decimal point and no thousands separator."
            )
        (mark,) = marks
        if mark not in cell:
            journal.note(f"{self.source}: read '{cell}' in '{column}' as {to_number(cell, mark):g}, and others alike.")
        return mark

    def _place_of(self, cell: str, column: str) -> str:
        return self.place(int(np.argmax(self[column] == cell)), column)

    @cached_property
    def _proven_marks(self) -> set[Mark]:
        measured = [index for index, column in enumerate(self.header) if role_of(column) in (None, "value", "se")]
        return proven_marks(pd.unique(self.cells[:_EVIDENCE, measured].ravel())[: 10 * _EVIDENCE])


def read_table(source: Source, what: str, fits: Callable[[Table], bool] = lambda _: True, blanks: bool = True) -> Table:
    """The table of `what` ("phenotypes") in a frame or file; `fits` tells it from a workbook's other sheets."""
    if isinstance(source, pd.DataFrame):
        return _frame_table(source, f"the {what} frame")
    path, part = locate(source)
    if file_kind(path) == "text":
        return _text_table(read_utf8(path), str(path), blanks)
    tables = read_tables(path)
    return tables[pick(tables, path, part, what, fits)]


def read_tables(path: Path) -> dict[str, Table]:
    """Every table in a workbook or an R data file, by name."""
    if file_kind(path) == "rdata":
        return {name: _frame_table(frame, f"{path}#{name}") for name, frame in read_objects(path).items()}
    return {name: _sheet_table(rows, f"{path}#{name}") for name, rows in read_sheets(path).items()}


def _text_table(data: bytes, source: str, blanks: bool) -> Table:
    layout = find_layout(data, blanks=blanks)
    return _table(split_cells(data, layout, source), source, layout.separator, data[: layout.start].decode())


def _frame_table(frame: pd.DataFrame, source: str) -> Table:
    """An index becomes the first columns, unless it only counts the rows."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{source} has several levels of column names. Keep one.")
    columns = [(name, frame.iloc[:, position]) for position, name in enumerate(frame.columns)]
    if _index_holds_names(frame):
        levels = [(name, frame.index.get_level_values(level)) for level, name in enumerate(frame.index.names)]
        columns[:0] = [(name, level) for name, level in levels if name not in frame.columns]
    grid = np.empty((len(frame) + 1, len(columns)), dtype=object)
    for position, (name, column) in enumerate(columns):
        codes, cells = pd.factorize(column)
        grid[0, position] = as_text(name)
        grid[1:, position] = np.array([*map(as_text, cells), ""], dtype=object)[codes]
    return _table(Grid.of(grid), source)


def as_text(cell: object) -> str:
    """A typed cell as a user would write it: the line 775 is not '775.0'."""
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return "" if cell is None or cell is pd.NA else str(cell).strip(INVISIBLE)


def clean(cell: str) -> str:
    """Without what the eye cannot see: stray blanks, accents stored apart, and our own guard against formulas."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")
    cell = cell.strip(INVISIBLE)
    return unescape(cell) if "'" in cell else cell


def cell_text(cell: object) -> str:
    return clean(as_text(cell))


def _index_holds_names(frame: pd.DataFrame) -> bool:
    """Unnamed whole numbers are what sorting or filtering left, unless no column could hold the names."""
    if frame.index.name or frame.index.dtype.kind not in "iu":
        return True
    nameless = all(dtype.kind == "f" and not role_of(str(name)) for name, dtype in frame.dtypes.items())
    return nameless and not isinstance(frame.index, pd.RangeIndex)


def _sheet_table(rows: list[list[Any]], source: str) -> Table:
    texts = [[as_text(cell) for cell in row] for row in rows]
    start = find_header(texts[:SAMPLE_ROWS])
    title = "\n".join("\t".join(row) for row in texts[:start])
    return _table(Grid.of(np.array(texts[start:], dtype=object), start + 1), source, title=title)


def _table(grid: Grid, source: str, separator: str | None = None, title: str = "") -> Table:
    """Strip the cells, and drop empty rows, empty columns and repeats of the header."""
    same, cells = pd.factorize(np.fromiter(map(clean, grid.texts), object, len(grid.texts)))
    codes = same[grid.codes]
    filled = (cells != "")[codes]
    if not filled.any():
        raise InputError(f"{source} is empty.")
    columns, body = filled.any(axis=0), filled.any(axis=1)
    repeats = np.flatnonzero((codes == codes[0]).all(axis=1))
    body[repeats] = False
    if len(repeats) > 1 and columns.sum() > 1:
        journal.note(f"{source}: skipped {count(len(repeats) - 1, 'repeat')} of the header.")
    by_column = cells[codes.T[columns].compress(body, axis=1)]  # Each column in one piece, as it will be read.
    return Table(tuple(cells[codes[0, columns]]), by_column.T, grid.rows[body], source, separator, title.strip())
