import numpy as np
from sklearn.datasets import make_blobs

from fewlabel.active import ActiveLearner


def test_labels_stop_helping_once_separate_classes_are_learnt(answer):
    X, truth = make_blobs(1000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    learner = answer(ActiveLearner(X), truth, 20)
    assert not learner.progress.stopped_helping and "too early" in str(learner.progress)
    answer(learner, truth, 20, 20)
    assert learner.progress.stopped_helping and "have stopped helping" in str(learner.progress)
    learner.teach(learner.query(1), [3])
    assert learner.progress.found_new_class and not learner.progress.stopped_helping


def test_labels_still_help_on_a_fine_chessboard(answer):
    X = np.random.default_rng(0).uniform(0, 6, (3000, 2))
    truth = X.astype(int).sum(axis=1) % 2
    progress = answer(ActiveLearner(X), truth, 30, 30, 30).progress
    assert progress.changed > 0.05 and not progress.stopped_helping


def test_gains_in_a_rare_class_count():
    X, truth = make_blobs(
        [2000, 2000, 6, 6],
        centers=[[0, 0], [9, 0], [0, 30], [30, 0]],
        shuffle=False,
        random_state=0,
    )
    truth = np.minimum(truth, 2)
    rows = [4000, *range(1960, 2040), 4006]
    history = {"row": rows, "status": "answered", "answer": truth[rows], "reason": "uncertain"}
    progress = ActiveLearner(X, history=history).progress
    assert progress.gain < 0.004 and not progress.stopped_helping
