"""Everything that a strategy may know when it chooses. The targets' phenotypes are no part of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.data.limits import require_memory
from headrow.errors import InputError, count
from headrow.genetics.genotypes import Genotypes, Relationship
from headrow.genetics.structure import cut_tree, ward_tree
from headrow.mixed.kernel import centred_diagonal
from headrow.mixed.nested import SubsetFits, Subsets
from headrow.models.relations import DOUBLE_PRECISION_LINES
from headrow.training.criteria import Contrasts
from headrow.training.distance import weighted_distances

USUAL_HERITABILITY = 0.5
# An estimate near 0 or 1 is more often luck than truth, and the choice of lines hardly depends on it.
HERITABILITY_RANGE = (0.1, 0.9)


def kinship_among(relationship: Relationship, rows: Ints) -> Floats:
    """In the precision that a model of as many lines has."""
    return relationship.block(rows, dtype=np.float32 if len(rows) > DOUBLE_PRECISION_LINES else np.float64)


def require_variation(kinship: Floats, what: str, source: str) -> None:
    if centred_diagonal(kinship) <= 1e-9 * kinship.diagonal().mean():
        raise InputError(f"The {what} are all identical in {source}, so nothing tells them apart. Check that file.")


@dataclass(frozen=True, eq=False)
class Pool:
    """Candidates for a training set, and the targets that it is to predict. A line may be both.

    candidates, targets: positions in `relationship`. A training set is positions in `candidates`, and so is `included`.
    values: traits x candidates, NaN where a candidate has no phenotype; no rows without phenotypes.
    many_fits: whether many training sets will be fitted, and not only chosen.
    """

    relationship: Relationship
    candidates: Ints
    targets: Ints
    included: Ints
    values: Floats
    given_heritability: float | None = None
    given_clusters: int | None = None
    many_fits: bool = False

    def __post_init__(self) -> None:
        size = len(self.candidates)
        needed = size * ((80 if self.many_fits else 56) * size + 32 * len(self.targets))
        require_memory(needed, f"Choosing among {count(size, 'candidate')}", "Name fewer with --candidates.")

    @cached_property
    def lines(self) -> Ints:
        """The candidates, then the other targets."""
        return np.concatenate([self.candidates, np.setdiff1d(self.targets, self.candidates)])

    @cached_property
    def whole_kinship(self) -> Floats:
        """Between all of `lines`."""
        kinship = kinship_among(self.relationship, self.lines)
        require_variation(
            kinship[: len(self.candidates), : len(self.candidates)], "candidates", self.relationship.source
        )
        return kinship

    @property
    def kinship(self) -> Floats:
        return self.whole_kinship[: len(self.candidates), : len(self.candidates)]

    @cached_property
    def target_places(self) -> Ints:
        """The targets' positions in `lines`."""
        order = np.argsort(self.lines)
        return order[np.searchsorted(self.lines, self.targets, sorter=order)]

    @cached_property
    def with_targets(self) -> Floats:
        return self.whole_kinship[: len(self.candidates)].take(self.target_places, axis=1)

    @cached_property
    def subsets(self) -> Subsets:
        return Subsets(self.kinship, many=self.many_fits)

    @cached_property
    def fits(self) -> list[SubsetFits]:
        """For each trait, GBLUP on all its phenotyped candidates."""
        return [self.subsets.fit(values, [np.flatnonzero(~np.isnan(values))]) for values in self.values]

    @cached_property
    def heritability(self) -> float:
        if self.given_heritability is not None:
            return self.given_heritability
        estimates = [fit.heritabilities[0] for fit in self.fits]
        return float(np.clip(np.mean(estimates), *HERITABILITY_RANGE)) if estimates else USUAL_HERITABILITY

    @cached_property
    def contrasts(self) -> Contrasts:
        ratio = (1 - self.heritability) / self.heritability * centred_diagonal(self.whole_kinship)
        return Contrasts.of(self.kinship, self.with_targets, self.whole_kinship.diagonal()[self.target_places], ratio)

    @cached_property
    def clusters(self) -> Ints:
        return cut_tree(ward_tree(self.kinship), self.given_clusters)

    @cached_property
    def distances(self) -> Floats:
        """Candidates x targets, by equation 9. Several traits count alike, whatever their units."""
        assert isinstance(self.relationship, Genotypes)
        solutions = np.vstack([fit.solutions for fit in self.fits])
        if len(solutions) > 1:
            # a'K a is the sum of a trait's squared marker effects.
            solutions = solutions / np.sqrt((solutions @ self.kinship * solutions).sum(axis=1, keepdims=True) + 1e-300)
        return weighted_distances(self.relationship, self.candidates, self.targets, solutions)
