"""What an exact route provides, and the likelihood that follows from it."""

from typing import Any, Protocol

import numpy as np

from headrow.arrays import Floats, Ints
from headrow.mixed.reml import Slope


class Factor(Protocol):
    """An exact factorisation at given variances. P is the REML projection; vectors are in the system's coordinates."""

    logdet: float

    def project(self, vectors: Floats) -> Floats:
        """P applied to each of k stacked vectors."""

    def traces(self) -> Floats:
        """tr(P V_k) for each term."""

    def collapse(self, left: Floats, right: Floats) -> Floats:
        """L'PR among the system's rows, where L[r, i] = left[j] for record r in cell (i, j), and R likewise."""


class System(Protocol):
    """One exact way to factorise a problem's covariance."""

    rows: Ints
    value: Floats

    def factor(self, variances: Floats) -> Factor: ...

    def by_term(self, vector: Floats) -> Floats:
        """V_k vector for each term, stacked."""

    def to_records(self, vector: Floats) -> Floats: ...


def slope(system: System, variances: Floats) -> Slope:
    """The restricted likelihood, its gradient and its average information (see `Slope`)."""
    factor = system.factor(variances)
    weights = factor.project(system.value[None])[0]
    working: Any = system.by_term(weights)
    flat, traces = working.reshape(len(variances), -1), factor.traces()
    return Slope(
        -(factor.logdet + float(np.vdot(system.value, weights))) / 2,
        (flat @ weights.ravel() - traces) / 2,
        flat @ factor.project(working).reshape(flat.shape).T / 2,
        traces,
    )
