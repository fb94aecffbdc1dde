import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from fewlabel import FewlabelWarning, RansacSelfTrainingClassifier
from fewlabel.methods.ransac import Trial, agreed_labels

X, TRUTH = make_blobs(210, centers=[[0, 0], [4, 0]], random_state=0)
Y = np.full(210, -1)
for code in (0, 1):
    Y[np.flatnonzero(code == TRUTH)[:5]] = code


@pytest.mark.parametrize("strategy", ["additive", "subtractive"])
@pytest.mark.parametrize("selection", ["quantile", "threshold"])
@pytest.mark.parametrize("aggregate", ["vote", "best", "consensus"])
def test_every_variant_learns_from_ten_labels(strategy, selection, aggregate):
    model = RansacSelfTrainingClassifier(
        GaussianNB(), n_trials=5, strategy=strategy, selection=selection, aggregate=aggregate,
        validate=aggregate == "best",
    ).fit(X, Y)  # fmt: skip
    assert model.score(X, TRUTH) > 0.85
    assert len(model.estimators_) == (5 if aggregate == "vote" else 1)


@pytest.mark.parametrize(("strategy", "left"), [("additive", 98), ("subtractive", 102)])
def test_each_round_moves_a_fifth_of_the_rows(strategy, left):
    model = RansacSelfTrainingClassifier(n_trials=3, strategy=strategy, keep_models=True).fit(X, Y)
    for trial in model.trials_:
        assert np.bincount(trial.rounds[trial.rounds > 0])[1:] == pytest.approx([40, 32, 26], abs=2)
        assert (trial.working[Y == -1] >= 0).sum() == pytest.approx(left, abs=4)
        assert len(trial.models) == 4
    assert len({trial.rounds.tobytes() for trial in model.trials_}) == 3


def test_validation_never_admits_a_contradicted_label():
    y, wrong = np.where(np.arange(210) < 40, TRUTH, -1), X[:40, 0].argmax()
    y[wrong] = 0
    model = RansacSelfTrainingClassifier(sample_rate=0.3, validate=True, max_iter=1).fit(X, y)
    assert 0 < sum(trial.working[wrong] == 0 for trial in model.trials_) < 10  # only when drawn
    assert all((trial.rounds == 0).sum() > 30 for trial in model.trials_)


def test_rounds_that_lower_the_score_are_undone():
    class SpoiltByMoreRows(GaussianNB):
        def fit(self, X, y):
            return super().fit(X, y if len(y) <= 10 else 1 - y)

    model = RansacSelfTrainingClassifier(SpoiltByMoreRows(), n_trials=2, validate=True, max_iter=9)
    model.fit(X, Y)
    assert (model.termination_condition_, model.n_iter_) == ("rejected", 5)
    assert model.labeled_iter_.max() == 0


def test_without_a_surviving_trial_the_supervised_model_is_returned():
    y = np.where(np.arange(210) < 60, np.arange(210) % 2, -1)
    with pytest.warns(FewlabelWarning, match="No trial"):
        model = RansacSelfTrainingClassifier(GaussianNB(), n_trials=2, validate=True, min_score=1)
        model.fit(X, y)
    expected = GaussianNB().fit(X[:60], y[:60]).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_consensus_needs_most_trials_and_no_dissent():
    working = np.array([[0, 1, 1, -1], [0, 1, -1, 0], [0, 0, -1, 0]])
    assert agreed_labels([Trial(None, row, row, []) for row in working]).tolist() == [0, -1, -1, 0]


def test_best_needs_validation():
    with pytest.raises(ValueError, match="validate=True"):
        RansacSelfTrainingClassifier(aggregate="best").fit(X, Y)
