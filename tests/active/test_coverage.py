import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

from fewlabel.active import ActiveLearner
from fewlabel.active.coverage import remote_groups, representatives
from fewlabel.auto import prepare


@pytest.mark.parametrize("seed", range(3))
def test_lazy_selection_matches_plain_greedy_search(seed):
    rng = np.random.default_rng(seed)
    points, anchors, weights = rng.normal(size=(200, 4)), rng.normal(size=(5, 4)), rng.random(200)
    width = np.average(cdist(points, anchors, "sqeuclidean").min(axis=1), weights=weights)

    def coverage(rows):
        gaps = cdist(points, np.r_[anchors, points[rows]], "sqeuclidean").min(axis=1)
        return weights @ np.exp(-gaps / width)

    expected = []
    for _ in range(8):
        expected.append(max(range(60), key=lambda row: coverage([*expected, row])))
    assert representatives(points, weights, anchors, 8, 60).tolist() == expected


def test_a_remote_group_is_found_once_and_a_lone_outlier_never():
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(size=(500, 20)), rng.normal(3, 1, (5, 20)), np.full((1, 20), -30)]
    (found,) = remote_groups(points, points[:10], 3)
    assert 500 <= found < 505


@pytest.mark.parametrize("batch_size", [1, 10])
def test_rare_classes_are_found_early(answer, batch_size):
    X, truth = make_blobs([2000, 1500, 8, 8], n_features=10, random_state=0)
    prepared = prepare(X)
    for seed in range(3):
        learner = ActiveLearner(prepared, random_state=seed)
        answer(learner, truth, *[batch_size] * (20 // batch_size))
        assert learner.history["answer"].nunique() == 4


def test_auto_beats_random_on_digits(answer):
    X, truth = load_digits(return_X_y=True)
    prepared = prepare(X)
    auto, random = (
        np.mean(answer(learner, truth, 20, 20).model.transduction_ != truth)
        for learner in (ActiveLearner(prepared), ActiveLearner(prepared, strategy="random"))
    )
    assert auto < 0.7 * random


def test_a_batch_of_many_parts_can_take_the_whole_pool(blobs, answer):
    learner = answer(ActiveLearner(blobs[0]), blobs[1], 30, 1000)
    assert sorted(learner.history["row"]) == list(range(300))
