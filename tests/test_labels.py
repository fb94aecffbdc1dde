import warnings

import numpy as np
import pandas as pd
import pytest

from fewlabel import FewlabelWarning
from fewlabel.labels import class_shares, read_labels


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([3, -1, 7, -1], [3, 7]),
        ([3.0, np.nan, 7.0, np.nan], [3.0, 7.0]),
        ([3, None, 7, pd.NA], [3, 7]),
        (pd.Series([3, None, 7, None], dtype="Int64", index=[9, 4, 2, 0]), [3, 7]),
        (np.array([3, -1, 7, -1]).astype(np.uint8), [3, 7]),
        (["a", "-1", "b", "-1"], ["a", "b"]),
        (["a", -1, "b", -1], ["a", "b"]),
        (["NA", "", "None", np.nan], ["NA", "None"]),
        (np.array(["a", " ", "b", ""]), ["a", "b"]),
        (pd.Categorical(["a", None, "b", ""], categories=["", "unused", "b", "a"]), ["a", "b"]),
        (pd.Series(["a", None, "b", None], dtype="string"), ["a", "b"]),
        (pd.DataFrame({"y": [False, None, True, None]}), [False, True]),
        ([-1, np.nan, 1, np.nan], [-1, 1]),
    ],
)
def test_every_spelling_of_a_gap_reads_alike_and_keeps_the_type(y, classes):
    with warnings.catch_warnings(action="error"):
        labels = read_labels(y)
    assert labels.codes.tolist() == [0, -1, 1, -1]
    assert [(c, type(c)) for c in labels.classes.tolist()] == [(c, type(c)) for c in classes]


@pytest.mark.parametrize("y", [[-1, 1, -1, -1], ["-1", "1", "-1"], ["-1", "+1", "-1"]])
def test_minus_one_and_plus_one_are_two_classes(y):
    assert read_labels(y).labeled.all()


def test_an_ambiguous_minus_one_says_how_it_was_read():
    with pytest.warns(FewlabelWarning, match="read as a class.*unlabeled=-1"):
        assert read_labels([-1, 2, 3, None]).classes.tolist() == [-1, 2, 3]
    with pytest.warns(FewlabelWarning, match="read as unlabelled.*unlabeled=0"):
        assert read_labels([-1, 0, 0, 0, 1]).classes.tolist() == [0, 1]


def test_the_marker_can_be_settled():
    y = [-1, 0, 0, 0, 1]
    with warnings.catch_warnings(action="error"):
        assert read_labels(y, unlabeled=0).classes.tolist() == [-1, 1]
        assert read_labels(y, unlabeled=None).classes.tolist() == [-1, 0, 1]
        assert read_labels([-1, 2, 3, None], unlabeled=-1).classes.tolist() == [2, 3]


def test_a_dominant_class_that_looks_like_a_marker_is_reported():
    with pytest.warns(FewlabelWarning, match="unlabeled='\\?'"):
        read_labels(["a", "b", "?", "?", "?"])


@pytest.mark.parametrize(
    ("y", "cause"), [([0.5, 1.0], "continuous"), ([np.inf, 1], "not a class"), (["a", 2], "mix")]
)
def test_values_that_cannot_be_classes_are_refused(y, cause):
    with pytest.raises(ValueError, match=cause):
        read_labels(y)


@pytest.mark.parametrize(("y", "cause"), [([-1, -1], "no labels"), ([2, 2, -1], "2 labels.*one")])
def test_too_few_classes_gives_the_counts_and_the_setting(y, cause):
    with pytest.raises(ValueError, match=f"{cause}.*`unlabeled`"):
        read_labels(y).require_two_classes()


@pytest.mark.parametrize("prior", [{"b": 1, "a": 3}, [0.75, 0.25], "labels"])
def test_class_shares(prior):
    labels = read_labels(["a", "a", "a", "b", None])
    assert class_shares(prior, labels.classes, labels.codes).tolist() == [0.75, 0.25]


@pytest.mark.parametrize("prior", [{"a": 1}, [1, 0], [1, 2, 3], "even", [1, np.nan]])
def test_bad_class_shares_list_the_classes(prior):
    with pytest.raises(ValueError, match=r"\['a', 'b'\]"):
        class_shares(prior, np.array(["a", "b"]), np.array([0, 1]))
