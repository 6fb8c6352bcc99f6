"""Wide tables of numbers with names down the side: marker calls and kinships.

A `Table` keeps every cell as text, which these are too large for. A `Sheet` turns them into numbers block by block.
"""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from headrow.io import Source
from headrow.io.containers import pick, read_objects
from headrow.io.files import file_kind, locate
from headrow.io.sheets.frame import FrameSheet
from headrow.io.sheets.sheet import Sheet
from headrow.io.sheets.text import TextSheet
from headrow.io.table import read_tables


def open_sheet(source: Source, what: str, fits: Callable[[Sheet], bool]) -> Sheet:
    """The sheet of `what` ("markers") in a frame or file; `fits` tells it from the file's other tables."""
    if isinstance(source, pd.DataFrame):
        return FrameSheet(source, f"the {what} frame")
    path, asked = locate(source)
    sheets = _sheets_in(path)
    return sheets[pick(sheets, path, asked, what, fits)]


def open_sheets(source: Source) -> list[Sheet]:
    """Every sheet in a frame or file, or the one that was asked for by name."""
    if isinstance(source, pd.DataFrame) or locate(source)[1]:
        return [open_sheet(source, "given", lambda _: True)]
    return list(_sheets_in(locate(source)[0]).values())


def _sheets_in(path: Path) -> dict[str, Sheet]:
    kind = file_kind(path)
    if kind == "text":
        return {"": TextSheet(path)}
    if kind == "rdata":
        return {name: FrameSheet(frame, f"{path}#{name}") for name, frame in read_objects(path).items() if frame.size}
    return {name: FrameSheet.of(table) for name, table in read_tables(path).items() if table.cells.size}
