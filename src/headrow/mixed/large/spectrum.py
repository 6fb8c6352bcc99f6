"""The likelihood of one value a row, with covariance a K + b I, from products with K alone.

It is a sum over K's eigenvalues. Block Lanczos gives that sum by Gauss quadrature, from the values and a few random
probes (Ubaru, Chen and Saad 2017). In one block, all the vectors help to find the large eigenvalues that would
otherwise hold each of them up.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from headrow.arrays import Floats
from headrow.mixed.lanczos import subspaces
from headrow.mixed.reml import Slope

# The numbers of steps after which the quadrature is worked out.
STAGES = (6, 8, 10, 12, 14, 16, 20, 24, 28, 34, 40, 48, 58, 70, 84, 100)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """At each of the `nodes`, which stand for eigenvalues: the values' `squares`, and K's `counts` of eigenvalues."""

    nodes: Floats
    squares: Floats
    counts: Floats

    def slope(self, shared: Floats, own: Floats, known: float, variances: Floats) -> Slope:
        """Each term adds shared x eigenvalue + own to a variance."""
        parts = np.outer(shared, self.nodes) + own[:, None]
        total = variances @ parts + known
        traces = parts @ (self.counts / total)
        return Slope(
            -float(self.counts @ np.log(total) + self.squares @ (1 / total)) / 2,
            (parts @ (self.squares / total**2) - traces) / 2,
            (parts * self.squares / total**3) @ parts.T / 2,
            traces,
        )


def spectra(times: Callable[[Floats], Floats], vectors: Floats, dimensions: int) -> Iterator[Spectrum]:
    """Ever closer ones. `times` multiplies by K, in a space of some `dimensions`.

    The first column of `vectors` has the values, and the rest are random.
    """
    for step, space in enumerate(subspaces(times, vectors, STAGES[-1]), 1):
        if step in STAGES or len(space.basis) == len(vectors):
            nodes, rotation = space.eigenpairs()
            first = slice(vectors.shape[1])
            weights = ((space.basis[first] @ vectors).T @ rotation[first]) ** 2
            counts = weights[1:].sum(axis=0)
            yield Spectrum(np.maximum(nodes, 0), weights[0], counts * dimensions / counts.sum())
