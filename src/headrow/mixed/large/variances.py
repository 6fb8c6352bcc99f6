"""REML for a problem that is too large to factorise, in two steps.

1. Separate sets of rows, each fitted exactly, give the variances that lie within rows.
2. The main effects' variances depend on how all the rows are related, so they come from the likelihood of all the
   row means, with step 1 as what is known of the rest. See `spectrum`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.linalg import eigh

from headrow.arrays import Floats, Ints, Mask
from headrow.mixed.large.row_means import RowMeans
from headrow.mixed.large.spectrum import spectra
from headrow.mixed.levels import centred
from headrow.mixed.problem import Problem
from headrow.mixed.reml import Estimate, Likelihood, Slope, maximise
from headrow.mixed.routes import cheapest
from headrow.mixed.system import System, slope

BUDGET_PER_ROW = 2.5e6  # Floating-point operations, for step 1.
PART_SIZES = (500, 250, 125, 60, 30)
ENOUGH_ROWS = 1000
NEAR = 0.05  # The tolerance of step 1, whose sample of rows errs by much more.
PROBES = 15  # Their noise adds a fifteenth to the sampling variance of an estimate.
ABSORBED = 0.1  # Of the information on a contrast of levels, the share between rows from which it counts.
SETTLED = 0.2  # Standard errors by which more Lanczos steps may still move a variance.


def estimate_in_steps(
    problem: Problem, others: Sequence[Likelihood], start: Floats, floor: Floats, tolerance: float
) -> Estimate:
    """`others` are further pieces of the likelihood."""
    order, converged = _order(problem), True
    if len(problem.terms) > 2 or len(problem.row) > len(problem.rows) or problem.known.any():
        first = maximise([*(partial(slope, part) for part in _parts(problem, order)), *others], start, floor, NEAR)
        main = np.array([problem.is_main(term) for term in problem.terms])
        others, converged = [_without(first, main)], first.converged
        start = np.maximum(first.variances, main * start / 20)
    fits = (maximise([piece, *others], start, floor, tolerance) for piece in _row_likelihoods(problem, start, order))
    for previous, found in pairwise(fits):
        if not (np.abs(found.variances - previous.variances) > SETTLED * np.fmin(found.se, previous.se)).any():
            return replace(found, converged=found.converged and converged)
    return replace(found, converged=False)


def _order(problem: Problem) -> Ints:
    """Rows recorded in the same columns come together, then related ones. Neither values nor numbering matter."""
    kernel, rows = problem.kernel, problem.rows
    present = problem.table(np.ones(len(problem.row)))[rows] > 0
    related = kernel.cross(rows[[np.argmax(kernel.diagonal[rows])]])[0, rows]
    return np.lexsort([related, *present.T[np.argsort(present.sum(axis=0), kind="stable")]])


def _parts(problem: Problem, order: Ints) -> list[System]:
    """As large and as many as the budget allows."""
    rows = problem.rows[order]
    budget = BUDGET_PER_ROW * max(len(rows), 5000)
    for size in PART_SIZES:
        parts = [_part(problem, members) for members in np.array_split(rows, -(-len(rows) // size))]
        plans = [cheapest(part) for part in parts if part]
        share = budget / sum(cost for cost, _ in plans)
        if share * len(rows) >= min(ENOUGH_ROWS, len(rows)):
            break
    taken = int(np.clip(share * len(plans), 1, len(plans)))
    return [plans[int((k + 0.5) * len(plans) / taken)][1]() for k in range(taken)]


def _part(problem: Problem, rows: Ints) -> Problem | None:
    """Some rows' records, less those alone at their level, which tell nothing."""
    member = np.zeros(len(problem.kernel), dtype=bool)
    member[rows] = True
    records = np.flatnonzero(member[problem.row])
    records = records[np.bincount(problem.level[records])[problem.level[records]] > 1]
    return problem.take(records) if len(records) else None


def _without(first: Estimate, main: Mask) -> Likelihood:
    """The normal likelihood of a first estimate, with what it says of the main effects taken out."""
    whole = first.information
    information = whole - whole[:, main] @ np.linalg.pinv(whole[np.ix_(main, main)], hermitian=True) @ whole[main]
    information[main], information[:, main] = 0, 0

    def likelihood(variances: Floats) -> Slope:
        pull = information @ (first.variances - variances)
        traces = 2 * information.diagonal() * np.maximum(first.variances, variances)
        return Slope(-float(pull @ (first.variances - variances)) / 2, pull, information, traces)

    return likelihood


def _row_likelihoods(problem: Problem, variances: Floats, order: Ints) -> Iterator[Likelihood]:
    """Ever closer ones. The row means are scaled by their d at `variances`, whose shape is then taken as fixed."""
    kernel, rows = problem.kernel, problem.rows
    specific = [
        v * t.pattern.diagonal()
        for t, v in zip(problem.terms, variances, strict=True)
        if t.kind == "kernel" and not problem.is_main(t)
    ]
    noise = (
        problem.total("record", variances)
        + kernel.diagonal[problem.row] * sum(specific, np.zeros(problem.shape[1]))[problem.column]
    )
    means = RowMeans(problem, np.ones(problem.shape[1]), noise)
    shared, own = map(
        np.array, zip(*(means.covariance(term.kind, term.pattern) for term in problem.terms), strict=True)
    )
    known = means.covariance("record", problem.known)[1]
    d = variances @ own + known
    value, absorbed = _less_levels(means, d)
    # The scale of d is kept out of the products, where single precision could not hold every trait's units.
    scale = np.sqrt(d.mean() / d)[:, None]

    def contrasts(block: Floats) -> Floats:
        return block - absorbed @ (absorbed.T @ block)

    def times(block: Floats) -> Floats:
        padded = np.zeros((len(kernel), block.shape[1]))
        padded[rows] = scale * contrasts(block)
        return contrasts(scale * kernel.times(padded)[rows])

    vectors = np.empty((len(rows), 1 + PROBES))
    vectors[:, 0], vectors[order, 1:] = value, np.random.default_rng(0).choice([-1.0, 1.0], (len(rows), PROBES))
    for spectrum in spectra(times, contrasts(vectors).astype(kernel.array.dtype), len(rows) - absorbed.shape[1]):
        yield partial(spectrum.slope, shared / d.mean(), (own / d).mean(axis=1), float((known / d).mean()))


def _less_levels(means: RowMeans, d: Floats) -> tuple[Floats, Floats]:
    """The row means less the fixed means, over sqrt(d); and an orthonormal basis of what those absorb.

    A contrast of levels that shows within rows is as good as known. One that shows mostly between rows takes the rows'
    own effects with it, and so is left out of the likelihood, as in REML.
    """
    problem, (design, within) = means.problem, means.levels()
    value = centred(problem.value, problem.level)
    row_means, white = means.of(value), design / np.sqrt(d)[:, None]
    totals = design.T @ ((1 / d - means.precision) * row_means) + np.bincount(means.level, value / means.noise)
    between = white.T @ white
    shares, axes = eigh(between, between + within)
    absorbed = white @ (axes[:, shares > ABSORBED] / np.sqrt(shares[shares > ABSORBED]))
    return row_means / np.sqrt(d) - white @ (axes @ (axes.T @ totals)), absorbed
