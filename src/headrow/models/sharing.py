"""Parts of the interaction and the residual that records share, which REML on the four main terms leaves unsplit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from headrow.arrays import Floats
from headrow.mixed.iterative import NOISE
from headrow.mixed.problem import Problem, Term
from headrow.models.genomic import GENOMIC, GXE, LINE, REPEATS, RESIDUAL, Fitted, main_effect

MOST_SHARED = 0.9  # Of the interaction or the residual, what likeness between environments may explain.
OWN_SHARE = 0.5  # Of a residual that is known not to be plot error, what a line is taken to repeat elsewhere.
BY = " by "  # A shared part is named after the term that it came from.


def share_out(fitted: Fitted, alike: Mapping[str, tuple[float, Floats]]) -> tuple[Problem, Floats]:
    """Move variance from the interaction, and then from the residual, to terms that follow each kind of likeness.

    `alike` has each kind's share of the whole variance, and its features.
    """
    problem, variances = fitted.problem, fitted.variances.copy()
    names, sizes = [term.name for term in problem.terms], problem.sizes
    part = dict(zip(names, variances * sizes, strict=True))
    total = sum(share for share, _ in alike.values())
    wanted, genomic = total * sum(part.values()), part.get(GENOMIC, 0) + part.get(GXE, 0)
    terms, added = list(problem.terms), []
    for source, share in (GXE, genomic / (genomic + part.get(LINE, 0))), (RESIDUAL, 1.0):
        if not alike or not part.get(source):
            continue
        moved = min(share * wanted, MOST_SHARED * part[source])
        wanted, k = wanted - moved, names.index(source)
        variances[k] -= moved / sizes[k]
        for name, (own, features) in alike.items():
            terms.append(Term(source + BY + name, "kernel" if source == GXE else "row", features))
            added.append(moved / sizes[k] * own / total)
    # One replicated trial shows that lines differ beyond their markers, though not how much of that would last.
    if LINE not in names and (problem.known.any() or REPEATS in names):
        terms.append(main_effect(RESIDUAL + BY + LINE, problem.shape[1], related=False))
        added.append(OWN_SHARE * variances[names.index(RESIDUAL)])
        variances[names.index(RESIDUAL)] -= added[-1]
    return replace(problem, terms=terms), np.append(variances, added)


def inherited(problems: Sequence[Problem], correlations: Mapping[str, Floats]) -> dict[str, Floats]:
    """Between traits, a shared part correlates as the term that it came from."""
    parts = (term.name for problem in problems for term in problem.terms if BY in term.name)
    sources = {name: GXE if name.startswith(GXE) else NOISE for name in parts}
    return {name: correlations[source] for name, source in sources.items() if source in correlations}
