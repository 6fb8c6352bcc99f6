"""The likelihood of one value a row, with covariance a K + b I, from products with K alone.

It is a sum over K's eigenvalues. Block Lanczos gives that sum by Gauss quadrature, from the values and a few random
probes (Ubaru, Chen and Saad 2017). In one block, all the vectors help to find the large eigenvalues that would
otherwise hold each of them up.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, qr

from headrow.arrays import Floats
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
    rows, width = vectors.shape
    block, start = qr(vectors, mode="economic", check_finite=False)
    basis = np.empty((min(width * STAGES[-1], rows), rows), vectors.dtype)
    projected, size = np.zeros((len(basis),) * 2), 0  # basis K basis', in its lower triangle.
    for step in range(1, STAGES[-1] + 1):
        new = slice(size, size := min(size + width, rows))
        basis[new] = block.T[: size - new.start]
        block = times(basis[new].T).astype(basis.dtype)
        projected[new, :size] = block.T @ basis[:size].T
        if step in STAGES or size == rows:
            nodes, rotation = eigh(projected[:size, :size], driver="evd", check_finite=False)
            weights = (start.T @ rotation[: len(start)]) ** 2
            counts = weights[1:].sum(axis=0)
            yield Spectrum(np.maximum(nodes, 0), weights[0], counts * dimensions / counts.sum())
        # Once the basis spans K only rounding is left, and fewer passes would let it bring old directions back.
        for _ in range(3):
            block = qr(block - (block.T @ basis[:size].T @ basis[:size]).T, mode="economic", check_finite=False)[0]
