"""The schemes of cross-validation: which cells of lines x environments each fold tests, and which it hides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from headrow.arrays import Ints, Mask
from headrow.errors import InputError, count, some
from headrow.models.study import Study
from headrow.validation.periods import in_time


@dataclass(frozen=True, eq=False)
class Fold:
    """Each mask broadcasts to lines x environments. A cell is tested if it is in all of `test`, and hidden from the
    fit if it is in any of `hide`.
    """

    repeat: int
    name: str
    test: tuple[Mask, ...]
    hide: tuple[Mask, ...]

    def tested(self, study: Study) -> Mask:
        return np.broadcast_to(reduce(np.logical_and, self.test), (len(study.lines), len(study.envs)))

    def training(self, study: Study) -> Study:
        return study.keep(np.broadcast_to(~reduce(np.logical_or, self.hide), (len(study.lines), len(study.envs))))


@dataclass(frozen=True, eq=False)
class Plan:
    """years: each environment's year, or whatever `forward` goes by; "" where it is unknown."""

    folds: int
    repeats: int
    seed: int
    years: pd.Series | None = None


def new_env(study: Study, plan: Plan) -> Iterator[Fold]:
    for name in study.envs:
        here = np.asarray(study.envs == name)
        yield Fold(1, name, (here,), (here,))


def new_lines(study: Study, plan: Plan) -> Iterator[Fold]:
    """Only genotyped lines are held out: nothing could predict the others."""
    lines, rng = np.flatnonzero(study.genotyped), np.random.default_rng(plan.seed)
    if plan.folds > len(lines):
        raise InputError(f"Cannot make {plan.folds:,} folds of {count(len(lines), 'line')}. Give a smaller --folds.")
    for repeat in range(1, plan.repeats + 1):
        numbers = np.zeros((len(study.lines), 1), dtype=int)
        numbers[rng.permutation(lines), 0] = np.arange(len(lines)) % plan.folds + 1
        yield from _numbered(repeat, numbers, plan)


def sparse(study: Study, plan: Plan) -> Iterator[Fold]:
    """A line's environments are dealt round the folds, so that it always keeps a record."""
    grown, rng = np.zeros((len(study.lines), len(study.envs)), dtype=bool), np.random.default_rng(plan.seed)
    for records in study.records.values():
        grown[records.line, records.env] = True
    grown[grown.sum(axis=1) < 2] = False
    if not grown.any():
        raise InputError("--scheme sparse needs lines that were grown in two environments or more. Use new-lines.")
    for repeat in range(1, plan.repeats + 1):
        turn = np.argsort(np.argsort(np.where(grown, rng.random(grown.shape), 2), axis=1), axis=1)
        yield from _numbered(repeat, grown * ((turn + rng.permutation(len(grown))[:, None]) % plan.folds + 1), plan)


def new_both(study: Study, plan: Plan) -> Iterator[Fold]:
    for lines in new_lines(study, plan):
        for env in new_env(study, plan):
            yield Fold(lines.repeat, f"{env.name} {lines.name}", lines.test + env.test, lines.hide + env.hide)


def forward(study: Study, plan: Plan) -> Iterator[Fold]:
    years = pd.Series(study.envs, study.envs) if plan.years is None else plan.years
    if plan.years is None and not years.str.isdigit().all():
        raise InputError("--scheme forward needs each environment's year. Name its column with --forward COLUMN.")
    if len(undated := years.index[years == ""]):
        raise InputError(f"--scheme forward needs one year for each environment; {some(undated)} had none or several.")
    period, names = in_time(years)
    if len(names) < 2:
        raise InputError(f"--scheme forward needs two years or more, and all records are of {names[0]}.")
    for later in range(1, len(names)):
        yield Fold(1, names[later], (period == later,), (period >= later,))


def _numbered(repeat: int, numbers: Ints, plan: Plan) -> Iterator[Fold]:
    for number in range(1, plan.folds + 1):
        cells = numbers == number
        yield Fold(repeat, str(number), (cells,), (cells,))


@dataclass(frozen=True)
class Scheme:
    """`question` and `method` are for the summary and for a paper; `method` may use {folds} and {repeats}.

    samples: what the data are a sample of, for that question. Standard errors count the luck of these.
    """

    split: Callable[[Study, Plan], Iterator[Fold]]
    question: str
    method: str
    samples: tuple[str, ...]
    fewest_envs: int = 2
    new_lines: bool = False


LINES, ENVS = "lines", "environments"
_K_FOLD = "{folds}-fold cross-validation, {repeats}"
SCHEMES = {
    "new-env": Scheme(new_env, "tested lines in a new environment", "leaving out one environment at a time", (ENVS,)),
    "new-lines": Scheme(
        new_lines, "new lines in tested environments", f"{_K_FOLD}, by line", (LINES,), fewest_envs=1, new_lines=True
    ),
    "sparse": Scheme(sparse, "tested lines in tested environments", f"{_K_FOLD}, by line within environment", (LINES,)),
    "new-both": Scheme(
        new_both,
        "new lines in a new environment",
        f"{_K_FOLD}, by line, with the tested environment left out as well",
        (LINES, ENVS),
        new_lines=True,
    ),
    "forward": Scheme(forward, "each year from the years before it", "training on earlier years only", (LINES, ENVS)),
}
