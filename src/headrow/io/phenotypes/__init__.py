"""Reading line means or field plots, from one file or many."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from headrow import journal
from headrow.data.columns import role_of, usual
from headrow.data.names import variants
from headrow.data.phenotypes import ONLY_ENV, Phenotypes
from headrow.errors import InputError, count, some
from headrow.io import Source
from headrow.io.containers import pick
from headrow.io.numbers import is_number
from headrow.io.phenotypes.records import Columns, to_records
from headrow.io.phenotypes.reshape import from_tassel
from headrow.io.phenotypes.traits import measured_columns, usable_traits
from headrow.io.sources import read_tables
from headrow.io.table import Table

_ALIGNED_ROLES = ("study", "trial", "location", "year", "rep", "block", "row", "col", "plot", "family")


def read_phenotypes(sources: Sequence[Source], columns: Columns | None = None) -> Phenotypes:
    return to_phenotypes(read_record_tables(sources), columns or Columns())


def read_record_tables(sources: Sequence[Source]) -> list[Table]:
    """The first half of `read_phenotypes`, which needs nothing from the genotypes."""
    tables: list[Table] = []
    for table in (table for source in sources for table in _record_tables(source)):
        if not len(table.cells):
            raise InputError(f"{table.source} has a header ({some(table.header)}) but no rows. Export it again.")
        if any(map(is_number, table.header)) and not any(map(role_of, table.header)) and not table.header[0].isalpha():
            raise InputError(f"{table.source} has no header: it starts with {some(table.header)}. Name its columns.")
        if twin := next((other for other in tables if np.array_equal(other.cells, table.cells)), None):
            raise InputError(f"{table.source} holds the same records as {twin.source}. Give them once.")
        tables.append(table)
    if not tables:
        raise InputError("No phenotypes were given. Name a file.")
    return tables


def to_phenotypes(tables: Sequence[Table], columns: Columns) -> Phenotypes:
    parts = [to_records(table, columns, env) for table, env in zip(tables, _default_envs(tables), strict=True)]
    phenotypes = _concatenated(parts) if len(parts) > 1 else parts[0]
    if not phenotypes.traits:
        headers = dict.fromkeys(column for table in tables for column in table.header)
        raise InputError(
            f"{phenotypes.source}: found no trait among the columns {some(headers, 20)}. A trait is a column of "
            "numbers, with no text such as units; name it with --trait."
        )
    return usable_traits(_one_spelling_of_envs(phenotypes), columns.traits)


def _record_tables(source: Source) -> list[Table]:
    tables = pick(read_tables(source, "phenotypes"), source, "phenotypes", _holds_records, several=True)
    return [from_tassel(table).without_summaries().labelled() for table in tables]


def _holds_records(table: Table) -> bool:
    """Whether a table has lines and traits, and too few columns to be markers or a kinship."""
    named = any(role_of(column) in ("line", "entry") for column in table.header)
    narrow = len(table.header) < min(max(len(table.cells), 10), 200)
    return named and narrow and bool(measured_columns(table.labelled(), ()))


def _default_envs(tables: Sequence[Table]) -> list[str]:
    """The environment of each file, should it name none: of several files, each is one, called by its name."""
    if len(tables) == 1:
        return [ONLY_ENV]
    names = (PurePath(table.source.removesuffix(".gz")) for table in tables)
    stems = [name.name.rpartition("#")[2] if "#" in name.name else name.stem for name in names]
    return stems if len(set(stems)) == len(stems) else [f"file {number + 1}" for number in range(len(stems))]


def _one_spelling_of_envs(phenotypes: Phenotypes) -> Phenotypes:
    for group in variants(phenotypes.envs):
        journal.note(f"{phenotypes.source}: took {some(group)} for one environment.")
        commonest = max(group, key=phenotypes.design["env"].value_counts().get)
        phenotypes = phenotypes.respelled("env", dict.fromkeys(group, commonest))
    return phenotypes


def _concatenated(parts: Sequence[Phenotypes]) -> Phenotypes:
    """Join files by the names of their columns, in any letter case; 'Rep' in one is 'replicate' in another."""
    spellings: dict[str, str] = {}

    def aligned(frame: pd.DataFrame) -> pd.DataFrame:
        leading = {found[0]: role for role in _ALIGNED_ROLES if (found := usual(frame.columns, role))}
        names = [spellings.setdefault(leading.get(name, name.casefold()), name) for name in frame.columns]
        return frame.set_axis(names, axis=1) if len(set(names)) == len(names) else frame

    def stacked(frames: Sequence[pd.DataFrame | None]) -> pd.DataFrame | None:
        filled = (part.values * np.nan if frame is None else frame for part, frame in zip(parts, frames, strict=True))
        return pd.concat(map(aligned, filled), ignore_index=True) if any(f is not None for f in frames) else None

    design = pd.concat([aligned(part.design) for part in parts], ignore_index=True).fillna("")
    values = pd.concat([aligned(part.values) for part in parts], ignore_index=True)
    se, plots = stacked([part.se for part in parts]), stacked([part.plots for part in parts])
    if both := [name for name in values if name in design]:
        journal.note(f"{some(both)} held text or no trait in some of the files, and counts as missing in those.")
    source = f"{parts[0].source} and {count(len(parts) - 1, 'other file')}"
    return Phenotypes(design.drop(columns=both), values, se, source, plots)
