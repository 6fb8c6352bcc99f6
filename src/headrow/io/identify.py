"""Which columns of a table name the line and the environment."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headrow import journal
from headrow.data.columns import is_unnamed, key, role_of, usual
from headrow.data.names import match
from headrow.errors import InputError, some
from headrow.io.table import Table


def line_column(table: Table, known: Collection[str] = ()) -> str:
    """The column with a usual name; of several, the one whose names are `known` from the genotypes."""
    named, entries = usual(table.header, "line"), usual(table.header, "entry")
    free = [column for column in table.header if role_of(column) in (None, "other")]
    others = [column for column in free if not table.is_numeric(column)]
    if not (named or entries or others) and table.header[0] in free:
        others = [table.header[0]] if known or is_unnamed(table.header[0]) else []
    if known:
        # Entry numbers can pass for numeric names, so a likelier column with any match comes first.
        for columns, least in ((named, 0.0), (entries, 0.0), (others, 0.5)):
            shares = {column: known_share(table[column], known) for column in columns}
            if (best := max(shares.values(), default=0)) > least:
                return _only(table, [column for column in columns if shares[column] == best], [*named, *entries])
    if fitting := named or entries or others:
        return _only(table, fitting, [*named, *entries])
    raise InputError(
        f"{table.source}: no column has a usual name for the line. Found {some(table.header, 20)}. "
        "Name it with --line, or call it 'line'."
    )


def possible_lines(table: Table) -> list[str]:
    """The names in every column that might be the line's."""
    columns = [*usual(table.header, "line"), *usual(table.header, "entry"), table.header[0]]
    return [name for column in dict.fromkeys(columns) for name in pd.unique(table[column])]


def known_share(names: NDArray[Any], known: Collection[str]) -> float:
    """The share of the distinct names that are known, in one spelling or another."""
    distinct = pd.unique(names)
    return (len(set(distinct).intersection(known)) + len(match(distinct, known))) / max(len(distinct), 1)


def env_columns(table: Table, taken: Collection[str] = ()) -> list[str]:
    """The columns that together name an environment; none if the table is one environment."""
    free = [column for column in table.header if column not in taken and any(table[column])]
    place_and_time = [found[0] for role in ("location", "year", "season") if (found := usual(free, role))]
    if named := usual(free, "env"):
        for column in place_and_time:
            if not constant_within(table[column], table[named[0]]):
                journal.note(
                    f"{table.source}: '{column}' varies within an environment. To part such records, "
                    f"give --env {named[0]} --env {column}."
                )
        return named[:1]
    if studies := usual(free, "study"):
        return [studies[0], *(c for c in place_and_time if not constant_within(table[c], table[studies[0]]))]
    return place_and_time or usual(free, "trial")[:1]


def crossed_with_lines(table: Table, line: str, taken: Collection[str]) -> list[str]:
    """The full columns of text that vary among a line's records, as environments would."""
    free = [column for column in table.header if column not in taken and role_of(column) in (None, "other")]
    texts = [column for column in free if all(table[column]) and not table.is_numeric(column)]
    return [column for column in texts if not constant_within(table[column], table[line])]


def joined_names(table: Table, columns: Sequence[str]) -> NDArray[Any]:
    """'Ames' and '2021' -> 'Ames_2021'."""
    names = table.names(columns[0])
    for column in columns[1:]:
        names = names + "_" + table.names(column)
    return names


def constant_within(cells: NDArray[Any], groups: NDArray[Any]) -> bool:
    codes, distinct = pd.factorize(groups)
    one_each = np.empty(len(distinct), cells.dtype)
    one_each[codes] = cells
    return bool((one_each[codes] == cells).all())


def _only(table: Table, fitting: Sequence[str], rivals: Sequence[str]) -> str:
    """The first column that fits, if the others tell no more lines apart; otherwise a question."""
    first, *others = fitting
    if not all(constant_within(table[column], table[first]) for column in others):
        raise InputError(f"{table.source}: any of {some(fitting)} could name the line. Say which with --line.")
    if first not in rivals or (len(rivals) > 1 and key(first) != "line"):
        journal.note(f"Took the lines' names in {table.source} from '{first}'; --line names another column.")
    return first
