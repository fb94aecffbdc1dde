import pytest
from sklearn.datasets import make_blobs


@pytest.fixture(scope="session")
def blobs():
    """Three overlapping classes."""
    return make_blobs(300, centers=[[0, 0], [3, 0], [0, 3]], random_state=0)


@pytest.fixture(scope="session")
def answer():
    """Ask a learner for batches and answer them from the truth."""

    def run(learner, truth, *sizes):
        for size in sizes:
            rows = learner.query(size)
            learner.teach(rows, truth[rows])
        return learner

    return run
