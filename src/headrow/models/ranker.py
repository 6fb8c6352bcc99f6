"""A fitted model, reduced to what ranks lines: the values of the phenotyped ones, and rules for any others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from headrow import journal
from headrow.arrays import Floats, Ints
from headrow.data.kinship import Kinship
from headrow.data.markers import spans
from headrow.errors import InputError, count, some
from headrow.genetics.consensus import differing, most_discordance
from headrow.genetics.genotypes import BLOCK_CELLS, Genotypes, Relationship
from headrow.models.genomic import precision
from headrow.models.model import Forecast, Rule
from headrow.models.relations import Origin, Placed
from headrow.models.study import Study

COLUMNS = ("predicted", "se", "reliability", "breeding_value", "breeding_value_se")

Case = tuple[str, str]  # A trait and an environment.


def as_table(forecast: Forecast) -> Floats:
    """`COLUMNS` x lines."""
    values = vars(forecast) | vars(forecast.precision)
    return np.array([values[column] for column in COLUMNS])


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranker:
    """known: for each case, `COLUMNS` x the phenotyped `lines`. rules: for each case, one for each group.
    diagonal: the lines' centred kinships with themselves, by which a later kinship is recognised as the same one.
    genotypes: those at `origin.rows`; None for a model that was trained on a kinship.
    """

    lines: pd.Index
    known: Mapping[Case, Floats]
    rules: Mapping[Case, Sequence[Rule]]
    origin: Origin
    diagonal: Floats
    genotypes: Genotypes | None

    @classmethod
    def of(cls, study: Study, relationship: Relationship, forecasts: Mapping[Case, Forecast]) -> "Ranker | None":
        """None if the model can only rank lines by their own records."""
        rules = {case: forecast.rules for case, forecast in forecasts.items() if forecast.rules}
        if not rules or study.origin is None:
            return None
        origin, kernel = study.grouped or (study.origin, study.kernel)
        return cls(
            lines=study.lines,
            known={case: as_table(forecasts[case]) for case in rules},
            rules=rules,
            origin=origin,
            diagonal=kernel.diagonal,
            genotypes=relationship if isinstance(relationship, Genotypes) else None,
        )

    def others(self, relationship: Relationship, rows: Ints) -> dict[Case, Floats]:
        """`COLUMNS` x lines, for lines with no records. The relationship has the training lines at `origin.rows`."""
        parts: dict[Case, list[Floats]] = {case: [np.empty((len(COLUMNS), 0))] for case in self.rules}
        for placed in self.origin.place(relationship, rows):
            for case, rules in self.rules.items():
                parts[case].append(_apply(rules, placed))
        return {case: np.hstack(tables) for case, tables in parts.items()}

    def rank(self, candidates: Relationship) -> dict[Case, Floats]:
        """The lines of a new file: as in training where they are the same lines, and otherwise by the rules."""
        twins = self.lines.get_indexer(candidates.lines)
        twins[self.origin.rows[twins] < 0] = -1
        if isinstance(candidates, Kinship):
            ranker = replace(self, origin=replace(self.origin, rows=self._rows_in(candidates)))
            new = ranker.others(candidates, np.flatnonzero(twins < 0))
        else:
            assert self.genotypes is not None
            twins[self._impostors(self.genotypes, candidates, twins)] = -1
            new = self._stream(self.genotypes, candidates, np.flatnonzero(twins < 0))
        if trained := int((twins >= 0).sum()):
            journal.note(f"{count(trained, 'line')} that the model was trained on kept the values from their records.")
        tables = {case: self.known[case][:, twins] for case in self.rules}
        for case, table in tables.items():
            table[:, twins < 0] = new[case]
        return tables

    def _stream(self, training: Genotypes, candidates: Genotypes, rows: Ints) -> dict[Case, Floats]:
        if self.origin.factored:
            return self.others(candidates, rows)
        parts, known = [], len(training.lines)
        for span in spans(len(rows), len(training.means), 16 * BLOCK_CELLS) or [slice(0, 0)]:
            lines, calls = candidates.lines[rows[span]], candidates.markers.calls[rows[span]]
            both = replace(
                training.markers, lines=training.lines.append(lines), calls=np.vstack([training.markers.calls, calls])
            )
            parts.append(self.others(replace(training, markers=both), known + np.arange(len(lines))))
        return {case: np.hstack([part[case] for part in parts]) for case in self.rules}

    def _impostors(self, training: Genotypes, candidates: Genotypes, twins: Ints) -> Ints:
        """The candidates that have a training line's name, but not its genotype."""
        named = np.flatnonzero(twins >= 0)
        alike, limit = np.ones(len(named), dtype=bool), most_discordance(training.markers)
        for span in spans(len(named), len(training.means), BLOCK_CELLS):
            old = training.markers.calls[self.origin.rows[twins[named[span]]]]
            alike[span] = differing(old, candidates.markers.calls[named[span]]) <= limit
        if len(others := named[~alike]):
            journal.note(
                f"Ranked as new, having the name but not the markers of a training line: {count(len(others), 'line')} "
                f"({some(candidates.lines[others])})."
            )
        return others

    def _rows_in(self, kinship: Kinship) -> Ints:
        needed = self.origin.rows >= 0
        rows = np.where(needed, kinship.lines.get_indexer(self.lines), -1)
        advice = "Give the kinship that the model was trained on, extended to the new lines, or train again."
        if len(absent := self.lines[needed & (rows < 0)]):
            raise InputError(f"{kinship.source} lacks {count(len(absent), 'training line')} ({some(absent)}). {advice}")
        within = rows[needed & (self.origin.group == self.origin.group[needed][0])]
        block, expected = kinship.block(within), self.diagonal[np.isin(rows, within)]
        if not np.allclose(
            block.diagonal() - 2 * block.mean(axis=0) + block.mean(), expected, 1e-3, 1e-3 * expected.mean()
        ):
            raise InputError(
                f"The training lines are not related in {kinship.source} as they were in training. {advice}"
            )
        return rows

    def marker_effects(self) -> dict[Case, Floats]:
        """Groups x markers: what one more copy of the counted allele adds to a breeding value."""
        assert self.genotypes is not None
        genotypes, origin, dtype = self.genotypes, self.origin, self.origin.centres.dtype
        effects = np.array([rule.weights for rules in self.rules.values() for rule in rules], dtype=dtype)
        if not origin.factored:
            weights, rows = origin.contrast(effects)[:, origin.rows >= 0], origin.rows[origin.rows >= 0]
            parts = spans(len(genotypes.means), len(rows), BLOCK_CELLS)
            effects = np.hstack([weights @ genotypes.centred(rows, span, dtype) for span in parts])
        return dict(zip(self.rules, np.split(effects / np.sqrt(genotypes.scale), len(self.rules)), strict=True))


def _apply(rules: Sequence[Rule], placed: Placed) -> Floats:
    table = np.empty((len(COLUMNS), len(placed.group)))
    for group, rule in enumerate(rules):
        lines = placed.group == group
        coordinates, diagonal = placed.coordinates[lines], placed.diagonal[lines]
        value, error = rule.mean + coordinates @ rule.weights.astype(np.float64), rule.errors(coordinates, diagonal)
        sure = precision(error + rule.own, error, rule.genomic * diagonal + rule.own)
        table[:, lines] = as_table(Forecast(value, value, sure))
    return table
