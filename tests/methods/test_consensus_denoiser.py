import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from fewlabel import ConsensusDenoiser, FewlabelWarning
from fewlabel.methods.consensus_denoiser import has_standing, outvoted

SHAPES = {
    "moons": make_moons(300, noise=0.1, random_state=0),
    "circles": make_circles(300, noise=0.1, factor=0.5, random_state=0),
}
FLIPPED = np.arange(300) % 5 == 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("base", [SVC(), None], ids=["svm", "default"])
def test_flipped_labels_are_found(shape, base):
    X, truth = SHAPES[shape]
    model = ConsensusDenoiser(base, action="drop").fit((X - X.mean(0)) / X.std(0), truth ^ FLIPPED)
    assert FLIPPED[model.flagged_].mean() >= 0.92
    assert model.flagged_[FLIPPED].mean() >= 0.94
    assert model.vote_share_[model.flagged_].max() <= 0.3 + 1e-9


@pytest.mark.parametrize("action", ["unlabel", "drop", "relabel"])
def test_trusted_and_unlabelled_rows_are_never_flagged(action):
    X, truth = SHAPES["moons"]
    y = np.where(np.arange(300) < 200, truth ^ FLIPPED, -1)
    model = ConsensusDenoiser(SVC(), n_estimators=10, action=action).fit(X, y, trusted=[0, 5])
    assert not model.flagged_[[0, 5, *range(200, 300)]].any()
    assert np.isnan(model.vote_share_[200:]).all()
    kept = ~model.flagged_ & (y >= 0)
    np.testing.assert_array_equal(model.transduction_[kept], y[kept])
    assert np.mean(model.transduction_ == truth) > 0.93
    assert model.estimator_.shape_fit_[0] == (200 if action == "relabel" else kept.sum())


def test_a_rare_class_is_not_outvoted_for_being_rare():
    X, y = make_blobs([285, 15], centers=[[0, 0], [2, 0]], random_state=0)
    model = ConsensusDenoiser(LogisticRegression(), action="drop").fit(X, y)
    assert model.flagged_[y == 1].sum() <= 2
    assert model.flagged_[y == 0].sum() <= 3


def test_a_stray_class_is_reported_and_neither_emptied_nor_amplified():
    X, y = make_blobs(200, centers=[[0, 0], [6, 0]], random_state=0)
    y[np.argsort(np.abs(X[:, 1]))[:3]] = 2
    with pytest.warns(FewlabelWarning, match=r"classes \[2\] have very few"):
        model = ConsensusDenoiser(LogisticRegression()).fit(X, y)
    assert 1 <= (model.transduction_ == 2).sum() <= 3
    assert not (model.predict(X) == 2).any()


@pytest.mark.parametrize(("excused", "flagged"), [(0, [0, 1, 2]), (2, [0, 1]), (9, [1])])
def test_members_that_often_err_flag_only_the_clearest_rows(excused, flagged):
    votes = np.array([[0.2, 0.8], [0, 1], [0.3, 0.7], [0.4, 0.6], [1, 0], [0, 0]])
    assert np.flatnonzero(outvoted(votes, np.zeros(6, int), 0.7, excused)).tolist() == flagged


def test_members_that_always_say_one_class_overrule_nothing():
    labels = np.repeat([0, 1], [22, 18])
    assert not has_standing(np.eye(2)[np.zeros(40, int)], labels).any()
    assert has_standing(np.eye(2)[np.repeat([0, 1], [24, 16])], labels)[22:24].all()


def test_wide_noise_does_not_cost_the_smaller_class_its_labels():
    X, y = np.random.default_rng(0).normal(size=(100, 300)), np.repeat([0, 1], [58, 42])
    model = ConsensusDenoiser(SVC(), n_estimators=10, action="drop").fit(X, y)
    assert model.flagged_.sum() <= 2
