"""Which exact factorisation suits a problem, and at what cost."""

from collections.abc import Callable
from functools import partial

import numpy as np

from headrow.arrays import Ints
from headrow.mixed import blocks, dense, grid
from headrow.mixed.problem import Problem
from headrow.mixed.system import System

EXACT_BUDGET = 1.2e11  # Floating-point operations; one core does about 4e10 a second.
ITERATIONS = 6


def cheapest(problem: Problem, *, rough: bool = False) -> tuple[float, Callable[[], System]]:
    """The cost of an exact fit, and the system that gives it."""
    by_column, whole = blocks.cost(problem), dense.cost(problem)
    cost = ITERATIONS * min(by_column, whole)
    build: Callable[[], System] = (
        partial(dense.Dense, problem, rough=rough) if whole <= by_column else partial(blocks.Blocks, problem)
    )
    if not grid.suits(problem):
        return cost, build
    worth = cost
    # The basis of all the kernel's rows is reused from fold to fold, so little of its cost falls on this fit.
    for rows, share in (problem.rows, 1.0), (np.arange(len(problem.kernel)), 0.1):
        basis, iterations = 8.0 * len(rows) ** 3, ITERATIONS * grid.cost(problem, len(rows))
        if share * basis + iterations < worth and basis + iterations <= max(cost, EXACT_BUDGET):
            worth, cost, build = share * basis + iterations, basis + iterations, partial(_grid, problem, rows)
    return cost, build


def _grid(problem: Problem, rows: Ints) -> System:
    return grid.Grid(problem, problem.kernel.basis(rows))
