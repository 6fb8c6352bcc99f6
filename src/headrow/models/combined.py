"""The default model. On a scale of its own for each environment,

    value = environment mean + genomic effect + line effect + genomic interaction + residual.

The four variances are estimated by REML, a trait at a time. Then the interaction is shared between environments that
are alike, and traits are solved together. docs/models.md gives the reasons for each choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from headrow.arrays import Floats, Ints, Mask
from headrow.mixed.engine import Engine, solve_together
from headrow.mixed.kernel import Kernel
from headrow.mixed.problem import Problem, Solution, Term
from headrow.models.agreement import Agreement, scales
from headrow.models.correlated import trait_correlations
from headrow.models.genomic import GENOMIC, GXE, LINE, RESIDUAL, Fitted, env_means, forecast, main_effect, pose
from headrow.models.model import Fit, Model, Request
from headrow.models.records import Records
from headrow.models.sharing import inherited, share_out
from headrow.models.study import Study
from headrow.models.traits import each_trait

# The share of the mean interaction in the grown environments that a new one is taken to repeat.
CARRY_OVER = 0.25
SMALLEST_LINE_SHARE = 0.02  # Of the residual: a line's own records always count for something.
FEWEST_REPEATED_LINES = 10


@dataclass(frozen=True, eq=False)
class Trait:
    """A trait's own fit, and the `problem` and `variances` that add the shared parts of its terms to it."""

    fitted: Fitted
    solution: Solution
    scale: Floats
    problem: Problem
    variances: Floats
    likeness: dict[str, float]
    sway: Floats

    def on(self, kernel: Kernel) -> "Trait":
        """A worker hands its result back on an empty kernel, as the real one is large and shared."""
        fitted = replace(self.fitted, problem=replace(self.fitted.problem, kernel=kernel))
        return replace(self, fitted=fitted, problem=replace(self.problem, kernel=kernel))


def fit(study: Study, request: Request) -> dict[str, Fit]:
    traits = {name: trait.on(study.kernel) for name, trait in each_trait(_fit_trait, study, request).items()}
    solutions = [trait.solution for trait in traits.values()]
    if len(traits) > 1 or any(len(trait.variances) > len(trait.fitted.variances) for trait in traits.values()):
        solutions = _solve_together(list(traits.values()), request)
    recorded = np.zeros(len(study.lines), dtype=bool)
    for trait in traits.values():
        recorded[trait.problem.rows] = True
    return {
        name: _forecast(traits[name], own, request, recorded, study.genotyped)
        for name, own in zip(traits, solutions, strict=True)
    }


def _fit_trait(study: Study, request: Request, trait: str) -> Trait | None:
    records, columns = study.records[trait], study.columns
    agreement = Agreement.of(records, columns)
    loading, common = agreement.loadings(), np.clip(agreement.mean, 0, 0.99)
    # With unit variance and this loading on what environments share, the rest is what a record has to itself.
    noise = (1 - common * loading**2) / ((1 - common) * loading**2)
    spreads = scales(records)
    scale = np.full(columns, agreement.average(spreads, records.envs))
    scale[records.envs] = spreads * loading[records.envs]
    if not (terms := _terms(study, records, noise)):
        return None
    unit = scale[records.env]
    records = replace(
        records, value=records.value / unit, squares=records.squares / unit**2, error=records.known / unit**2
    )
    fitted, engine = Fitted.of(pose(study.kernel, records, terms, noise[records.env]), request)
    fitted = replace(fitted, variances=_steadied(fitted))
    features = study.descriptors.features(np.unique(np.concatenate([own.envs for own in study.records.values()])))
    likeness = agreement.likeness(features)
    alike = {name: (share, np.sqrt(noise)[:, None] * features[name]) for name, share in likeness.items()}
    solution, doubted = engine.solve(fitted.variances), request.final and len(records.envs) > 1
    sway = engine.sway(fitted.estimate, fitted.variances) if doubted else np.zeros((2, columns))
    return Trait(fitted, solution, scale, *share_out(fitted, alike), likeness, sway).on(Kernel.unrelated(np.zeros(0)))


def _steadied(fitted: Fitted) -> Floats:
    """The variances to predict with. Where few lines link environments, REML can leave the main effects nothing."""
    names, variances, sizes = [term.name for term in fitted.problem.terms], fitted.variances, fitted.problem.sizes
    contrast = sizes * [(name == GXE) - (name == GENOMIC) for name in names]
    if (excess := contrast @ variances) > 0:
        # The interaction's excess is shrunk by a normal prior, whose spread is half the sum of the two variances.
        pull = fitted.estimate.covariance @ contrast
        moved = variances - pull * excess / (contrast @ pull + (np.abs(contrast) @ variances / 2) ** 2)
        variances = np.where(contrast != 0, np.maximum(moved, variances / 2), variances)
    if LINE in names:
        least = SMALLEST_LINE_SHARE * variances[names.index(RESIDUAL)]
        variances = np.maximum(variances, [least * (name == LINE) for name in names])
    return variances


def _terms(study: Study, records: Records, noise: Floats) -> list[Term]:
    """Those that the records can tell apart."""
    related, repeated = study.genotyped[records.line].any(), np.count_nonzero(np.bincount(records.line) > 1)
    terms = [main_effect(GENOMIC, study.columns)] if related else []
    if repeated >= (FEWEST_REPEATED_LINES if related else 2):
        terms.append(main_effect(LINE, study.columns, related=False))
    if related and len(records.envs) > 1:
        terms.append(Term(GXE, "kernel", _interaction(records.envs, noise)))
    return terms


def _interaction(grown: Ints, noise: Floats) -> Floats:
    """Loadings: independent between the grown environments, of whose mean any other takes `CARRY_OVER`."""
    loadings = np.diag(np.sqrt(noise))
    loadings[-1, -1] = np.sqrt(CARRY_OVER * (1 - CARRY_OVER) / len(grown))
    weights = noise[grown] ** -0.5 / (1 / noise[grown]).sum()
    loadings[np.ix_(np.setdiff1d(np.arange(len(noise)), grown), grown)] = CARRY_OVER * weights
    return loadings


def _solve_together(traits: Sequence[Trait], request: Request) -> list[Solution]:
    alone = [trait.solution for trait in traits]
    correlations = trait_correlations([trait.fitted for trait in traits], alone) if len(traits) > 1 else {}
    correlations |= inherited([trait.problem for trait in traits], correlations)
    problems, variances = [trait.problem for trait in traits], [trait.variances for trait in traits]
    return solve_together(problems, variances, correlations, rough=not request.final)


def _forecast(trait: Trait, solution: Solution, request: Request, recorded: Mask, genotyped: Mask) -> Fit:
    """`recorded`: the lines with a record of any trait."""
    problem, scale = trait.problem, trait.scale
    means = env_means(problem, solution.means[problem.level] * scale[problem.column])
    engine, forecasts = Engine(problem) if request.final else None, []
    cautious = trait.variances.copy()
    cautious[: len(trait.fitted.variances)] += trait.fitted.cautious - trait.fitted.variances
    lacking = np.setdiff1d(np.flatnonzero(recorded), problem.rows)
    alone = engine.solve(trait.variances) if engine and len(lacking) else solution
    related, own_effects = solution.kernel_effects - alone.kernel_effects, solution.row_effects - alone.row_effects
    for column in request.targets:
        errors = None
        if engine:
            # Twice the sway, since errors at the estimated variances are themselves too low by as much.
            errors = engine.errors(cautious, column).widened(*2 * trait.sway[:, column])
            errors = errors.narrowed(lacking, related[:, column], related[:, column] + own_effects[:, column])
        own = forecast(problem, trait.variances, solution, column, means[column], errors, scale[column])
        if GENOMIC not in (term.name for term in problem.terms):
            own = own.without_breeding_values()
        forecasts.append(own.only(recorded | genotyped))
    return replace(trait.fitted.summarise(forecasts, solution, scale[-1]), likeness=trait.likeness)


MODEL = Model(
    fit,
    "a mixed model with a fixed mean, a scale and a precision for each environment; genomic and non-genomic line "
    "effects; a genomic line x environment interaction, shared between environments whose covariates, location or year "
    "were found to make them alike; and correlations between traits",
    needs_genotypes=False,
    genotyped_only=False,
)
