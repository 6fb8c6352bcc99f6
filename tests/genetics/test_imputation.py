from dataclasses import replace

import numpy as np
import pytest
from marker_files import panel

from headrow import journal
from headrow.data.markers import MISSING, centre
from headrow.genetics import em, knn
from headrow.genetics.genotypes import learn_genotypes
from headrow.genetics.imputation import masked_accuracy
from headrow.genetics.linkage import linked_markers


def screened(*arguments, **options):
    markers = panel(*arguments, linked=True, **options)
    genotypes = learn_genotypes(markers, np.arange(len(markers.lines)))
    return genotypes.markers, genotypes.means


def conditional_mean(covariance, values, gaps):
    return covariance[np.ix_(gaps, ~gaps)] @ np.linalg.solve(covariance[np.ix_(~gaps, ~gaps)], values[~gaps])


def test_an_em_step_is_the_conditional_mean(monkeypatch):
    monkeypatch.setattr(em, "TOLERANCE", np.inf)
    markers, means = screened(20, 100)
    centred = centre(markers.calls, means)
    covariance = centred @ centred.T
    covariance += em.RIDGE * covariance.diagonal().mean() * np.eye(20)
    for column, gaps in zip(centred.T, (markers.calls == MISSING).T, strict=True):
        column[gaps] = conditional_mean(covariance, column, gaps)
    np.testing.assert_allclose(em.complete(markers.calls, means, 2)[0], centred + means, atol=1e-6)


@pytest.mark.parametrize(("donors", "count"), [(4, 150), (30, 150), (90, 40)])
def test_em_gives_a_new_line_its_conditional_mean(donors, count):
    markers, means = screened(100, count, missing=0.1)
    known, calls = centre(markers.calls[:donors], means), markers.calls[-1:]
    covariance = known.T @ known
    covariance += em.UNEXPLAINED * covariance.diagonal().mean() * np.eye(len(means))
    gaps = calls[0] == MISSING
    expected = means[gaps] + conditional_mean(covariance, centre(calls, means)[0], gaps)
    np.testing.assert_allclose(em.fill(calls, markers.calls[:donors], means, 2)[0, gaps], expected, atol=1e-6)


def test_em_agrees_with_rrblup():
    # A <- A.mat(calls - 1, min.MAF = 0.05, max.missing = 0.5, impute.method = "EM"); A[1, 2:7]
    expected = [-0.0061, 0.0932, -0.0206, -0.0236, 0.0059, -0.0098]
    # rrBLUP also adds the variance of the imputed calls, and fits a mean for each line.
    markers = panel(40, 1000, missing=0.2, linked=True)
    ours, mean = (learn_genotypes(markers, np.arange(40), impute=name).block(np.arange(7)) for name in ("em", "mean"))
    assert np.abs(ours[0, 1:] - expected).max() < 0.01 < np.abs(mean[0, 1:] - expected).max()


def test_em_says_when_it_turns_the_table():
    with journal.recording() as log:
        learn_genotypes(panel(80, 30, linked=True), np.arange(80), impute="em")
    assert any("fewer markers" in note for note in log.notes)


@pytest.mark.parametrize("ploidy", [2, 4])
def test_knn_equals_a_plain_search(ploidy):
    donors, means = screened(60, 50, missing=0, ploidy=ploidy)
    calls = np.where(np.random.default_rng(0).random((8, len(means))) < 0.1, MISSING, donors.calls[:8]).astype(np.int8)
    donors, everything = donors.calls[8:], np.arange(len(means))
    linked, _ = linked_markers(donors, means, everything, everything, knn.LINKED_MARKERS)
    filled = knn.fill(calls, donors, means, ploidy)
    for line, marker in np.argwhere(calls == MISSING):
        near = linked[marker][calls[line, linked[marker]] != MISSING]
        distances = np.abs(donors[:, near] - calls[line, near]).sum(axis=1)
        weights = (distances <= np.sort(distances)[knn.NEIGHBOURS - 1]) / (1 + distances / knn.LINKED_MARKERS)
        votes = np.bincount(donors[:, marker], weights)
        assert votes[filled[line, marker]] == pytest.approx(votes.max())


@pytest.mark.parametrize("method", ["em", "knn"])
@pytest.mark.parametrize("ploidy", [2, 4])
def test_imputation_beats_the_commonest_call(method, ploidy):
    ours, commonest = masked_accuracy(screened(150, 75 if method == "knn" else 600, ploidy=ploidy)[0], method, 0).rmse
    assert ours < 0.8 * commonest


@pytest.mark.parametrize("method", ["em", "knn"])
def test_row_order_and_the_counted_allele_change_nothing(method):
    markers, rng = panel(50, 100, linked=True), np.random.default_rng(0)
    order, flips = rng.permutation(50), (rng.random(100) < 0.5) & (markers.calls != MISSING)
    other = replace(markers, calls=np.where(flips, 2 - markers.calls, markers.calls)).take_lines(order)
    first, second = (learn_genotypes(each, np.arange(50), impute=method) for each in (markers, other))
    np.testing.assert_allclose(second.block(np.arange(50)), first.block(order), atol=1e-6)


@pytest.mark.realdata
def test_knn_halves_the_errors_on_soynam(public):
    from headrow.io.markers import read_markers

    markers = read_markers([public / "soynam/markers.csv.gz"]).take_lines(np.arange(500)).take_markers(np.arange(800))
    ours, commonest = masked_accuracy(learn_genotypes(markers, np.arange(500)).markers, "knn", 0).error_rate
    assert ours <= commonest / 2


def test_a_guess_between_the_homozygotes_of_inbreds_is_not_counted_a_heterozygote():
    markers = screened(150, 100)[0]
    inbreds = replace(markers, calls=np.where(markers.calls == 1, 2, markers.calls))
    ours, commonest = masked_accuracy(inbreds, "mean", 0).error_rate
    assert ours == pytest.approx(commonest, abs=0.01)
