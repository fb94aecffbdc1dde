import numpy as np
import pytest
from scipy.special import expit
from sklearn import semi_supervised
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from fewlabel import SelfTrainingClassifier
from fewlabel.datasets import hide_labels

X, TRUTH = make_blobs(300, centers=[[0, 0], [3, 0], [0, 3]], random_state=0)
Y = np.where(np.arange(300) < 12, TRUTH, -1)


def test_it_gains_on_digits_where_a_fixed_threshold_collapses():
    X, truth = (part[:800] for part in load_digits(return_X_y=True))
    gains = []
    for seed in range(3):
        y = hide_labels(truth, 3, per_class=True, random_state=seed)
        known, model = np.flatnonzero(y != None), SelfTrainingClassifier()  # noqa: E711
        base = model.supervised_baseline().fit(X[known], truth[known])
        gains.append(model.fit(X, y).score(X, truth) - base.score(X, truth))
    assert min(gains) > 0


def test_the_classic_rule_matches_scikit_learn():
    theirs = semi_supervised.SelfTrainingClassifier(
        LogisticRegression(), threshold=0.8, max_iter=None
    )
    ours = SelfTrainingClassifier(LogisticRegression(), threshold=0.8, mode="accumulate")
    theirs.fit(X, Y), ours.fit(X, Y)
    np.testing.assert_array_equal(ours.labeled_iter_, theirs.labeled_iter_)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    admitted = ours.labeled_iter_ > 0
    np.testing.assert_array_equal(ours.transduction_[admitted], theirs.transduction_[admitted])


def test_relabelling_stops_at_a_fixed_point():
    model = SelfTrainingClassifier(threshold=0.8).fit(X, Y)
    assert model.termination_condition_ == "no_change"
    is_sure = model.predict_proba(X).max(axis=1) > 0.8
    np.testing.assert_array_equal(model.labeled_iter_[12:] > 0, is_sure[12:])


def test_rows_are_admitted_gradually_and_in_the_known_shares():
    model = SelfTrainingClassifier(class_prior=[0.5, 0.25, 0.25], mode="accumulate", max_iter=1)
    admitted = model.fit(X, Y).labeled_iter_ == 1
    assert np.bincount(model.transduction_[admitted]).tolist() == [8, 4, 4]  # 5% of 288 rows
    assert model.termination_condition_ == "max_iter"
    assert np.mean(SelfTrainingClassifier().fit(X, Y).labeled_iter_[12:] > 0) == pytest.approx(
        0.5, abs=0.02
    )


@pytest.mark.parametrize("threshold", [None, 0.7])
def test_platt_scaling_is_a_sigmoid_of_the_decision_values(threshold):
    X, truth = make_blobs(100, centers=[[0, 0], [4, 0]], random_state=0)
    model = SelfTrainingClassifier(SVC(), threshold=threshold).fit(X, hide_labels(truth, 12))
    decisions, proba = model.estimator_.decision_function(X), model.predict_proba(X)[:, 1]
    slope = np.log(proba[0] / (1 - proba[0])) / decisions[0]
    assert slope > 1
    np.testing.assert_allclose(proba, expit(slope * decisions))
    assert (model.labeled_iter_ > 0).sum() > 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "keep"}, "'relabel', 'accumulate'"),
        ({"threshold": 80}, "up to 1"),
        ({"threshold": 0.8, "class_prior": "labels"}, "ignores class shares"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SelfTrainingClassifier(**options).fit(X, Y)


def test_a_round_that_drifts_is_undone(monkeypatch):
    verdicts = iter([False, True])
    monkeypatch.setattr("fewlabel.methods.self_training.has_drifted", lambda *_: next(verdicts))
    model = SelfTrainingClassifier().fit(X, Y)
    assert (model.termination_condition_, model.labeled_iter_.max()) == ("drift", 1)
    monkeypatch.undo()
    one_round = SelfTrainingClassifier(max_iter=1).fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X), one_round.predict_proba(X))
