from dataclasses import replace

import numpy as np
import pytest
import twin

from headrow.mixed import blocks, dense, engine, errors, grid, iterative, reml, routes
from headrow.mixed.engine import Engine
from headrow.mixed.kernel import Kernel
from headrow.mixed.large import variances as large
from headrow.mixed.large.errors import approximate
from headrow.mixed.large.spectrum import spectra
from headrow.mixed.problem import Problem, Term
from headrow.mixed.system import slope

VARIANCES = np.array([0.8, 0.3, 0.4, 1.1])


def table(rows=30, columns=3, empty=0.0, features=50, factored=False, seed=0):
    """Main and column-specific effects; the last row and the last column have no records."""
    rng = np.random.default_rng(seed)
    coordinates = rng.normal(size=(rows + 1, features))
    coordinates = (coordinates - coordinates.mean(0)) / np.sqrt(features)
    kernel = Kernel(coordinates if factored else coordinates @ coordinates.T, np.zeros(rows + 1), factored)
    row, column = np.nonzero(rng.random((rows, columns)) >= empty)
    effects = coordinates @ rng.normal(size=(features, columns + 1))
    value = effects[row, -1] + 0.6 * effects[row, column] + 0.5 * rng.normal(size=rows)[row] + rng.normal(size=len(row))
    ones = np.ones((columns + 1, 1))
    terms = [
        Term("main", "kernel", ones),
        Term("row", "row", ones),
        Term("specific", "kernel", np.eye(columns + 1)),
        Term("residual", "record", np.ones(len(row))),
    ]
    return Problem(kernel, row, column, column, value + 10 * column, np.zeros(len(row)), terms)


def awkward():
    """Repeated cells, two levels a column, and known errors."""
    problem = table(empty=0.3)
    problem = problem.take(np.r_[np.arange(len(problem.row)), 0:10])
    rng, size = np.random.default_rng(1), len(problem.row)
    level = 2 * problem.column + np.r_[[0] * 10, rng.integers(2, size=size - 20), [1] * 10]
    return replace(problem, level=level, known=rng.random(size) / 4, value=problem.value + rng.normal(size=size))


def parts(problem):
    kernel = problem.kernel.block(np.arange(len(problem.kernel)))
    rows = {"kernel": kernel[np.ix_(problem.row, problem.row)], "row": problem.row[:, None] == problem.row}
    return [
        np.diag(t.pattern) if t.kind == "record" else rows[t.kind] * t.pattern[np.ix_(problem.column, problem.column)]
        for t in problem.terms
    ]


def covariance(problem, variances):
    return np.tensordot(variances, parts(problem), 1) + np.diag(problem.known)


def textbook(problem, variances, column):
    """The kernel effect and the whole effect of every row in a column, each as (prediction, error variance)."""
    kernel, eye = problem.kernel.block(np.arange(len(problem.kernel))), np.eye(len(problem.kernel))
    a, b = problem.total("kernel", variances)[column], problem.total("row", variances)[column]
    model = problem.value, covariance(problem, variances), twin.dummies(problem.level)
    related, own = kernel[:, problem.row] * a[problem.column], eye[:, problem.row] * b[problem.column]
    prior = a[column] * kernel.diagonal()
    return twin.blup(*model, related, prior), twin.blup(*model, related + own, prior + b[column])


def in_grid(problem):
    return grid.Grid(problem, problem.kernel.basis(np.arange(len(problem.kernel))))


SYSTEMS = {
    "full grid": (table(), lambda problem: grid.Grid(problem, problem.kernel.basis(problem.rows))),
    "grid with holes": (table(empty=0.2), in_grid),
    "one column with holes": (table(columns=1, empty=0.2), in_grid),
    "blocks": (table(empty=0.4), blocks.Blocks),
    "awkward blocks": (awkward(), blocks.Blocks),
    "dense": (awkward(), dense.Dense),
    "features": (table(features=8, factored=True), in_grid),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_likelihood_gradient_and_information_equal_the_textbook(name):
    problem, build = SYSTEMS[name]
    system, design, y = build(problem), twin.dummies(problem.level), problem.value
    found, p = slope(system, VARIANCES), twin.projection(covariance(problem, VARIANCES), design)
    working = np.array([part @ p @ y for part in parts(problem)])
    assert found.score == pytest.approx((working @ p @ y - [np.vdot(p, part) for part in parts(problem)]) / 2)
    assert found.information == pytest.approx(working @ p @ working.T / 2)
    other = np.array([0.0, 0.7, 0.1, 0.5])
    rise = twin.loglik(y, covariance(problem, other), design) - twin.loglik(y, covariance(problem, VARIANCES), design)
    assert slope(system, other).loglik - found.loglik == pytest.approx(rise)


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("column", [0, -1])
def test_error_variances_equal_the_textbook(name, column):
    problem, build = SYSTEMS[name]
    system, kernel = build(problem), problem.kernel
    found = errors.exact(problem, VARIANCES, column, system.factor(VARIANCES), system.rows)
    (_, related), (_, whole) = textbook(problem, VARIANCES, column)
    assert found.kernel == pytest.approx(related)
    assert found.total == pytest.approx(whole)
    assert found.outside(kernel.array, kernel.diagonal) == pytest.approx(related)


@pytest.mark.parametrize("problem", [table(), table(empty=0.05), table(empty=0.5), awkward()])
@pytest.mark.parametrize("exact", [True, False])
def test_predictions_and_means_equal_the_textbook(problem, exact):
    fitter = Engine(problem)
    fitter.exact = exact
    found = fitter.solve(VARIANCES)
    for column in 0, -1:
        (related, _), (whole, _) = textbook(problem, VARIANCES, column)
        assert found.kernel_effects[:, column] == pytest.approx(related, abs=1e-7)
        assert (found.kernel_effects + found.row_effects)[:, column] == pytest.approx(whole, abs=1e-7)
    solved = np.linalg.solve(covariance(problem, VARIANCES), design := twin.dummies(problem.level))
    assert found.means == pytest.approx(np.linalg.solve(design.T @ solved, solved.T @ problem.value))


@pytest.mark.parametrize("problem", [*(table(empty=0.3, seed=seed) for seed in range(6)), table(), awkward()])
def test_variances_equal_a_general_optimiser(problem):
    found = Engine(problem).estimate()
    expected = twin.reml(problem.value, parts(problem), twin.dummies(problem.level), problem.known)
    assert found.converged
    assert found.variances == pytest.approx(expected, abs=2e-4)
    assert (np.isnan(found.se) == found.at_zero).all()


def test_a_fit_that_runs_out_of_iterations_says_so(monkeypatch):
    monkeypatch.setattr(reml, "MAX_ITERATIONS", 1)
    assert not Engine(table()).estimate().converged


def test_standard_errors_of_variances_match_their_scatter():
    fits = [Engine(table(rows=100, seed=seed)).estimate() for seed in range(150)]
    variances, se = np.array([fit.variances for fit in fits]), np.array([fit.se for fit in fits])
    assert variances.mean(0) == pytest.approx([1, 0.25, 0.36, 1], abs=0.06)
    assert np.nanmean(se, 0) == pytest.approx(variances.std(0), rel=0.2)


@pytest.mark.parametrize("factored", [False, True])
def test_approximate_errors_are_exact_for_a_full_table_and_close_otherwise(factored):
    for empty, tolerance in (0.0, 0.02), (0.5, 0.15):
        problem = table(rows=200, columns=4, empty=empty, factored=factored)
        for column in -1, 0:
            found = approximate(problem, VARIANCES, column)
            (_, related), (_, whole) = textbook(problem, VARIANCES, column)
            slack = tolerance if column == -1 else 0.3
            assert np.median(found.kernel / related) == pytest.approx(1, abs=slack)
            assert np.median(found.total / whole) == pytest.approx(1, abs=slack)
            assert found.outside(problem.kernel.array, problem.kernel.diagonal) == pytest.approx(found.kernel, rel=0.02)


@pytest.mark.parametrize("factored", [False, True])
def test_approximate_errors_allow_for_the_means_of_small_levels(factored):
    problem = table(rows=200, columns=3, factored=factored)
    problem = replace(problem, level=problem.column * 40 + problem.row // 5)
    found, ((_, related), (_, whole)) = approximate(problem, VARIANCES, -1), textbook(problem, VARIANCES, -1)
    assert found.kernel == pytest.approx(related, rel=0.01)
    assert found.total == pytest.approx(whole, rel=0.01)


def test_the_large_route_agrees_with_the_exact_one(monkeypatch):
    problem = table(rows=400, columns=4, empty=0.3)
    exact = Engine(problem)
    monkeypatch.setattr(routes, "EXACT_BUDGET", 0)
    monkeypatch.setattr(large, "PART_SIZES", (100,))
    rough = Engine(problem)
    assert exact.exact and not rough.exact
    first, second = (fitter.solve(fitter.estimate().variances).kernel_effects[:, -1] for fitter in (exact, rough))
    assert np.corrcoef(first, second)[0, 1] > 0.999


def test_two_responses_together_equal_the_textbook():
    full, rng = table(empty=0.3), np.random.default_rng(2)
    seen = rng.random((2, len(full.row))) > 0.2
    values, variances = np.array([full.value, rng.normal(size=len(full.row))]), np.array([VARIANCES, VARIANCES[::-1]])
    problems = [replace(full, value=value).take(np.flatnonzero(kept)) for value, kept in zip(values, seen, strict=True)]
    correlations = {"main": 0.7, "row": -0.2, "specific": 0.3, iterative.NOISE: 0.4}
    correlations = {name: np.array([[1, r], [r, 1]]) for name, r in correlations.items()}
    found = engine.solve_together(problems, variances, correlations)
    between = [r * np.sqrt(np.outer(v, v)) for r, v in zip(correlations.values(), variances.T, strict=True)]
    dense = sum(map(np.kron, between, parts(full)))[np.ix_(seen.ravel(), seen.ravel())]
    expected = twin.projection(dense, np.kron(np.eye(2), twin.dummies(full.level))[seen.ravel()]) @ values[seen]
    assert np.concatenate([solution.projected for solution in found]) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("columns", [1, 6])
def test_the_large_route_finds_the_whole_datas_variances_under_a_wrong_model(monkeypatch, columns):
    """With no term for the rows' own effects, the kernel's variance grows with the number of rows fitted together."""
    problem = table(rows=300, columns=columns, empty=0.2, features=400)
    own = 2 * np.random.default_rng(1).normal(size=301)[problem.row]
    problem = replace(problem, value=problem.value + own, terms=[problem.terms[0], problem.terms[-1]])
    exact = Engine(problem).estimate()
    monkeypatch.setattr(routes, "EXACT_BUDGET", 0)
    monkeypatch.setattr(large, "PART_SIZES", (30,))
    found = Engine(problem).estimate()
    assert found.converged
    assert (np.abs(found.variances - exact.variances) < 0.7 * exact.se).all()
    assert found.se == pytest.approx(exact.se, rel=0.2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rank", [0, 5, 30, 300])
def test_the_quadrature_stays_right_after_it_has_exhausted_the_kernel(dtype, rank):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, rank)).astype(dtype)
    vectors = rng.choice([-1.0, 1.0], (300, 16))
    vectors[:, 0] = features @ rng.normal(size=rank) + rng.normal(size=300)
    *_, last = spectra(lambda block: features @ (features.T @ block), vectors.astype(dtype), 300)
    solved = np.linalg.solve(features @ features.T + np.eye(300), vectors)
    expected = (vectors * solved).sum(axis=0)
    assert last.squares @ (1 / (last.nodes + 1)) == pytest.approx(expected[0], rel=1e-3)
    assert last.counts @ (1 / (last.nodes + 1)) == pytest.approx(expected[1:].mean(), rel=1e-3)


@pytest.mark.parametrize("level_size", [5, 400])
def test_the_large_route_allows_for_what_the_fixed_means_absorb(monkeypatch, level_size):
    problem = table(rows=400, columns=1)
    problem = replace(problem, level=problem.row // level_size, terms=[problem.terms[0], problem.terms[-1]])
    exact = Engine(problem).estimate()
    monkeypatch.setattr(routes, "EXACT_BUDGET", 0)
    assert (np.abs(Engine(problem).estimate().variances - exact.variances) < 0.5 * exact.se).all()
