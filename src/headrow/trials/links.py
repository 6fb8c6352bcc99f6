"""Factors as integer levels, and which of their levels are linked by lines in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrow.arrays import Floats, Ints


def levels(*columns: NDArray[Any]) -> Ints:
    """Number the combinations that occur, from 0, in sorted order."""
    codes = np.zeros(len(columns[0]), dtype=np.intp)
    for index, column in enumerate(columns):
        names, own = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(names) + own, return_inverse=True)[1] if index else own
    return codes


def linked_sets(shared: Floats, at_least: int = 1) -> Ints:
    """Number the sets of groups that chains of `at_least` shared lines join, from 0."""
    linked, first = shared >= at_least, np.arange(len(shared))
    while ((lowest := np.where(linked, first, first[:, None]).min(axis=1)) < first).any():
        first = lowest[lowest]
    return levels(first)
