"""What is said of a shortlist: who is on it, what it gains, and what its limits cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from headrow.errors import count, some
from headrow.io.headings import decimals


@dataclass(frozen=True, eq=False)
class Words:
    """ranking: every line's `rank`, `index` and `probability`. values: lines x the traits that have `weights`."""

    ranking: pd.DataFrame
    values: pd.DataFrame
    weights: pd.Series

    @property
    def candidates(self) -> pd.DataFrame:
        return self.ranking[self.ranking["rank"].notna()]

    @property
    def recipe(self) -> str:
        weights = self.weights
        wishes = [f"{'low' if weight < 0 else 'high'} {trait}" for trait, weight in weights.items()]
        if len(weights) == 1:
            return wishes[0]
        if weights.abs().nunique() == 1:
            return f"{', '.join(wishes)}, with equal weights (see --weight and --lower-is-better)"
        return ", ".join(f"{wish} (weight {abs(weight):g})" for wish, weight in zip(wishes, weights, strict=True))

    def summary(self, chosen: pd.Index, size: int, env: str) -> list[str]:
        candidates, where = self.candidates.index, "" if env == "overall" else f" for {env}"
        sentences = [
            f"The shortlist{where} has {len(chosen):,} of {count(len(candidates), 'line')}: {some(chosen)}.",
            f"It is chosen on {self.recipe}. Expected gain over the average line: {self.gains(chosen, candidates)}.",
        ]
        if np.isfinite(expected := self.ranking["probability"][chosen].sum(skipna=False)):
            sentences.append(f"Expect about {expected:.{int(size < 10)}f} of them to be among the true best {size:,}.")
        return sentences

    def gains(self, lines: pd.Index, others: Sequence[str]) -> str:
        gains = self.values.loc[lines].mean() - self.values.loc[others].mean(skipna=False)
        said = [f"{trait} {gain:+z,.{decimals(np.array([gain]))}f}" for trait, gain in gains.dropna().items()]
        return ", ".join(said) or "not known, as a prediction is blank"

    def cost(self, chosen: pd.Index, ranked: pd.Index) -> str:
        """What is lost by taking `chosen`, and not as many from the top of `ranked`."""
        best, index = ranked[: len(chosen)], self.candidates["index"]
        if not (swapped := len(chosen.difference(best))):
            return "changes no line, and gives up no gain"
        gain, possible = index[chosen].mean() - index.mean(), index[best].mean() - index.mean()
        share = f"{1 - gain / possible:.0%} of the gain" if possible > 0 and gain >= 0 else "gain"
        return f"replaces {count(swapped, 'line')} and gives up {share}: {self.gains(chosen, best)}"

    def methods(self, max_relatedness: float | None) -> str:
        basis = f"a weighted sum of standardised predictions ({self.recipe})" if len(self.weights) > 1 else self.recipe
        limit = (
            " Lines were taken in rank order, passing over any whose kinship with one already taken, as a correlation, "
            f"exceeded {max_relatedness}."
        )
        return (
            f"Lines were shortlisted on {basis}. The probability of being in the top share was found by simulation, "
            "with prediction errors taken as normal and independent between lines."
        ) + ("" if max_relatedness is None else limit)
