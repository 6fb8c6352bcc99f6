import numpy as np
import pytest

from headrow.mixed import dense
from headrow.mixed.engine import Engine
from headrow.mixed.kernel import Kernel
from headrow.mixed.problem import Problem, Term


@pytest.mark.parametrize("noise", [1.0, 0.0])
def test_a_rough_fit_in_single_precision_predicts_as_the_exact_one(monkeypatch, noise):
    """Without noise the covariance is all but singular, which single precision could not factorise."""
    monkeypatch.setattr(dense, "SINGLE_PRECISION_FROM", 0)
    rng, rows = np.random.default_rng(0), np.arange(150)
    markers, group = rng.normal(size=(150, 30)) / 5, rows % 3
    effects = markers @ (rng.normal(size=(30, 1)) + rng.normal(size=(30, 3)) / 2)
    value = 1e4 * group + effects[rows, group] + noise * rng.normal(size=150)
    own = [Term(str(k), "kernel", np.eye(3)[:, [k]]) for k in range(3)]
    terms = [Term("common", "kernel", np.ones((3, 1))), *own, Term("residual", "record", np.ones(150))]
    problem = Problem(Kernel(markers @ markers.T, np.zeros(150)), rows, group, group, value, np.zeros(150), terms)
    engines = Engine(problem), Engine(problem, rough=True)
    assert isinstance(engines[1].system, dense.Dense)
    exact, rough = (engine.solve(engine.estimate().variances).kernel_effects for engine in engines)
    np.testing.assert_allclose(rough, exact, atol=0.01)
