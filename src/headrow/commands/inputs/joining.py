"""Bringing the names in several files to one spelling, and saying which are left over."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from headrow import journal
from headrow.data.environments import Environments
from headrow.data.kinship import Kinship
from headrow.data.markers import Markers
from headrow.data.names import is_mangled, likely, match, reconcile, respelled, variants
from headrow.data.pedigree import Pedigree
from headrow.data.phenotypes import Phenotypes
from headrow.errors import InputError, count, some
from headrow.genetics.pedigree import inbred_parents


@dataclass(frozen=True, eq=False)
class Relatives:
    """What the files say of how lines are related, before any quality control."""

    genomic: Markers | Kinship | None = None
    pedigree: Pedigree | None = None

    @property
    def lines(self) -> list[str]:
        parts = (part for part in (self.genomic, self.pedigree) if part)
        return list(dict.fromkeys(line for part in parts for line in part.lines.tolist()))

    @property
    def source(self) -> str:
        return " or ".join(part.source for part in (self.genomic, self.pedigree) if part)

    def respelled(self, spellings: Mapping[str, str]) -> "Relatives":
        genomic = self.genomic and replace(self.genomic, lines=respelled(self.genomic.lines, spellings))
        if isinstance(genomic, Kinship) and not genomic.lines.is_unique:
            raise InputError(
                f"With the synonyms, {genomic.source} has {some(genomic.lines[genomic.lines.duplicated()])} twice. "
                "Keep one row and column of each line."
            )
        return Relatives(genomic, self.pedigree and self.pedigree.respelled(spellings))

    def parents(self, phenotyped: pd.Index) -> frozenset[str]:
        return inbred_parents(self.pedigree, phenotyped) if self.pedigree else frozenset()

    def joined(self) -> "Relatives":
        """With one spelling in the pedigree and the genotypes."""
        if not (self.genomic and self.pedigree):
            return self
        joined = self.respelled(spellings(self.pedigree.lines, self.genomic.lines, self.pedigree.source))
        assert joined.genomic and joined.pedigree
        require_shared(joined.pedigree.lines, self.pedigree.source, joined.genomic.lines, self.genomic.source)
        return joined


def spellings(names: Collection[str], reference: Collection[str], source: str) -> dict[str, str]:
    """What to call the lines that two files spell differently: as the genotypes do, unless R mangled that name."""
    pairs = reconcile(names, reference, "line", source)
    return dict((other, name) if is_mangled(other, name) else (name, other) for name, other in pairs.items())


def synonyms_in(names: Collection[str], synonyms: Mapping[str, str], source: str) -> dict[str, str]:
    """The synonyms that apply to a file's names, reported."""
    if not synonyms:
        return {}
    exact = set(names)
    alike = {name: other for name, other in match(names, [*synonyms, *synonyms.values()]).items() if other not in exact}
    used = {name: synonyms[other] for name in names if (other := alike.get(name, name)) in synonyms}
    if used:
        renamed = some([f"{name} = {other}" for name, other in used.items()], 3)
        journal.note(f"Renamed {count(len(used), 'line')} in {source} by the synonyms: {renamed}.")
    return used


def require_shared(
    names: Collection[str], source: str, reference: Collection[str], other_source: str, what: str = "line"
) -> None:
    if set(names).isdisjoint(reference):
        way_out = "--line, --synonyms or, for hybrids of genotyped parents, --pedigree" if what == "line" else "--env"
        raise InputError(
            f"No {what} names in common: {source} has {some(names)}, and {other_source} has {some(reference)}."
            f"{suggestions(names, reference)} Check that the files belong together, or use {way_out}."
        )


def suggestions(names: Collection[str], reference: Collection[str], limit: int = 3) -> str:
    pairs = likely(names, reference, limit)
    return f" Likely matches: {', '.join(f'{name!r} and {other!r}' for name, other in pairs.items())}." if pairs else ""


def note_ungenotyped(phenotypes: Phenotypes, genotyped: pd.Index) -> None:
    lines = phenotypes.measured_lines
    if len(absent := lines[~lines.isin(genotyped)].sort_values()):
        journal.note(
            f"Of {count(len(lines), 'phenotyped line')}, {len(absent):,} had no genotypes: {some(absent)}."
            + suggestions(absent.tolist(), genotyped[~genotyped.isin(lines)].tolist())
        )


def note_variants(part: Phenotypes | Pedigree) -> None:
    if groups := variants(part.lines.tolist()):
        journal.note(
            f"Kept apart names in {part.source} that differ only in case or spaces; --synonyms joins them: "
            f"{some([' / '.join(group) for group in groups], 3)}."
        )


def join_environments(environments: Environments, phenotypes: Phenotypes) -> Environments:
    """The covariates under the phenotypes' names of environments."""
    grown, described = phenotypes.envs, environments.covariates.index
    pairs = reconcile(grown, described, "environment", phenotypes.source)
    names = respelled(described, {other: name for name, other in pairs.items()}).rename("env")
    require_shared(grown, phenotypes.source, names, environments.source, "environment")
    if absent := [name for name in grown if name not in names]:
        journal.note(f"{environments.source} has no row for {count(len(absent), 'environment')}: {some(absent)}.")
    covariates, labels = (frame.set_axis(names) for frame in (environments.covariates, environments.labels))
    return replace(environments, covariates=covariates, labels=labels)


def only_environments(phenotypes: Phenotypes, asked: Sequence[str]) -> Phenotypes:
    grown = phenotypes.envs
    pairs = reconcile(asked, grown, "environment", "--only-env")
    names = [pairs.get(name, name) for name in asked]
    if unknown := [name for name in names if name not in grown]:
        raise InputError(f"{phenotypes.source} has no environment '{unknown[0]}'. Choose from: {some(grown, 40)}.")
    return phenotypes.take(phenotypes.design["env"].isin(names).to_numpy())
