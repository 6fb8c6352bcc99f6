"""Wide tables of numbers with names down the side: marker calls and kinships.

A `Table` keeps every cell as text, which these are too large for. A `Sheet` turns them into numbers block by block.
"""

from collections.abc import Callable

import pandas as pd

from headrow.io import Source
from headrow.io.containers import pick, read_objects
from headrow.io.files import file_kind, locate
from headrow.io.sheets.frame import FrameSheet
from headrow.io.sheets.sheet import Sheet
from headrow.io.sheets.text import TextSheet
from headrow.io.sources import read_tables


def open_sheet(source: Source, what: str, fits: Callable[[Sheet], bool]) -> Sheet:
    """The sheet of `what` ("markers") in a frame or file; `fits` tells it from the file's other tables."""
    return pick(open_sheets(source, what), source, what, fits)[0]


def open_sheets(source: Source, what: str) -> dict[str, Sheet]:
    """Every sheet in a frame or file by name, or the one asked for."""
    if isinstance(source, pd.DataFrame):
        return {"": FrameSheet(source, f"the {what} frame")}
    path, asked = locate(source)
    kind = file_kind(path)
    if kind == "rdata":
        frames = read_objects(path, asked)
        return {name: FrameSheet(frame, f"{path}#{name}") for name, frame in frames.items() if frame.size}
    if kind == "workbook":
        return {name: FrameSheet.of(table) for name, table in read_tables(source, what).items() if table.cells.size}
    return {"": TextSheet(path)}
