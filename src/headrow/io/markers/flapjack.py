"""Flapjack genotype files: lines in rows, under a blank corner. The map file is not needed."""

from collections.abc import Collection
from pathlib import Path

from headrow.data.markers import Markers
from headrow.io.markers import table
from headrow.io.sheets.sheet import Sheet


def recognise(sheet: Sheet) -> bool:
    named = any(word in Path(sheet.source).name.lower() for word in ("flpjk", "flapjack"))
    return "fjfile=genotype" in sheet.title.lower().replace(" ", "") or (named and not sheet.head[0][0])


def read(sheet: Sheet, ploidy: int | None, known: Collection[str]) -> Markers:
    return table.read(sheet, ploidy, known, format="Flapjack")
