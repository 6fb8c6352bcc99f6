import numpy as np
import pytest

from headrow.training.chance import margins, score
from headrow.training.group_scores import score_folds
from headrow.training.holdouts import least_related


def test_scores_equal_correlations_and_their_jackknife():
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=(1, 12))
    environments = [(np.arange(12), rng.normal(size=12)), (np.arange(4, 10), 50 + rng.normal(size=6))]

    def pearson(targets, observed, without=-1):
        return np.corrcoef(predicted[0, targets[targets != without]], observed[targets != without])[0, 1]

    scores, influences = score(predicted, environments), np.zeros(12)
    assert scores.pearson[0] == pytest.approx(np.average([pearson(*each) for each in environments], weights=[12, 6]))
    for targets, observed in environments:
        without = np.array([pearson(targets, observed, target) for target in targets])
        influences[targets] += len(targets) / 18 * (without.mean() - without)
    np.testing.assert_allclose(scores.influences[0], influences)
    assert score(np.zeros((1, 12)), environments).pearson[0] == 0


def test_the_best_of_many_equal_predictors_seldom_passes_its_margin():
    rng, alarms, naive = np.random.default_rng(0), 0, 0
    for _ in range(200):
        truth = rng.normal(size=60)
        scores = score(truth + rng.normal(size=(21, 60)), [(np.arange(60), truth + rng.normal(size=60))])
        gains, influences = scores.pearson[1:] - scores.pearson[0], scores.influences[1:] - scores.influences[0]
        alarms += (gains > margins(influences, rng)).any()
        naive += (gains > 1.645 * np.linalg.norm(influences, axis=1)).any()
    assert 2 <= alarms <= 15
    assert naive > 40


def test_predictions_that_only_echo_the_other_folds_score_zero():
    observed, fold, group = np.random.default_rng(0).normal(size=28), np.arange(28) % 7, np.arange(28) // 14
    echo = np.array([observed[(fold != fold[line]) & (group == group[line])].mean() for line in range(28)])
    assert score_folds(observed, np.array([echo, -echo]), fold, group).pearson.tolist() == [0, 0]


def test_the_least_related_lines_are_the_outlying_family():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(50, 100))
    points[20:30] += rng.normal(size=100)
    assert least_related(points @ points.T, 10).tolist() == list(range(20, 30))
