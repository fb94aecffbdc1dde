import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs
from sklearn.linear_model import LogisticRegression

import fewlabel as fl
from fewlabel.auto import prepare
from fewlabel.datasets import hide_labels

DIGITS, DIGIT = load_digits(return_X_y=True)


@pytest.fixture(scope="module")
def digits():
    return prepare(DIGITS[::2]), DIGIT[::2]


def accuracy(model, y):
    return np.mean(model.transduction_ == y)


def test_unlabelled_rows_help_and_new_rows_do_as_well(digits):
    data, y = digits
    given = hide_labels(y, 3, per_class=True)
    known = pd.notna(given)
    baseline = LogisticRegression(max_iter=500).fit(DIGITS[::2][known], y[known])
    model = fl.AutoClassifier().fit(data, given)
    assert accuracy(model, y) > baseline.score(DIGITS[::2], y) + 0.08
    assert model.score(DIGITS[1::2], DIGIT[1::2]) > accuracy(model, y) - 0.03
    assert sum(model.weights_.values()) == pytest.approx(1)
    assert "Poisson" in next(iter(model.weights_))


def test_prepared_rows_give_the_same_fit_as_raw_ones(digits):
    data, y = digits
    given = hide_labels(y, 30)
    np.testing.assert_array_equal(
        fl.AutoClassifier().fit(data, given).label_distributions_,
        fl.AutoClassifier().fit(DIGITS[::2], given).label_distributions_,
    )


def test_one_label_per_class_works_and_admits_that_it_cannot_know(digits):
    data, y = digits
    model = fl.AutoClassifier().fit(data, hide_labels(y, 1, per_class=True))
    assert accuracy(model, y) > 0.75
    assert not model.assessment_.is_known
    assert "Too few labels" in str(model.assessment_)


def test_fully_labelled_rows(digits):
    model = fl.AutoClassifier().fit(*digits)
    assert model.score(DIGITS[1::2], DIGIT[1::2]) > 0.965


def test_a_tenth_of_wrong_labels_costs_little(digits):
    data, y = digits
    given = hide_labels(y, 100)
    wrong = np.flatnonzero(pd.notna(given))[::10]
    given[wrong] = (y[wrong] + 3) % 10
    assert accuracy(fl.AutoClassifier().fit(data, given), y) > 0.9


def test_confident_rows_are_right(digits):
    data, y = digits
    given = hide_labels(y, 100)
    model = fl.AutoClassifier().fit(data, given)
    sure = (model.label_distributions_.max(axis=1) >= 0.9) & pd.isna(given)
    assert sure.mean() > 0.5
    assert np.mean(model.transduction_[sure] == y[sure]) > 0.95


@pytest.mark.filterwarnings("error")
def test_150_classes():
    X, y = make_blobs(2250, 12, centers=150, random_state=0)
    assert accuracy(fl.AutoClassifier().fit(X, hide_labels(y, 2, per_class=True)), y) > 0.97


def test_a_misleading_graph_does_no_harm():
    """The clusters are real, but the class depends on one small direction across them."""
    rng = np.random.default_rng(0)
    X = make_blobs(1500, 10, centers=8, random_state=0)[0]
    X[:, 0] = rng.normal(size=1500)
    y = X[:, 0] > 0
    assert accuracy(fl.AutoClassifier().fit(X, hide_labels(y, 80)), y) > 0.92


def test_pure_noise_is_not_reported_as_learnable():
    estimates = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(300, 20)), np.arange(300) % 2
        estimates.append(
            fl.AutoClassifier().fit(X, hide_labels(y, 40, random_state=seed)).assessment_
        )
    assert np.mean([estimate.accuracy for estimate in estimates]) < 0.57
    assert np.mean([estimate.gain for estimate in estimates]) < 0.05


def test_even_labels_on_uneven_classes_with_and_without_shares():
    X, y = make_blobs([1900, 100], centers=[[0, 0, 0], [3.5, 0, 0]], random_state=0)
    given = hide_labels(y, 15, per_class=True)
    plain = fl.AutoClassifier().fit(X, given)
    informed = fl.AutoClassifier(class_prior=[0.95, 0.05]).fit(X, given)
    assert accuracy(informed, y) > max(accuracy(plain, y), 0.97)
    assert accuracy(plain, y) > 0.85
    assert informed.label_distributions_[:, 1].mean() == pytest.approx(0.05, abs=0.015)
    assert informed.assessment_.majority_accuracy == 0.95


def test_uneven_labels_on_even_classes_do_not_collapse():
    recalls = []
    for seed in range(5):
        X, y = make_blobs([300, 300], centers=[[0, 0], [3.5, 0]], random_state=seed)
        given = np.full(600, -1)
        given[np.flatnonzero(y == 0)[:20]], given[np.flatnonzero(y == 1)[:2]] = 0, 1
        recalls.append(fl.AutoClassifier().fit(X, given).transduction_[y == 1].mean())
    assert np.median(recalls) > 0.6


def test_a_messy_table_goes_in_as_it_is():
    table, y = load_breast_cancer(return_X_y=True, as_frame=True)
    table = table.assign(id=range(len(y)), site=np.resize(["a", "b", None], len(y)), year=2024)
    table.iloc[::7, 0] = np.nan
    model = fl.AutoClassifier().fit(table, hide_labels(y, 30))
    dropped = [column.name for column in model.encoder_.columns_ if column.kind == "dropped"]
    assert dropped == ["id", "year"]
    assert model.score(table.assign(site="new").iloc[:, ::-1], y) > 0.9


def test_wide_sparse_rows():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    columns = (rng.integers(0, 150, (600, 12)) + 100 * y[:, None]) * 200
    X = sparse.csr_array((np.ones(7200), columns.ravel(), np.arange(0, 7201, 12)))
    assert fl.AutoClassifier().fit(X, hide_labels(y, 20)).score(X, y) > 0.95


def test_only_random_rows_are_assessed(digits):
    data, y = digits
    given = hide_labels(y, 80)
    random_rows = np.arange(len(y)) < 400
    model = fl.AutoClassifier().fit(data, given, random_rows=random_rows)
    assert model.assessment_.n_labels == pd.notna(given[:400]).sum()
    with pytest.raises(ValueError, match="True or False"):
        model.fit(data, given, random_rows=[3, 5])


def test_large_inputs_agree_at_any_thread_count():
    X, y = make_blobs(25_000, 8, centers=3, cluster_std=3, random_state=0)
    one, two = (fl.AutoClassifier(n_jobs=n).fit(X, hide_labels(y, 20)) for n in (1, 2))
    np.testing.assert_array_equal(one.label_distributions_, two.label_distributions_)
    assert accuracy(one, y) > 0.95


def test_a_job_beyond_memory_is_refused(monkeypatch):
    monkeypatch.setattr("fewlabel.memory.machine_bytes", lambda: 10**5)
    with pytest.raises(MemoryError, match="sample"):
        fl.AutoClassifier().fit(DIGITS, DIGIT)


def test_folds_on_the_graph_of_a_sample_still_assess_well(digits, monkeypatch):
    monkeypatch.setattr("fewlabel.auto.graph_members._FOLD_NODES", 300)
    monkeypatch.setattr("fewlabel.auto.training._SAMPLE_ROWS", 300)
    data, y = digits
    model = fl.AutoClassifier().fit(data, hide_labels(y, 100))
    assert model.assessment_.accuracy == pytest.approx(accuracy(model, y), abs=0.08)
    assert "Poisson" in next(iter(model.weights_))
