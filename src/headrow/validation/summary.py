"""The tables of an evaluation: metrics by environment, their means and errors, and paired comparisons of models."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from headrow.arrays import Floats
from headrow.models.study import Study
from headrow.validation.folds import HeldOut
from headrow.validation.metrics import METRICS
from headrow.validation.scores import Scores
from headrow.validation.splits import Fold

ALL_TRAITS = "all traits"
SIGNIFICANCE = 0.05
NEGLIGIBLE = 0.005  # A difference in correlation that changes no decision, however consistent.


def predictions_table(
    held_out: Mapping[str, HeldOut], models: Sequence[str], split: Sequence[Fold], study: Study
) -> pd.DataFrame:
    names = pd.Index([fold.name for fold in split])
    parts = [
        pd.DataFrame(
            {
                "trait": trait,
                "model": model,
                "repeat": held.repeat,
                "fold": names[held.fold],
                "line": study.lines[held.records.line],
                "env": study.envs[held.records.env],
                "observed": held.records.value,
                "predicted": predicted,
                "merit": merit,
            }
        )
        for trait, held in held_out.items()
        for model, predicted, merit in zip(models, held.predicted, held.merit, strict=True)
    ]
    return pd.concat(parts, ignore_index=True)


def metrics_table(scores: Mapping[str, Scores], models: Sequence[str], envs: pd.Index) -> pd.DataFrame:
    rows = [
        (trait, model, envs[env], own.lines[env], *own.by_env[k, env])
        for trait, own in scores.items()
        for k, model in enumerate(models)
        for env in np.flatnonzero(np.isfinite(own.by_env[k, :, 0]))
    ]
    return pd.DataFrame(rows, columns=["trait", "model", "env", "lines", *METRICS])


def summary_table(scores: Mapping[str, Scores], models: Sequence[str]) -> pd.DataFrame:
    rows = [
        (trait, model, *np.column_stack([own.means[k], _error([part[k] for part in own.luck])]).ravel(), own.within[k])
        for trait, own in scores.items()
        for k, model in enumerate(models)
    ]
    columns = [name for metric in METRICS for name in (metric, f"{metric}_se")]
    return pd.DataFrame(rows, columns=["trait", "model", *columns, "pearson_within_groups"])


def gains_table(scores: Mapping[str, Scores], models: Sequence[str]) -> pd.DataFrame:
    """Each model's gain over each other, in percent as in the paper, and a paired t-test of the correlations."""
    from scipy.special import stdtr

    cases = {trait: (own.means, *own.luck) for trait, own in scores.items()}
    if len(cases) > 1:
        cases[ALL_TRAITS] = tuple(np.mean(parts, axis=0) for parts in zip(*cases.values(), strict=True))
    rows = []
    for trait, (mean, *luck) in cases.items():
        for a, b in permutations(range(len(models)), 2):
            base = np.abs(mean[b])
            gains, base[1] = mean[a] - mean[b], -mean[a, 1]  # The paper's gain in NRMSE is other / own - 1.
            paired = [part[a, :, 0] - part[b, :, 0] for part in luck]
            error = float(_error(paired))
            chance = 2 * stdtr(_freedom(paired), -abs(gains[0]) / max(error, 1e-6))
            clear = chance < SIGNIFICANCE and abs(gains[0]) >= NEGLIGIBLE
            verdict = ("better" if gains[0] > 0 else "worse") if clear else "no clear difference"
            percent = 100 * gains / np.where(base == 0, np.nan, base)
            rows.append((trait, models[a], models[b], *percent, gains[0], error, chance, verdict))
    columns = [*(f"{metric}_gain" for metric in METRICS), "pearson_difference", "difference_se", "p_value", "verdict"]
    return pd.DataFrame(rows, columns=["trait", "model", "over", *columns])


def _error(luck: Sequence[Floats]) -> Floats:
    return np.asarray(np.sqrt(sum((part**2).sum(axis=0) for part in luck)))


def _freedom(luck: Sequence[Floats]) -> float:
    """Satterthwaite's, for a sum of variances."""
    variances = np.array([part @ part for part in luck]) + 1e-100
    return float(variances.sum() ** 2 / (variances**2 / [max(np.count_nonzero(part) - 1, 1) for part in luck]).sum())
