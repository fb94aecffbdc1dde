import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import fewlabel as fl
from fewlabel import cluster
from fewlabel.active import margin, simulate
from fewlabel.cluster.candidates import draw_candidates
from fewlabel.cluster.partitions import Partitions
from fewlabel.datasets import hide_labels
from fewlabel.model_selection import compare


@pytest.fixture
def here():
    with dask.config.set(scheduler="sync"):
        yield


def test_the_sample_has_every_label_and_ignores_partitioning(rows, here):
    rows = rows.set_axis(rows.index * 3 + 7)
    few, many = (cluster.sample(dd.from_pandas(rows, n), "kind", size=300) for n in (1, 23))
    pd.testing.assert_frame_equal(few, many)
    assert few["kind"].dropna().to_dict() == rows["kind"].dropna().to_dict()
    assert 300 <= len(few) <= 300 + rows["kind"].count() + 1
    assert np.array_equal(few["a"], rows["a"][few.index])


def test_a_sorted_table_in_uneven_parts_is_sampled_evenly(here):
    rows = pd.DataFrame({"at": range(10_000), "kind": -1})
    parts = [dask.delayed(rows[a:b]) for a, b in [(0, 50), (50, 50), (50, 9000), (9000, 10_000)]]
    drawn = cluster.sample(dd.from_delayed(parts, rows[:0]), "kind", size=2000)
    assert np.abs(np.bincount(drawn["at"] // 1000) - 200).max() < 50


@pytest.mark.parametrize(
    ("values", "unlabeled", "n_labels"),
    [
        ([0, 1] + [-1] * 998, "auto", 2),
        ([-1, 1] * 500, "auto", 1000),
        ([-1, 1] + [0] * 998, 0, 2),
        (["a", "b", " "] + [""] * 997, "auto", 2),
        (pd.array([0, 1] + [None] * 998, "Int64"), "auto", 2),
        (pd.Categorical(["a", "b"] + [None] * 998), "auto", 2),
    ],
)
def test_gaps_are_read_on_the_whole_column(values, unlabeled, n_labels, here):
    table = dd.from_pandas(pd.DataFrame({"x": range(1000), "kind": values}), 11)
    drawn = cluster.sample(table, "kind", size=10, unlabeled=unlabeled)
    assert drawn.index[:n_labels].tolist() == list(range(n_labels))
    assert len(drawn) <= n_labels + 12


def test_a_sample_that_cannot_fit_is_refused(rows, here, monkeypatch):
    monkeypatch.setattr("fewlabel.memory.machine_bytes", lambda: 100_000)
    with pytest.raises(MemoryError, match="3,000 labelled rows"):
        cluster.sample(dd.from_pandas(rows, 3), "truth", size=10)


def test_candidates_follow_doubt_and_ignore_partitioning(here):
    rows = pd.DataFrame({"p": np.resize([0.5, 0.75, 1.0], 30_000)})

    def proba(chunk):
        return np.column_stack([chunk["p"], 1 - chunk["p"]])

    def draw(size):
        spans = [range(at, at + size) for at in range(0, len(rows), size)]
        table = Partitions(
            list(range(len(spans))), [size] * len(spans), lambda at, _: [rows.iloc[spans[at]]]
        )
        return draw_candidates(table, proba, 900, exclude=np.arange(3000), seed=0)

    drawn = draw(1500)
    pd.testing.assert_frame_equal(drawn, draw(30_000))
    assert drawn.index.min() >= 3000
    assert pd.Series(margin(proba(drawn))).value_counts().to_dict() == pytest.approx(
        {1: 800, 0.5: 100}, abs=30
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda table: fl.AutoClassifier().fit(table, table["kind"]),
        lambda table: fl.PoissonLearning().fit([[0], [1]], [0, 1]).predict(table),
        lambda table: fl.ActiveLearner(table),
        lambda table: fl.find_label_errors(table, [0, 1] * 1500),
        lambda table: compare({"auto": fl.AutoClassifier()}, table, [0, 1] * 1500),
    ],
)
def test_nothing_else_loads_a_dask_frame(rows, call):
    with pytest.raises(ValueError, match=r"fewlabel\.cluster\.fit"):
        call(dd.from_pandas(rows, 3))


def test_mistakes_are_named(rows, here):
    table = dd.from_pandas(rows[["a", "kind"]], 3)
    with pytest.raises(ValueError, match="takes a Dask DataFrame"):
        cluster.fit(rows, "kind")
    with pytest.raises(ValueError, match="no column 'sort'"):
        cluster.fit(table, "sort")
    model = cluster.fit(table, "kind", LogisticRegression(), size=50)
    with pytest.raises(ValueError, match=r"lacks the model's columns \['a'\]"):
        cluster.predict(model, table[["kind"]])


def test_fit_and_predict_equal_one_machine(rows, client, n_tasks):
    rows = rows.drop(columns="truth")
    table, X = dd.from_pandas(rows, 7), rows.drop(columns="kind")
    expected = fl.AutoClassifier().fit(X, rows["kind"])
    model = cluster.fit(table, "kind")
    later = table.map_partitions(pd.DataFrame.query, "index >= 500")  # one part is empty
    proba = cluster.predict_proba(model, later).compute()
    assert proba.columns.tolist() == ["cat", "dog", "fox"]
    assert proba.index.equals(rows.index[500:])
    np.testing.assert_allclose(proba, expected.predict_proba(X[500:]), atol=1e-4)
    assert cluster.predict(model, table).compute().tolist() == expected.predict(X).tolist()
    assert n_tasks() >= 5 * 7


def test_ensembles_compare_and_simulate_run_on_the_dask_backend(client, n_tasks):
    X, truth = load_iris(return_X_y=True)
    y, base = hide_labels(truth, 18), LogisticRegression()
    jobs = {
        name: lambda name=name: getattr(fl, name)().fit(X, y).label_distributions_
        for name in (
            "TriTrainingClassifier",
            "RansacSelfTrainingClassifier",
            "ConsensusGrowthClassifier",
            "ConsensusDenoiser",
        )
    }
    jobs["compare"] = lambda: compare({"poisson": fl.PoissonLearning()}, X, y).drop(
        columns="seconds"
    )
    jobs["simulate"] = lambda: simulate(X, truth, ["margin"], estimator=base, n_rounds=2, n_seeds=2)
    for name, job in jobs.items():
        expected = job()
        assert n_tasks() == 0
        with joblib.parallel_config(backend="dask"):
            found = job()
        assert n_tasks() > 0, name
        pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), obj=name)
