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
