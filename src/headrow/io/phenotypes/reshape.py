"""Other layouts of phenotypes, brought to one row a record and one column a trait."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from headrow import journal
from headrow.data.columns import role_of
from headrow.data.names import match
from headrow.data.phenotypes import Phenotypes
from headrow.errors import count, some
from headrow.io.table import Table

_TASSEL_TYPES = {"taxa", "data", "factor", "covariate"}


def from_tassel(table: Table) -> Table:
    """TASSEL's two formats: `<Trait>`, perhaps over a row of environments, and a row of types over the names."""
    if "<phenotype>" in table.title.lower() and _TASSEL_TYPES.issuperset(table.header) and len(table.cells):
        names = [_tassel_name(kind, name) for kind, name in zip(table.header, table.cells[0], strict=True)]
        return replace(table.take(slice(1, None)), header=tuple(names))
    if table.header[0].lower() != "<trait>":
        return table
    table = replace(table, header=("line", *table.header[1:]))
    if not len(table.cells) or not table.cells[0, 0].lower().startswith("<header"):
        return table
    labels = {"env": tuple(table.cells[0, 1:]), "trait": table.header[1:]}
    return _stacked(table.take(slice(1, None)), range(1, len(table.header)), "value", labels)


def are_environments(columns: Sequence[str], known: Collection[str]) -> bool:
    """Whether the names of several columns of numbers can only be environments'."""
    patterned = all(re.fullmatch(r"X?(19|20)\d\d|(e|env|loc|site)[ _.]?\d+", name, re.IGNORECASE) for name in columns)
    return len(columns) > 1 and (patterned or set(columns) - set(known) == set(match(columns, known)))


def stack_environments(table: Table, columns: Sequence[str], env: str, trait: str) -> Table:
    """From one column an environment, to the columns `env` and `trait`."""
    journal.note(
        f"{table.source}: read {count(len(columns), 'column')} as environments ({some(columns, 3)}). "
        "If they are traits, name them with --trait."
    )
    for column in columns:
        table.numbers(column)  # Text is reported while the column still has its name.
    return _stacked(table, [table.header.index(column) for column in columns], trait, {env: columns})


def spread_traits(long: Phenotypes, column: str) -> Phenotypes:
    """From one row a value, with the trait's name in a design column. Repeated records stay apart."""
    traits, names = pd.factorize(long.design[column])
    design = long.design[[name for name in long.design if name != column and role_of(name) not in ("plots", "tally")]]
    records = design.groupby(list(design.columns), sort=False).ngroup().to_numpy()
    repeats = pd.Series(records).groupby([records, traits]).cumcount().to_numpy()
    _, first, rows = np.unique(repeats * len(records) + records, return_index=True, return_inverse=True)

    def spread(frame: pd.DataFrame) -> pd.DataFrame:
        wide = np.full((len(first), len(names)), np.nan)
        wide[rows, traits] = frame.iloc[:, 0]
        return pd.DataFrame(wide, columns=list(names))

    return long.reshaped(design.iloc[first].reset_index(drop=True), spread)


def _tassel_name(kind: str, name: str) -> str:
    """A name that says that a factor or a covariate is no trait."""
    return "line" if kind == "taxa" else name if kind == "data" or role_of(name) else f"{name} code"


def _stacked(table: Table, columns: Sequence[int], name: str, labels: Mapping[str, Sequence[str]]) -> Table:
    """The columns one below the other, each with its labels."""
    kept = [position for position in range(len(table.header)) if position not in columns]
    parts = [np.tile(table.cells[:, kept], (len(columns), 1))]
    parts += [np.array(label, dtype=object).repeat(len(table.cells)) for label in labels.values()]
    cells = np.column_stack([*parts, table.cells[:, list(columns)].ravel(order="F")])
    header = (*(table.header[position] for position in kept), *labels, name)
    return replace(table, header=header, cells=cells, rows=np.tile(table.rows, len(columns)))
