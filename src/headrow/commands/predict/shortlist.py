"""The shortlist that `predict` makes: its options and its tables."""

import operator
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import pandas as pd

from headrow import journal
from headrow.commands.amount import Amount, how_many
from headrow.commands.option import Option
from headrow.commands.predict.shortlist_wording import Words
from headrow.data.columns import find
from headrow.errors import InputError, count, some
from headrow.genetics.genotypes import Relationship
from headrow.io.output import Writer
from headrow.io.workbook import write_workbook
from headrow.training.shortlist import chance_of_top, selection_index, spread_out

USUAL_SHARE = 0.1
# Standardising would blow up predictions with less of the true variance than this, which are mostly noise.
LEAST_RELIABILITY = 0.05
SUREST_LINES = 30
SELECTED, CHECK = "selected", "check"
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
REQUIREMENT = re.compile(r"\s*(.+?)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")
STANDARD_ERRORS = {"predicted": "se", "breeding_value": "breeding_value_se"}


@dataclass(frozen=True, kw_only=True)
class ShortlistOptions:
    select: Annotated[
        Amount | None, Option("Make a shortlist of this many lines, or this share of them.", metavar="N|P%")
    ] = None
    weight: Annotated[
        Mapping[str, float] | None,
        Option("A trait's weight in the shortlist; others then have none. Default: all alike.", metavar="TRAIT=W"),
    ] = None
    require: Annotated[
        Sequence[str], Option('A bar for the shortlist, in quotes: "protein>=12", "height<95".', metavar="RULE")
    ] = ()
    check: Annotated[Sequence[str], Option("A line that the shortlist is compared with.", metavar="LINE")] = ()
    max_relatedness: Annotated[
        float | None,
        Option(
            "No two shortlisted lines are closer than this: 0 is an average pair, 1 identical.", minimum=0, maximum=1
        ),
    ] = None

    def __post_init__(self) -> None:
        if unreadable := [rule for rule in self.require if not REQUIREMENT.fullmatch(rule)]:
            raise InputError(
                f"--require takes a trait, one of {', '.join(COMPARISONS)}, and a number, not {some(unreadable)}. "
                'Put it in quotes, as in --require "protein>=12", or the shell takes the sign for itself.'
            )


@dataclass(frozen=True, eq=False)
class Shortlist:
    """`chosen` has the selected lines. `ranking` has every line, checks included, with a `status` that says why not."""

    chosen: pd.DataFrame
    ranking: pd.DataFrame
    answer: tuple[str, ...]
    methods: str


def workbook(chosen: pd.DataFrame, ranking: pd.DataFrame, remarks: Sequence[str]) -> dict[str, Writer]:
    """For `Result.files`."""
    return {"shortlist.xlsx": partial(write_workbook, {"Shortlist": chosen, "All lines": ranking}, remarks)}


def make_shortlist(
    options: ShortlistOptions,
    predictions: pd.DataFrame,
    ranked_by: str,
    env: str,
    lower_is_better: Collection[str],
    relationship: Relationship | None,
) -> Shortlist | None:
    """Choose lines for `env` by the column `ranked_by`; None unless an option asks for a shortlist."""
    if options == ShortlistOptions():
        return None
    here = predictions[predictions["env"] == env]
    traits = list(here["trait"].unique())
    columns = list(dict.fromkeys(["predicted", "se", ranked_by, STANDARD_ERRORS[ranked_by]]))
    wide = here.pivot(index="line", columns="trait", values=columns).astype(float)
    checks = list(dict.fromkeys(find(name, wide.index, "the predictions", "line") for name in options.check))
    values, se = wide[ranked_by][traits], wide[STANDARD_ERRORS[ranked_by]]
    weights = _informative(_weights(options.weight, lower_is_better, traits), values, se)
    ranking = _rank(values, se, weights, checks)
    candidates = ranking[ranking["rank"].notna()]
    size = _size(options.select, len(candidates))
    chances = chance_of_top(candidates["index"].to_numpy(), candidates["index_se"].to_numpy(), size)
    ranking["probability"] = pd.Series(chances, candidates.index)

    status = _requirements(options.require, wide["predicted"].loc[candidates.index])
    eligible = status.index[status == ""]
    chosen, passed_over = _choose(eligible, size, options.max_relatedness, relationship)
    ranking["status"] = pd.Series("no prediction", ranking.index).mask(ranking.index.isin(checks), CHECK)
    for verdict in (status, "too close to " + pd.Series(passed_over, dtype=str), pd.Series(SELECTED, chosen)):
        ranking.loc[verdict.index, "status"] = verdict
    if len(chosen) < size:
        journal.note(f"Only {len(chosen):,} of the {size:,} lines asked for meet the shortlist's limits.")

    words = Words(ranking, values[weights.index], weights)
    answer = words.summary(chosen, size, env)
    if checks:
        answer.append(f"Against the mean of {some(checks)}: {words.gains(chosen, checks)}.")
    if options.require:
        bars = f"Requiring {' and '.join(options.require)}, which {len(eligible):,} meet,"
        answer.append(f"{bars} {words.cost(eligible[:size], candidates.index)}.")
    if options.max_relatedness is not None:
        answer.append(f"The limit on relatedness {words.cost(chosen, eligible)}.")
    table = ranking.join(_trait_columns(wide, traits, checks)).rename_axis("line").reset_index()
    table.insert(0, "rank", table.pop("rank"))
    shortlist = table[table["status"] == SELECTED].drop(columns="status").reset_index(drop=True)
    return Shortlist(shortlist, table, tuple(answer), words.methods(options.max_relatedness))


def _weights(given: Mapping[str, float] | None, lower_is_better: Collection[str], traits: Sequence[str]) -> pd.Series:
    """Signed, so that a high index is always good. A negative weight and --lower-is-better do not cancel."""
    named = {find(name, traits, "the predictions", "trait"): weight for name, weight in (given or {}).items()}
    weights = pd.Series(named or dict.fromkeys(traits, 1.0), dtype=float)
    return weights.mask(weights.index.isin(list(lower_is_better)), -weights.abs())[weights != 0]


def _informative(weights: pd.Series, values: pd.DataFrame, se: pd.DataFrame) -> pd.Series:
    """The weights of the traits whose predictions tell lines apart."""
    values, se = values[weights.index], se[weights.index]
    varies = values.std() > 1e-9 * values.abs().max()
    if not varies.any():
        raise InputError("Nothing to make a shortlist from: no trait has a --weight and predictions that differ.")
    # A few tested lines may be well known among thousands of which nothing is.
    squares, surest = (values - values.mean()) ** 2, se.rank(method="first") <= SUREST_LINES
    surplus = squares - LEAST_RELIABILITY * (squares + se**2)
    kept = varies & ~((surplus.mean() < 0) & (surplus[surest].mean() < 0))
    if not kept.any():
        kept = varies
        journal.note(
            f"The shortlist is little better than a draw: the reliability of {some(kept.index[kept])} is under "
            f"{LEAST_RELIABILITY}."
        )
    if not kept.all():
        journal.note(
            "Left out of the shortlist's index, as all lines are predicted alike or with a reliability under "
            f"{LEAST_RELIABILITY}: {some(kept.index[~kept])}."
        )
    return weights[kept]


def _rank(values: pd.DataFrame, se: pd.DataFrame, weights: pd.Series, checks: Sequence[str]) -> pd.DataFrame:
    """Every line by falling index, ties by name. Checks are placed in the list, but take no rank."""
    known = values[weights.index].dropna()
    if len(known) < 2 or (known.std() == 0).any():
        raise InputError(f"Too few lines have predictions for all of {some(weights.index)}. Give --weight to fewer.")
    if len(known) < len(values):
        blank = values.index.difference(known.index)
        journal.note(f"Not shortlisted, for want of a prediction: {count(len(blank), 'line')} ({some(blank)}).")
    errors = se.loc[known.index, weights.index].to_numpy()
    index, index_se = selection_index(known.to_numpy(), errors, weights.to_numpy())
    ranking = pd.DataFrame({"index": index, "index_se": index_se}, known.index).reindex(values.index)
    ranking = ranking.sort_values("index", ascending=False, kind="stable", key=lambda column: column.round(9))
    ranked = ranking["index"].notna() & ~ranking.index.isin(checks)
    return ranking.assign(rank=ranked.cumsum().astype("Int64").where(ranked))


def _size(select: Amount | None, candidates: int) -> int:
    size = max(1, round(USUAL_SHARE * candidates)) if select is None else how_many(select, candidates, "--select")
    if not 1 <= size <= candidates:
        raise InputError(f"The shortlist would have {count(size, 'line')}. Give a --select from 1 to {candidates:,}.")
    return size


def _requirements(rules: Sequence[str], predicted: pd.DataFrame) -> pd.Series:
    """For each line, the first rule that it fails, or "". A line with no prediction of the trait fails."""
    status = pd.Series("", predicted.index)
    for rule in rules:
        _, name, sign, bar, _ = REQUIREMENT.split(rule)
        values = predicted[find(name, predicted, "the predictions", "trait")]
        status[(status == "") & ~COMPARISONS[sign](values, float(bar))] = f"fails {rule}"
        if not (status == "").any():
            raise InputError(
                f"No line is left after --require {rule}: predictions of {name} run from {values.min():.4g} to "
                f"{values.max():.4g}, a narrower range than the phenotypes'. Ease a requirement."
            )
    return status


def _choose(
    eligible: pd.Index, size: int, limit: float | None, relationship: Relationship | None
) -> tuple[pd.Index, dict[str, str]]:
    if limit is None:
        return eligible[:size], {}
    if relationship is None:
        raise InputError("--max-relatedness needs to know how lines are related: give --markers or --kinship.")
    taken, passed_over = spread_out(eligible, size, limit, relationship)
    if len(unknown := eligible[taken].difference(relationship.lines)):
        journal.note(f"Shortlisted lines with no genotype were taken as unrelated to the rest: {some(unknown)}.")
    return eligible[taken], passed_over


def _trait_columns(wide: pd.DataFrame, traits: Sequence[str], checks: Sequence[str]) -> pd.DataFrame:
    predicted = wide["predicted"][traits]
    kinds = {"predicted": predicted}
    if checks:
        standard = predicted.loc[checks].mean(skipna=False)
        positive = predicted.min() > 0  # A percentage means nothing on a scale that crosses zero.
        kinds |= {"vs_checks": predicted - standard, "percent_of_checks": (100 * predicted / standard).loc[:, positive]}
    kinds["predicted_se"] = wide["se"][traits]
    kinds |= {name: wide[name][traits] for name in ("breeding_value", "breeding_value_se") if name in wide}
    return pd.concat([frame.add_suffix(f"_{kind}") for kind, frame in kinds.items()], axis=1)
