"""A backtest's tables for one trait, and which gains exceed chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from headrow.arrays import Floats
from headrow.training.backtest import RANDOM, Outcome
from headrow.training.chance import Scores, margins

ALL_LINES = "all lines"


def all_lines(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = [
        (each.name, each.candidates, each.targets, each.all_lines.pearson[0], np.linalg.norm(each.all_lines.influences))
        for each in outcomes
    ]
    return pd.DataFrame(rows, columns=["target", "candidates", "targets", "pearson", "pearson_se"])


def summarise(outcomes: Sequence[Outcome], rng: np.random.Generator) -> pd.DataFrame:
    """Strategies and sizes, averaged over the sets of targets."""
    whole = _average([outcome.all_lines for outcome in outcomes])
    runs = {
        name: [_average(repeat) for repeat in zip(*(outcome.runs[name] for outcome in outcomes), strict=True)]
        for name in outcomes[0].runs
    }
    samples = runs.pop(RANDOM)
    random = np.array([run.pearson for run in samples])
    steps = {
        "size": np.mean([outcome.sizes for outcome in outcomes], axis=0).round().astype(int),
        "percent": np.mean([100 * np.divide(each.sizes, each.candidates) for each in outcomes], axis=0).round(),
    }
    spread = {"pearson": random.mean(axis=0), "low": random.min(axis=0), "high": random.max(axis=0)}
    table = pd.concat(
        [pd.DataFrame({"strategy": RANDOM, **steps, **spread})]
        + [pd.DataFrame({"strategy": name, **steps, "pearson": run.pearson}) for name, (run,) in runs.items()],
        ignore_index=True,
    ).astype({"percent": int})
    table["gain_over_random"] = table["pearson"] - np.tile(spread["pearson"], 1 + len(runs))
    table["gain_over_all"] = table["pearson"] - whole.pearson[0]
    table["margin_over_random"] = table["margin_over_all"] = np.nan
    if runs:
        chosen = np.array([run.influences for (run,) in runs.values()])
        table.loc[table["strategy"] != RANDOM, ["margin_over_random", "margin_over_all"]] = np.column_stack(
            [_over_random(chosen, samples, rng), margins(chosen - whole.influences, rng).ravel()]
        )
    for rival in ("random", "all"):
        table[f"beats_{rival}"] = table[f"gain_over_{rival}"] > table[f"margin_over_{rival}"] + 1e-9
    return table


def recommend(summary: pd.DataFrame) -> pd.Series | None:
    """The best row that beats both random samples and all the lines; None means "use all your lines"."""
    winners = summary[summary["beats_random"] & summary["beats_all"]]
    return winners.loc[winners["pearson"].idxmax()] if len(winners) else None


def recommendation(outcomes: Sequence[Outcome], summary: pd.DataFrame) -> pd.DataFrame:
    whole, best = all_lines(outcomes)["pearson"].mean(), recommend(summary)
    row = (ALL_LINES, 100, whole) if best is None else tuple(best[["strategy", "percent", "pearson"]])
    return pd.DataFrame([(*row, whole)], columns=["strategy", "percent", "pearson", "all_lines"])


def _over_random(influences: Floats, samples: Sequence[Scores], rng: np.random.Generator) -> Floats:
    """A strategy's set is one sample, and has one sample's luck, however many targets judge it."""
    repeats = len(samples)
    luck = np.std([run.pearson for run in samples], axis=0) * np.sqrt((repeats + 1) / max(repeats - 1, 1))
    return margins(influences - np.mean([run.influences for run in samples], axis=0), rng, luck).ravel()


def _average(cases: Sequence[Scores]) -> Scores:
    """Over sets of targets that share no line."""
    influences = np.hstack([case.influences for case in cases]) / len(cases)
    return Scores(np.mean([case.pearson for case in cases], axis=0), influences)
