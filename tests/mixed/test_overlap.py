import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from headrow.mixed import overlap


@pytest.mark.parametrize("at_once", [7, 1000])
def test_correlations_and_counts_equal_those_of_pandas(monkeypatch, at_once):
    """With repeated records, a constant group, a line that is nowhere and a last group that is empty."""
    monkeypatch.setattr(overlap, "LINES_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    line, group = rng.integers(1, 40, 150), rng.integers(0, 6, 150)
    values = 1e6 + np.where(group == 2, 0.1, rng.normal(size=40)[line] + rng.normal(size=150))
    table = pd.Series(values - 1e6).groupby([line, group]).mean().unstack().reindex(columns=range(7))
    grown = table.notna().to_numpy(float)
    r, shared = overlap.correlations(values, line, group, 7)
    assert_allclose(r, table.round(9).corr(), atol=1e-7)
    assert_array_equal(shared, grown.T @ grown)
    assert_array_equal(overlap.shared_lines(line, group), shared[:6, :6])
