"""Reading a pedigree: a line and its two parents in each row."""

import re
from collections.abc import Iterable

from headrow import journal
from headrow.data.columns import role_of, usual
from headrow.data.pedigree import Pedigree
from headrow.errors import InputError, some
from headrow.io import Source
from headrow.io.numbers import is_missing
from headrow.io.sources import read_table
from headrow.io.table import Table

_FLOAT = re.compile(r"\d+\.0")


def read_pedigree(source: Source) -> Pedigree:
    table = read_table(source, "pedigree", holds_pedigree)
    if not any(map(role_of, table.header)) and not table.from_frame:
        journal.note(f"{table.source} has no known header, so every row is read as a line and its two parents.")
        table = table.headless()
    table = table.labelled()
    line, *parents = _columns(table)
    if not len(table.cells):
        raise InputError(f"{table.source} has a header but no rows. Give a line and its two parents in each row.")
    lines = table.names(line)
    first, second = (_parents(table[column], lines) for column in parents)
    return Pedigree.of(zip(lines, first, second, strict=True), table.source)


def holds_pedigree(table: Table) -> bool:
    return bool(usual(table.header, "parent1") and usual(table.header, "parent2"))


def _columns(table: Table) -> list[str]:
    """The line's column and its parents'."""
    parents = [*usual(table.header, "parent1")[:1], *usual(table.header, "parent2")[:1]]
    others = [column for column in table.header if column not in parents]
    line = [*usual(others, "line"), *usual(others, "entry"), *others][:1]
    if not parents and not any(role_of(column) not in (None, "other") for column in others if column not in line):
        parents = [column for column in others if column not in line]
    if len(parents) != 2 or not line:
        raise InputError(
            f"{table.source}: cannot tell the line and its two parents among the columns {some(table.header, 20)}. "
            "Call them 'line', 'parent1' and 'parent2'."
        )
    return [*line, *parents]


def _parents(names: Iterable[str], lines: Iterable[str]) -> list[str]:
    """With "" for an unknown one. Where there is one, pandas writes the others' numbers as 12.0."""
    names = ["" if _is_unknown(name) else name for name in names]
    if all(map(_FLOAT.fullmatch, filter(None, names))) and not any(map(_FLOAT.fullmatch, lines)):
        return [name.removesuffix(".0") for name in names]
    return names


def _is_unknown(parent: str) -> bool:
    return is_missing(parent) or parent.lower() in ("0", "0.0", "unknown", "unk", "-9", "-999")
