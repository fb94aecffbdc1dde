"""The contract that every public estimator keeps. A new one is tested as soon as it is exported."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewlabel as fl

pytestmark = pytest.mark.filterwarnings("ignore::fewlabel.messages.FewlabelWarning")

PUBLIC = [getattr(fl, name) for name in fl.__all__]
SMALL_BAGS = {"n_estimators": 3, "n_trials": 2}  # only to keep the tests quick
ESTIMATORS = [
    kind(**{name: size for name, size in SMALL_BAGS.items() if name in kind().get_params()})
    for kind in PUBLIC
    if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]
NAMES = np.array(["ash", "elm", "oak"], dtype=object)


def blobs(n_rows=90, n_classes=3, labels_each=4):
    centres = 6 * np.eye(4)[:n_classes]
    X, truth = make_blobs(n_rows, centers=centres, random_state=0)
    y = np.full(n_rows, -1)
    for code in range(n_classes):
        y[np.flatnonzero(truth == code)[:labels_each]] = code
    return X, y, truth


X, Y, TRUTH = blobs()
GAPS = Y == -1


@pytest.fixture(params=ESTIMATORS, ids=lambda model: type(model).__name__, scope="module")
def fitted(request):
    return clone(request.param).fit(X, Y)


@pytest.fixture
def model(fitted):
    return clone(fitted)


def assert_same_fit(one, other):
    np.testing.assert_array_equal(one.label_distributions_, other.label_distributions_)


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_every_family_is_found():
    assert {"AutoClassifier", "RandomWalk", "CPLEClassifier"} <= {
        type(model).__name__ for model in ESTIMATORS
    }


def test_it_learns_without_arguments(fitted):
    model = type(fitted)().fit(X, Y)
    assert np.mean(model.transduction_ == TRUTH) > 0.95
    assert np.mean(model.predict(X + 0.01) == TRUTH) > 0.95
    np.testing.assert_array_equal(model.transduction_[~GAPS], Y[~GAPS])


def test_shared_parameters_have_shared_defaults(fitted):
    shared = {"estimator": None, "class_prior": None, "random_state": 0, "n_jobs": -1}
    settings = type(fitted)().get_params()
    assert (settings["unlabeled"], settings["verbose"]) == ("auto", False)
    assert all(settings.get(name, value) == value for name, value in shared.items())


def test_probabilities_are_valid_even_far_away(fitted):
    rows = np.vstack([X[:5], np.full(4, 1e6), np.full(4, -1e6)])
    for proba in (fitted.predict_proba(rows), fitted.label_distributions_):
        assert proba.min() >= 0
        np.testing.assert_allclose(proba.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(fitted.predict_proba(rows).argmax(axis=1), fitted.predict(rows))


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.where(GAPS, np.nan, Y), [0.0, 1.0, 2.0]),
        (np.where(GAPS, -1, 4 * Y + 3), [3, 7, 11]),
        (np.where(GAPS, None, NAMES[Y]).tolist(), NAMES.tolist()),
        (np.where(GAPS, "", NAMES[Y]).astype(str), NAMES.tolist()),
        (np.where(GAPS, "-1", NAMES[Y]), NAMES.tolist()),
        (pd.Series(Y, dtype="Int64").mask(GAPS), [0, 1, 2]),
        (pd.Series(NAMES[Y], dtype="category").mask(GAPS), NAMES.tolist()),
    ],
    ids=["nan", "renamed", "none", "empty", "text-1", "pd.NA", "category"],
)
def test_label_forms_only_rename_the_answers(model, fitted, y, classes):
    model.fit(X, y)
    assert_same_fit(model, fitted)
    predicted = model.predict(X).tolist()
    assert predicted == [classes[code] for code in fitted.predict(X)]
    assert type(predicted[0]) is type(classes[0])
    assert model.score(X, y) == fitted.score(X[~GAPS], Y[~GAPS])


def test_minus_one_can_be_a_class(model):
    X, y, truth = blobs(n_classes=2)
    model.set_params(unlabeled=0).fit(X, np.where(y == -1, 0, 2 * y - 1))
    assert model.classes_.tolist() == [-1, 1]
    assert model.score(X, 2 * truth - 1) > 0.95


def test_one_class_is_refused(model):
    with pytest.raises(ValueError, match="all of one class"):
        model.fit(X, np.where(Y == 0, 0, -1))


def test_a_class_with_one_label_survives(model):
    y = Y.copy()
    y[np.flatnonzero(Y == 1)[1:]] = -1
    assert np.mean(model.fit(X, y).transduction_[TRUTH == 1] == 1) > 0.5


def test_the_seed_decides_at_any_thread_count(model, monkeypatch):
    monkeypatch.setattr("fewlabel.model_selection.fits._ROWS_WORTH_THREADS", 0)
    X, y, _ = blobs(2500)
    threads = [{"n_jobs": n} if "n_jobs" in model.get_params() else {} for n in (1, 3)]
    assert_same_fit(*(clone(model).set_params(**setting).fit(X, y) for setting in threads))


def test_sparse_rows_give_the_same_labels(model, fitted):
    model.fit(sparse.csr_array(X), Y)
    np.testing.assert_array_equal(model.transduction_, fitted.transduction_)
    np.testing.assert_array_equal(model.predict(sparse.csr_matrix(X)), fitted.predict(X))


@pytest.mark.parametrize("rows", [X * 1000, X + 1e9], ids=["scaled", "shifted"])
def test_units_do_not_matter(model, fitted, rows):
    np.testing.assert_array_equal(model.fit(rows, Y).transduction_, fitted.transduction_)


def test_there_are_no_side_effects(model, fitted, capsys):
    rows, y = X.copy(), Y.copy()
    state, settings = pickle.dumps(np.random.get_state()), model.get_params()  # noqa: NPY002
    model.fit(rows, y)
    np.testing.assert_array_equal(rows, X)
    np.testing.assert_array_equal(y, Y)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
    assert model.get_params() == settings
    assert capsys.readouterr() == ("", "")
    rows[:], y[:] = 0, 0
    np.testing.assert_array_equal(model.predict_proba(X), fitted.predict_proba(X))


def test_verbose_shows_progress(model, capsys):
    model.set_params(verbose=True).fit(X, Y)
    assert capsys.readouterr().err


def test_a_refit_equals_a_fresh_fit(model, fitted):
    other, y, _ = blobs(40, n_classes=2)
    model.fit(pd.DataFrame(other[:, :3], columns=list("abc")), y).fit(X, Y)
    assert_same_fit(model, fitted)
    np.testing.assert_array_equal(model.predict_proba(X), fitted.predict_proba(X))


def test_copies_and_saved_files_predict_alike(fitted, tmp_path):
    fl.save(fitted, tmp_path / "model")
    copies = pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted), fl.load(tmp_path / "model")
    for twin in copies:
        np.testing.assert_array_equal(twin.predict_proba(X), fitted.predict_proba(X))


def test_unlabelled_rows_may_come_separately(model):
    order = np.argsort(GAPS, kind="stable")
    together = clone(model).fit(X[order], Y[order])
    assert_same_fit(model.fit(X[~GAPS], Y[~GAPS], X_unlabeled=X[GAPS]), together)


@pytest.mark.parametrize("y", [[0, -1, -1, -1, 1], [0, 0, 0, 1, 1]], ids=["gaps", "no gaps"])
def test_five_rows_are_enough(model, y):
    model.fit([[0.0], [0.1], [0.2], [5.0], [5.1]], y)
    assert model.transduction_[[0, 4]].tolist() == [0, 1]
    assert model.label_distributions_.shape == (5, 2)
    assert np.isfinite(model.label_distributions_).all()
