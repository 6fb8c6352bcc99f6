"""The correlations of a cross-validation within groups, and which kind of training beats all lines."""

import numpy as np
import pandas as pd

from headrow.arrays import Floats, Ints
from headrow.mixed.levels import centred, standardised
from headrow.training.chance import Scores, margins, score
from headrow.training.groups import ALL, TRAINING, Design
from headrow.validation.metrics import TRAINING_LUCK

WITHIN, ACROSS = "within groups", "overall"
KINDS = len(TRAINING)
NEGLIGIBLE = 1e-3  # A gain that is left where two kinds of training are the same model.


def tables(design: Design, predicted: Floats, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The correlations by group and kind of training, and the learning curve."""
    group, names = design.grouped.group, design.grouped.study.group_names
    scored = np.flatnonzero(design.valued & np.isin(group, design.scored))
    rows = [(names[k], scored[group[scored] == k], group) for k in design.scored]
    rows += [(WITHIN, scored, group), (ACROSS, scored, np.zeros_like(group))]
    frames, curves = [], []
    influences = np.zeros((len(rows), KINDS, len(group)))
    for (name, lines, parts), own in zip(rows, influences, strict=True):
        scores = [
            score_folds(design.observed[lines], repeat[:, lines], fold[lines], parts[lines])
            for fold, repeat in zip(design.fold, predicted, strict=True)
        ]
        pearson = np.array([each.pearson for each in scores])
        own[:, lines] = TRAINING_LUCK * np.mean([each.influences[:KINDS] for each in scores], axis=0)
        mean, sd = pearson.mean(axis=0)[:KINDS], pd.DataFrame(pearson).std()[:KINDS]
        columns = {"pearson": mean, "sd": sd, "se": np.linalg.norm(own, axis=1), "gain_over_all": mean - mean[ALL]}
        frames.append(pd.DataFrame({"group": name, "lines": len(lines), "training": TRAINING, **columns}))
        curves.append(pearson[:, KINDS:])
    table = pd.concat(frames, ignore_index=True)
    table["margin_over_all"] = _margins(influences, rng).ravel()
    # A correlation below zero is chance, and no bar: the winner must also beat predicting nothing.
    table["beats_all"] = table[["gain_over_all", "pearson"]].min(axis=1) > table["margin_over_all"] + NEGLIGIBLE
    within, overall = curves[-2:]
    curve = {"pearson": overall.mean(axis=0), "low": overall.min(axis=0), "high": overall.max(axis=0)}
    return table, pd.DataFrame({"size": design.sizes, **curve, "pearson_within_groups": within.mean(axis=0)})


def score_folds(observed: Floats, predicted: Floats, fold: Ints, parts: Ints) -> Scores:
    """One repeat's predictions (kinds x lines), scored within parts and averaged, with the folds made alike.

    `HeldOut.merit` says why, and does it by each fit's predictions of all lines. Those of one small group will not do:
    they hold part of its training records. So here it is by the fold's own lines.
    """
    sets = parts * (fold.max() + 1) + fold
    observed, deviations = centred(observed, sets), np.array([standardised(row, sets) for row in predicted])
    members = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    return score(deviations, [(lines, observed[lines]) for lines in members])


def _margins(influences: Floats, rng: np.random.Generator) -> Floats:
    """Rows x kinds. Random samples are a yardstick and the overall correlation a warning: neither is ever advised."""
    advisable = np.isin(TRAINING, ["own", "structured"])
    gains, found = (influences - influences[:, [ALL]])[:, advisable], np.full(influences.shape[:2], np.nan)
    for rows in slice(0, -2), slice(-2, -1):  # For any one group, and for them all.
        found[rows, advisable] = margins(gains[rows], rng)
    return found
