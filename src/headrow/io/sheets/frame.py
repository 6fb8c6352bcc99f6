"""A sheet from a table that is already in memory."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headrow.arrays import Ints
from headrow.data.markers import spans
from headrow.errors import InputError
from headrow.io.sheets.sheet import BLOCK_SIZE, HEAD_COLUMNS, HEAD_ROWS, Body, CellDecoder, Sheet, Store
from headrow.io.table import Table
from headrow.io.text import cell_text


class FrameSheet(Sheet):
    """A frame, a sheet of a workbook or an R object. An index is its first column, unless it only counts the rows."""

    def __init__(self, frame: pd.DataFrame, source: str, rows: Ints | None = None, title: str = "") -> None:
        if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
            raise InputError(f"{source} has several levels of row or column names. Keep one.")
        if frame.empty:
            raise InputError(f"{source} is empty.")
        self.frame, self.source, self.title = frame, source, title
        self._numbers = np.arange(1, len(frame) + 1) if rows is None else rows
        self.indexed = int(bool(frame.index.name) or not frame.index.equals(pd.RangeIndex(len(frame))))
        self.head = [self._texts(-1, HEAD_COLUMNS), *self._corner(HEAD_ROWS, HEAD_COLUMNS)]

    @classmethod
    def of(cls, table: Table) -> "FrameSheet":
        return cls(pd.DataFrame(table.cells, columns=table.header, dtype=object), table.source, table.rows, table.title)

    def row(self, position: int) -> list[str]:
        return self._texts(position - 1, None)

    def read(self, skip: int, lead: int, header: list[str], decoder: CellDecoder, tail: int = 0) -> Body:
        columns = slice(lead - self.indexed, len(header) - tail - self.indexed)
        cells = _array(self.frame.iloc[skip - 1 :, columns])
        store = Store(self.source, cells.shape[1])
        for span in spans(len(cells), cells.shape[1], BLOCK_SIZE):
            try:
                store.add(decoder.from_array(cells[span]))
            except ValueError:
                for number, row in zip(self._numbers[skip - 1 :][span], cells[span], strict=True):
                    self.check_cells(map(cell_text, row), header[lead : len(header) - tail], decoder, number)
                raise
        if not len(cells):
            raise InputError(f"{self.source} has a header and no calls.")
        return Body([tuple(row) for row in self._corner(None, lead)[skip - 1 :]], store.array())

    def _texts(self, position: int, columns: int | None) -> list[str]:
        if position < 0:
            first, cells = self.frame.index.name, self.frame.columns[:columns]
        else:
            first, cells = self.frame.index[position], self.frame.iloc[position, :columns]
        texts = [cell_text(cell) for cell in [first] * self.indexed + cells.tolist()]
        return ["" if text.startswith("Unnamed: ") else text for text in texts][:columns]

    def _corner(self, rows: int | None, columns: int) -> list[list[str]]:
        part = self.frame.iloc[:rows, : columns - self.indexed]
        named = zip(part.index, part.to_numpy(object).tolist(), strict=True)
        return [[cell_text(cell) for cell in [name] * self.indexed + cells] for name, cells in named]


def _array(frame: pd.DataFrame) -> NDArray[Any]:
    """pandas would give its nullable numbers as Python objects."""
    if all(dtype.kind in "iu" and not isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return np.asarray(frame.to_numpy(np.float32, na_value=np.nan))
    return np.asarray(frame.to_numpy())
