"""Names for the array types in signatures, and the mean of an array with gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def known_mean(values: Floats, axis: int | None = None) -> Floats:
    """`nanmean`, without its warning where all are NaN."""
    number = np.isfinite(values).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(number, number, np.nan))
