import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA

from fewlabel.scaling import shares_one_unit

rng = np.random.default_rng(0)
WORDS = rng.poisson(0.3 / np.arange(1, 301) ** 0.5, (500, 300))


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (load_digits().data, True),
        (rng.normal(size=(300, 384)), True),
        (WORDS, True),
        (PCA(50).fit_transform(load_digits().data), True),
        (rng.normal(size=(300, 10)) * np.logspace(5, 0, 10), False),
        (load_breast_cancer().data, False),
        (load_wine().data, False),
        (np.column_stack([WORDS, rng.normal(5e4, 1e4, 500)]), False),
    ],
)
def test_one_unit_is_recognised_whatever_the_storage(X, expected):
    assert shares_one_unit(X) == shares_one_unit(sparse.csr_array(X)) == expected
