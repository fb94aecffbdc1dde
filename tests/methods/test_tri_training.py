from fractions import Fraction as F

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fewlabel import TriTrainingClassifier
from fewlabel.methods.tri_training import Lesson, lesson_size, plan_lesson

X, TRUTH = load_breast_cancer(return_X_y=True)
Y = np.where(np.arange(len(X)) % 8, -1, TRUTH)


@pytest.mark.parametrize(
    ("error", "n_agreed", "last", "size"),
    [
        (F(1, 2), 100, Lesson(), 0),  # no better than chance
        (F(0), 100, Lesson(), 100),
        (F(0), 1, Lesson(), 0),  # the first size is 1, which must be exceeded
        (F(1, 10), 4, Lesson(), 4),  # 0.4 errors < 0.5
        (F(1, 10), 100, Lesson(), 4),  # ceil(0.5 / 0.1 - 1)
        (F(3, 10), 100, Lesson(), 3),  # first size 2, then ceil(1 / 0.3 - 1), rounded up
        (F(1, 10), 100, Lesson(F(1, 5), 30), 59),
        (F(1, 10), 30, Lesson(F(1, 5), 30), 0),
        (F(9, 50), 100, Lesson(F(1, 5), 9), 0),  # 9 does not exceed 0.18 / 0.02
    ],
)
def test_the_update_conditions_worked_by_hand(error, n_agreed, last, size):
    assert lesson_size(error, n_agreed, last) == size


@pytest.mark.parametrize(("disagreement", "rows"), [(False, [6, 7, 8]), (True, [7, 8])])
def test_a_lesson_worked_by_hand(disagreement, rows):
    codes = np.array([0, 0, 0, 1, 1, 1, -1, -1, -1, -1])
    pupil = np.array([0, 0, 0, 1, 1, 1, 0, 0, 1, 0])
    first = np.array([0, 0, 1, 1, 1, 1, 0, 1, 0, 1])  # they agree on five labels, one wrongly
    other = np.array([0, 0, 1, 1, 1, 0, 0, 1, 0, 0])
    last, rng = Lesson(F(2, 5), 1), np.random.default_rng(0)
    assert plan_lesson(0, [pupil, first, other], codes, last, disagreement, rng)[0] is last
    first[2] = other[2] = 0
    lesson, taught = plan_lesson(0, [pupil, first, other], codes, last, disagreement, rng)
    assert (lesson, taught.tolist()) == (Lesson(F(0), len(rows)), rows)


@pytest.mark.parametrize("disagreement", [False, True])
def test_refits_really_happen(disagreement):
    base = DecisionTreeClassifier(random_state=0)
    model = TriTrainingClassifier(base, disagreement=disagreement).fit(X, Y)
    sizes = np.array([tree.tree_.n_node_samples[0] for tree in model.estimators_])
    assert model.n_refits_.min() >= 1
    assert (sizes > 72).all()
    assert (sizes < 144).all() if disagreement else (sizes > 400).all()
    assert len({tree.random_state for tree in model.estimators_}) == 3


def test_three_different_bases_predict_by_majority():
    model = TriTrainingClassifier([DecisionTreeClassifier(), GaussianNB(), SVC()]).fit(X, Y)
    votes = sum(member.predict(X) for member in model.estimators_)
    assert ((votes == 1) | (votes == 2)).any()
    np.testing.assert_array_equal(model.predict(X), votes >= 2)


class Stubborn:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, X, y):
        return self

    def predict(self, X):
        return [self.answer] * len(X)


def test_the_first_member_breaks_a_three_way_tie():
    model = TriTrainingClassifier([Stubborn(answer) for answer in "bca"])
    assert model.fit(np.eye(4), ["a", "b", "c", None]).transduction_[3] == "b"


def test_wrong_members_are_refused():
    with pytest.raises(ValueError, match="list of three, not 2"):
        TriTrainingClassifier([SVC(), SVC()]).fit(X, Y)
    with pytest.raises(ValueError, match="predicted 'z'"):
        TriTrainingClassifier(Stubborn("z")).fit(np.eye(2), ["a", "b"])
