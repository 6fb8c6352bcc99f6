import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from headrow.errors import InputError
from headrow.genetics.structure import double_centre, population_structure, principal_components


def families(sizes, markers=200, seed=0):
    rng = np.random.default_rng(seed)
    centres = np.repeat(rng.normal(size=(len(sizes), markers)), sizes, axis=0)
    return centres + 0.7 * rng.normal(size=centres.shape)


def test_clusters_are_the_families_numbered_by_size():
    points = families([15, 30, 20])
    assert population_structure(points @ points.T).clusters.tolist() == [3] * 15 + [1] * 30 + [2] * 20


def test_tree_and_pseudo_f_equal_those_of_the_coordinates():
    points = np.random.default_rng(1).normal(size=(40, 6))
    structure, tree = population_structure(points @ points.T, clusters=4), linkage(points, "ward")
    np.testing.assert_allclose(structure.linkage[:, 2], tree[:, 2])
    assert len(set(zip(structure.clusters, fcluster(tree, 4, "maxclust"), strict=True))) == 4
    within = sum(
        points[structure.clusters == k].var(axis=0).sum() * (structure.clusters == k).sum() for k in range(1, 5)
    )
    between = points.var(axis=0).sum() * 40 - within
    assert structure.pseudo_f[4] == pytest.approx((between / 3) / (within / 36))


def test_row_order_and_centring_change_nothing():
    points = families([12, 25, 18, 9], seed=2)
    order = np.random.default_rng(3).permutation(len(points))
    first = population_structure(points @ points.T, clusters=7)
    second = population_structure((points[order] + 2) @ (points[order] + 2).T, clusters=7)
    np.testing.assert_array_equal(first.clusters[order], second.clusters)
    np.testing.assert_allclose(first.components[order], second.components, atol=1e-7)


@pytest.mark.parametrize("markers", [4, 300])
def test_iterative_components_equal_a_full_decomposition(monkeypatch, markers):
    monkeypatch.setattr("headrow.genetics.structure.DECOMPOSED_UP_TO", 0)
    points = families([100] * 7, markers)
    kinship = points @ points.T
    scores, shares = principal_components(kinship)
    values, vectors = np.linalg.eigh(double_centre(kinship))
    np.testing.assert_allclose(shares, values[::-1][:10] / values.sum(), atol=1e-9)
    expected = vectors[:, ::-1][:, :10] * np.sqrt(np.abs(values[::-1][:10]))
    np.testing.assert_allclose(np.abs(scores), np.abs(expected), atol=0.01)


@pytest.mark.parametrize("kinship", [np.ones((1, 1)), np.eye(2), np.ones((12, 12))])
def test_lines_that_cannot_be_split_are_one_cluster(kinship):
    assert set(population_structure(kinship).clusters) == {1}


@pytest.mark.parametrize("seed", range(10))
def test_rounding_breaks_no_tie(seed):
    """Few markers tie many distances. Their order, their coding and the kinship's units change only the rounding."""
    rng = np.random.default_rng(seed)
    calls = 2.0 * rng.integers(0, 2, (60, 7))
    recoded = np.where(np.arange(7) % 2, calls, 2 - calls)[:, ::-1]
    first, second = (each - each.mean(axis=0) for each in (calls, recoded / 3))
    found = [population_structure(each @ each.T, clusters=6).clusters for each in (first, second)]
    np.testing.assert_array_equal(*found)


def test_unrelated_lines_have_components_that_share_the_variance_alike():
    np.testing.assert_allclose(principal_components(np.eye(60), 2)[1], [1 / 59] * 2)


def test_components_past_the_rank_are_zero():
    points = families([2, 2])
    scores, shares = principal_components(points @ points.T)
    assert shares[:3].sum() == pytest.approx(1)
    assert not scores[:, 3].any()


def test_more_clusters_than_lines_are_refused():
    with pytest.raises(InputError, match="5 clusters of 3 lines"):
        population_structure(np.eye(3), clusters=5)
