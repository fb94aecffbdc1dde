import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fewlabel.active import ActiveLearner
from fewlabel.auto import prepare
from fewlabel.datasets import hide_labels


def audit_rows(learner):
    return learner.history.query("reason == 'audit'")["row"].tolist()


@pytest.mark.parametrize("sizes", [[1] * 40, [3] * 10 + [10], [40]])
def test_the_audit_share_holds_at_any_batch_size_and_across_rebuilds(blobs, sizes):
    prepared, history = prepare(blobs[0]), None
    for size in sizes:
        learner = ActiveLearner(prepared, history=history)
        learner.query(size)
        history = learner.history
    assert len(audit_rows(learner)) == 8


def test_audit_rows_are_uniform_even_among_copies():
    X = np.r_[np.zeros((30, 2)), np.random.default_rng(0).normal(size=(30, 2))]
    prepared, drawn = prepare(X), []
    for seed in range(150):
        learner = ActiveLearner(prepared, audit_share=0.9, random_state=seed)
        learner.query(3)
        drawn += audit_rows(learner)
    assert 0.4 < np.mean(np.array(drawn) < 30) < 0.6
    assert stats.chisquare(np.bincount(drawn, minlength=60)).pvalue > 0.001


def test_only_random_rows_reach_the_assessment(answer):
    X, truth = make_blobs(3000, centers=2, random_state=0)
    y = hide_labels(truth, 15)
    undeclared = answer(ActiveLearner(X, y), truth, 30)
    undeclared.teach(np.flatnonzero(undeclared.random_rows)[:1], [1])
    assert np.flatnonzero(undeclared.random_rows).tolist() == sorted(audit_rows(undeclared))
    assert not undeclared.assessment.is_known
    declared = answer(ActiveLearner(X, y, random_rows=True), truth, 30)
    assert declared.assessment.n_labels == declared.model.assessment_.n_labels == 15 + 6


def test_skipped_audit_rows_are_reported(blobs):
    X, truth = blobs
    learner = ActiveLearner(X)
    rows = learner.query(60)
    learner.teach(rows, truth[rows])
    assert not any("skipped" in note for note in learner.assessment.notes)
    learner.skip(audit_rows(learner)[:2])
    assert "2 of the 12 audit rows were skipped" in learner.assessment.notes[-1]


def test_the_estimate_speaks_of_the_rows_that_are_left(answer):
    """Margin sampling empties a small pool of hard rows, which early random rows still hold."""
    errors, unthinned, held = [], [], []
    for seed in range(20):
        X, truth = make_blobs(400, centers=[[0, 0], [2, 0]], random_state=seed)
        y = hide_labels(truth, 80, random_state=seed)
        model = LinearDiscriminantAnalysis()
        learner = ActiveLearner(X, y, model, "margin", random_rows=True, random_state=seed)
        history = answer(learner, truth, 60, 60).history
        right = learner.model.predict(X) == truth
        accuracy = np.delete(right, history["row"]).mean()
        low, high = learner.assessment.accuracy_interval
        errors.append(learner.assessment.accuracy - accuracy)
        unthinned.append(right[history.query("reason != 'margin'")["row"]].mean() - accuracy)
        held.append(low <= accuracy <= high)
    assert np.mean(unthinned) < -0.06
    assert abs(np.mean(errors)) < 0.025 and np.mean(held) >= 0.9
