"""Marker calls of lines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from headrow.arrays import Floats, Ints, Mask

MISSING = -1
HIGHEST_PLOIDY = 12
CACHE_CELLS = 2**17
# Codings that a file of few lines can be mistaken for, or in.
TWO_STATES = "coded 0/1 for the two homozygotes"
CENTRED = "coded -1/0/1"

Calls = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Markers:
    """Copies of the counted allele, from 0 to `ploidy`.

    calls: lines x markers, in either memory order: int8, or float32 for fractional dosages. `MISSING` marks a
        missing call in both.
    alleles: markers x 2 text, the counted allele and the other one; "" where the file does not say.
    coding: how the file wrote its calls, such as `TWO_STATES`; "" for calls that came from no file.
    format: the kind of file.
    """

    lines: pd.Index
    names: pd.Index
    calls: Calls
    alleles: NDArray[Any]
    ploidy: int = 2
    source: str = "the markers"
    coding: str = ""
    format: str = "table"

    @property
    def description(self) -> str:
        return f"{self.format}, {self.coding}, ploidy {self.ploidy}"

    @property
    def fractional(self) -> bool:
        return self.calls.dtype.kind == "f"

    def take_lines(self, rows: Ints) -> "Markers":
        return replace(self, lines=self.lines[rows], calls=take(self.calls, rows, axis=0))

    def take_markers(self, columns: Ints) -> "Markers":
        calls = take(self.calls, columns, axis=1)
        return replace(self, names=self.names[columns], calls=calls, alleles=self.alleles[columns])

    def dosages(self) -> Floats:
        """The calls as float32, with NaN where missing."""
        return np.where(self.calls == MISSING, np.float32(np.nan), self.calls)

    def subset(self, lines: Mask, markers: Mask) -> "Markers":
        """Both at once, with no copy in between."""
        rows, columns = np.flatnonzero(lines), np.flatnonzero(markers)
        if lines.all():
            return self.take_markers(columns)
        calls = np.empty_like(self.calls, shape=(len(rows), len(columns)))
        for down, across in tiles(calls):
            if down == slice(None):
                calls[:, across] = take(take(self.calls, columns[across], 1), rows, 0)
            else:
                calls[down] = take(take(self.calls, rows[down], 0), columns, 1)
        return replace(
            self, lines=self.lines[rows], names=self.names[columns], calls=calls, alleles=self.alleles[columns]
        )


def take(calls: Calls, positions: Ints, axis: int) -> Calls:
    """Rows or columns of calls, in the memory order that they have; no copy if they are all wanted."""
    if len(positions) == calls.shape[axis] and np.array_equal(positions, np.arange(len(positions))):
        return calls
    if calls.strides[0] < calls.strides[1]:
        return take(calls.T, positions, 1 - axis).T
    return calls.take(positions, axis=1) if axis else calls[positions]


def spans(length: int, breadth: int, cells: int) -> list[slice]:
    """Cut `length` rows of `breadth` cells into blocks of about `cells` cells."""
    step = max(1, cells // max(1, breadth))
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def tiles(calls: Calls, cells: int = CACHE_CELLS) -> list[tuple[slice, slice]]:
    """The rows and columns of contiguous pieces of `calls` that fit in the processor's cache."""
    lines, markers = calls.shape
    if calls.strides[0] < calls.strides[1]:
        return [(slice(None), span) for span in spans(markers, lines, cells)]
    return [(span, slice(None)) for span in spans(lines, markers, cells)]


def flip(calls: Calls, markers: Mask, ploidy: int) -> None:
    """Count the other allele at these markers, in place."""
    for rows, columns in tiles(calls) if markers.any() else ():
        tile = calls[rows, columns]
        tile += ((tile != MISSING) & markers[columns]) * (ploidy - 2 * tile)


def centre(calls: Calls, means: Floats, factor: float = 1.0) -> Floats:
    """(calls - means) x factor in the precision of `means`, and 0 where a call is missing."""
    centred = np.empty_like(calls, dtype=means.dtype)
    for rows, columns in tiles(calls):
        tile, out = calls[rows, columns], centred[rows, columns]
        out[...] = tile
        out -= means[columns]
        out *= factor
        if tile.min(initial=0) == MISSING:
            out *= tile != MISSING
    return centred
