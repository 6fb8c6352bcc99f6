"""The model of a trial, or of a series of trials linked by checks: equations 1, 2 and 4 of Berro et al. (2019)."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from headrow import parallel
from headrow.arrays import Floats, Ints
from headrow.data.limits import require_memory
from headrow.mixed.design import Design, Term, width
from headrow.mixed.henderson import Equations, Solution
from headrow.mixed.overlap import shared_lines
from headrow.trials.layout import Layout, are_even
from headrow.trials.links import levels, linked_sets
from headrow.trials.surface import surface_terms

# From the simplest up: each model has the terms of the one before it.
SPATIAL = ("none", "rowcol", "spline")
# A spatial model is not tried beyond these sizes: its equations would take minutes, or gigabytes.
MOST_EFFECTS = 5_000
MOST_CELLS = 40_000_000
# Tolerances on the log-likelihood: enough to compare models, to give a heritability, and to give six digits of a BLUE.
ROUGH, FAIR, PRECISE = 1e-2, 1e-4, 1e-9

Terms = dict[str, Term]


@dataclass(frozen=True)
class Fit:
    """`solution` has lines fixed. `formula` is in lme4's notation, and `aic` has each model that was tried."""

    spatial: str
    formula: str
    solution: Solution
    heritability: float
    aic: dict[str, float]
    remarks: tuple[str, ...]


def fit_trial(layout: Layout, y: Floats, spatial: str) -> Fit | None:
    """The best model that the plots support, or None if they leave nothing to estimate the error from.

    Models are compared with lines random: with lines fixed, the few checks of an augmented trial would be all the
    evidence. For the same reason a spline's many variances are kept from that fit.
    """
    line, fixed, remarks = levels(layout.line), _fixed_replicates(layout), list[str]()
    if not Equations(y, Design.of(line, fixed)).spread:
        return None
    if np.ptp(layout.trial) and linked_sets(shared_lines(line, levels(layout.trial)), at_least=2).any():
        remarks.append("A single line links some of the trials, so differences between their lines rest on it.")
    candidates = _candidates(layout, y, line, fixed, spatial, remarks)
    shrunk = {name: Equations(y, design, shrunk=True) for name, (_, design) in candidates.items()}
    rough = {name: equations.fit(tolerance=ROUGH) for name, equations in shrunk.items()}
    aic = {name: 2 * len(estimate.variances) - 2 * estimate.loglik for name, estimate in rough.items()}
    best = min(aic, key=aic.__getitem__)
    estimate = shrunk[best].fit(rough[best].variances, FAIR)
    heritability = _cullis(shrunk[best], estimate.variances)
    factors, design = candidates[best]
    equations, variances = Equations(y, design), np.delete(estimate.variances, -2)
    if best != "spline":
        estimate = equations.fit(variances, PRECISE)
        variances = estimate.variances
    if not estimate.converged:
        remarks.append("The variances did not converge, so the standard errors are approximate.")
    formula = " + ".join(["line", *["rep"] * bool(fixed.any()), *factors, *["spline"] * (best == "spline")])
    return Fit(best, formula, equations.solve(variances), heritability, aic, tuple(remarks))


def _cullis(shrunk: Equations, variances: Floats) -> float:
    """Cullis et al. (2006): 1 - the mean error variance of a difference between lines / (2 x their variance)."""
    if len(shrunk.design.sizes) < 2:
        return np.nan
    if not variances[-2]:
        return 0.0
    return float(max(0.0, 1 - shrunk.solve(variances).mean_difference_variance / (2 * variances[-2])))


def _candidates(
    layout: Layout, y: Floats, line: Ints, fixed: Ints, spatial: str, remarks: list[str]
) -> dict[str, tuple[list[str], Design]]:
    """The random factors and the design of each model to compare, less the terms that the plots cannot tell apart."""
    models = _models(layout, "spline" if spatial == "auto" else spatial, remarks)
    fullest = list(models.values())[-1]
    parallel.expect_matrices(sum(map(width, fullest.values())))
    design = Design.of(line, fixed, list(fullest.values()))
    estimable = set(compress(fullest, Equations(y, design).identifiable()))
    if lost := _lost(models["none"], estimable, fixed):
        remarks.append(
            f"Too few lines are repeated across the levels of {lost} to show its effects, so it was left out."
        )
    distinct: dict[str, list[str]] = {}
    for name, terms in models.items():
        if (labels := [label for label in terms if label in estimable]) not in distinct.values():
            distinct[name] = labels
    if spatial != "auto":
        name, labels = distinct.popitem()
        distinct = {name: labels}
        if name != spatial:
            remarks.append(f"The plots' rows and columns do not support --spatial {spatial}, so it is {name}.")
    return {
        name: (
            [f"(1|{label})" for label in labels if fullest[label].ndim == 1],
            design.keeping([label in labels for label in fullest]),
        )
        for name, labels in distinct.items()
    }


def _lost(nested: Terms, estimable: set[str], fixed: Ints) -> str:
    """The first design term that is not estimable, though it is more than the term above it under another name."""
    above = width(fixed)
    for label, term in nested.items():
        if width(term) > above and label not in estimable:
            return label
        above = max(above, width(term))
    return ""


def _fixed_replicates(layout: Layout) -> Ints:
    """Fixed replicates would absorb the trials' effects, or the differences between lines that never meet."""
    rep = levels(layout.rep)
    if np.ptp(layout.trial) or not are_even(rep) or linked_sets(shared_lines(levels(layout.line), rep)).any():
        return np.zeros_like(rep)
    return rep


def _models(layout: Layout, up_to: str, remarks: list[str]) -> dict[str, Terms]:
    """The random terms of each model. Those that the data cannot tell apart are weeded out afterwards."""
    trial = "trial:" if np.ptp(layout.trial) else ""
    rep = "rep:" if levels(layout.rep).max() > levels(layout.trial).max() else ""
    terms: Terms = {"trial": levels(layout.trial), f"{trial}rep": levels(layout.rep)}
    terms[f"{trial}{rep}block"] = levels(layout.block)
    effects = sum(map(width, terms.values()))
    require_memory(56 * effects**2, f"An environment with {effects:,} trials and blocks", "Split it with --env.")
    models = {"none": terms}
    if up_to == "none" or not (layout.row[layout.placed].any() or layout.col[layout.placed].any()):
        return models
    within = trial + ("rep:" if layout.field_is == "rep" else "")
    terms = terms | {f"{within}row": _strips(layout, layout.row), f"{within}col": _strips(layout, layout.col)}
    effects = sum(map(width, terms.values()))
    if effects > MOST_EFFECTS:
        remarks.append(f"No spatial model was tried: it would have more than {MOST_EFFECTS:,} effects.")
        return models
    models["rowcol"] = terms
    if up_to == "spline":
        surface = surface_terms(layout, min(MOST_EFFECTS, MOST_CELLS // len(layout.line)) - effects)
        if surface is None:
            remarks.append("No spline was tried: there are too many plots or separate fields.")
        else:
            models["spline"] = terms | surface
    return models


def _strips(layout: Layout, position: Floats) -> Ints:
    """Rows or columns within each trial; -1 for a plot that cannot be placed."""
    strips, placed = np.full(len(position), -1), layout.placed
    strips[placed] = levels(layout.trial[placed], layout.field[placed], position[placed])
    return strips
