"""Which lines a backtest predicts, and which records it may learn from."""

from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats, Ints, Mask
from headrow.genetics.structure import double_centre, principal_components
from headrow.mixed.levels import level_means
from headrow.models.records import Records

# Fewer targets in an environment give a correlation that is little but noise.
FEWEST_IN_ENV = 5


@dataclass(frozen=True, eq=False)
class Holdout:
    """Cells of lines x environments: those to learn from, and those to score on. No line has both kinds."""

    name: str
    training: Mask
    scoring: Mask

    @classmethod
    def of_lines(cls, name: str, targets: Mask, envs: int) -> "Holdout":
        scoring = np.repeat(targets[:, None], envs, axis=1)
        return cls(name, ~scoring, scoring)


def forward(names: list[str], line: Ints, env: Ints, period: Ints, shape: tuple[int, int]) -> list[Holdout]:
    """For each period after the first, the lines that are new in it, predicted from all earlier records.

    line, env, period: of each row of the phenotypes; a period is a position in `names`, or -1 where it is unknown.
    """
    first, cells = np.full(shape[0], len(names)), np.full(shape, -1)
    period = np.where(period < 0, len(names), period)
    np.minimum.at(first, line, period)
    np.maximum.at(cells, (line, env), period)  # A mean of rows is not known until the last of them is.
    return [
        Holdout(name, (cells >= 0) & (cells < now), (cells == now) & (first == now)[:, None])
        for now, name in enumerate(names[1:], start=1)
    ]


def least_related(kinship: Floats, size: int) -> Ints:
    """Lines with little kinship to the rest, as a new family or a new source of germplasm has.

    Rows of a centred kinship sum to zero, so that is a set with much kinship within it. From each end of the leading
    components, the set is replaced by its closest relatives until it stays the same; the best of these is returned.
    """
    centred, scores = double_centre(kinship), principal_components(kinship, 3)[0].T
    best, most = np.arange(size), -np.inf
    for closeness in (*scores, *-scores):
        within = -np.inf
        while True:
            members = np.sort(np.argsort(-closeness, kind="stable")[:size])
            closeness = centred[members].sum(axis=0)
            if closeness[members].sum() <= within:
                break
            within = closeness[members].sum()
        if within > most:
            best, most = members, within
    return best


def observed(records: Records) -> tuple[Ints, dict[int, tuple[Ints, Floats]]]:
    """The lines that can be scored and, for each environment, its lines (as positions among those) and their values."""
    environments = {}
    for env in records.envs:
        here = records.take(records.env == env)
        lines, which = np.unique(here.line, return_inverse=True)
        if len(lines) >= FEWEST_IN_ENV and here.fittable:
            environments[int(env)] = lines, level_means(which, here.deviations)
    targets = np.unique(np.concatenate([np.empty(0, dtype=int), *(lines for lines, _ in environments.values())]))
    return targets, {env: (np.searchsorted(targets, lines), values) for env, (lines, values) in environments.items()}
