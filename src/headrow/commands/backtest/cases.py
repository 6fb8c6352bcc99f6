"""A backtest's cases: for a trait and a set of targets, the candidates, their values and the sizes to try."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from headrow import journal
from headrow.arrays import Mask
from headrow.commands.amount import Amount, how_many
from headrow.errors import InputError, count
from headrow.genetics.genotypes import Relationship
from headrow.models.study import Study
from headrow.training.backtest import Case
from headrow.training.holdouts import FEWEST_IN_ENV, Holdout, observed
from headrow.training.pool import Pool
from headrow.training.values import training_values

FEWEST_CANDIDATES = 20
SMALLEST_SIZE = 3
NEEDS = (
    f"A backtest needs {FEWEST_CANDIDATES} genotyped candidates whose values differ, "
    f"and {FEWEST_IN_ENV} such targets in one environment."
)


@dataclass(frozen=True, eq=False)
class Setting:
    """eligible: which of the study's lines may be candidates."""

    study: Study
    relationship: Relationship
    holdouts: Sequence[Holdout]
    eligible: Mask
    sizes: Sequence[Amount]
    heritability: float | None
    clusters: int | None

    @property
    def most_candidates(self) -> int:
        return max(int(np.sum(holdout.training.any(axis=1) & self.eligible)) for holdout in self.holdouts)

    def cases(self, trait: str) -> Iterator[Case]:
        """One at a time, for each holds a kinship."""
        return filter(None, (self._case(trait, holdout) for holdout in self.holdouts))

    def _case(self, trait: str, holdout: Holdout) -> Case | None:
        records, rows = self.study.records[trait], self.relationship.lines.get_indexer(self.study.lines)
        values = training_values(records, holdout.training & self.eligible[:, None])
        scored = records.take(holdout.scoring[records.line, records.env] & (rows >= 0)[records.line])
        targets, environments = observed(scored)
        if values is None or np.isfinite(values).sum() < FEWEST_CANDIDATES or not environments:
            journal.note(f"{trait}: left out '{holdout.name}'. {NEEDS}")
            return None
        if thin := len(scored.envs) - len(environments):
            journal.note(
                f"{trait}: {count(thin, 'environment')} had under {FEWEST_IN_ENV} targets of '{holdout.name}', or "
                "all with one value, and went unscored."
            )
        candidates = np.flatnonzero(np.isfinite(values))
        pool = Pool(
            self.relationship,
            rows[candidates],
            rows[targets],
            included=candidates[:0],
            values=values[None, candidates],
            given_heritability=self.heritability,
            given_clusters=self.clusters,
            many_fits=True,
        )
        sizes = [_size(size, len(candidates), holdout.name) for size in self.sizes]
        return Case(holdout.name, pool, sizes, {self.study.envs[env]: own for env, own in environments.items()})


def _size(amount: Amount, candidates: int, name: str) -> int:
    size = how_many(amount, candidates, "--sizes")
    if not SMALLEST_SIZE <= size <= candidates:
        raise InputError(
            f"--sizes {amount} asks for {count(size, 'line')}, and '{name}' has {count(candidates, 'candidate')}. "
            f"Give sizes from {SMALLEST_SIZE} lines to 100%."
        )
    return size
