import os

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

WORKER_BYTES = 600 * 2**20


@pytest.fixture(scope="session")
def address(tmp_path_factory):
    """The scheduler of two worker processes, which are restarted if they pass their memory."""
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            memory_limit=WORKER_BYTES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=os.fspath(tmp_path_factory.mktemp("workers")),
        ) as cluster,
    ):
        yield cluster.scheduler_address


@pytest.fixture
def client(address):
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture
def n_tasks(address):
    """Counts the tasks that the workers have run since it was last called."""
    with Client(address, set_as_default=False) as watcher:
        seen = {}

        def count():
            now = watcher.run(lambda dask_worker: dask_worker.state.executed_count)
            n = sum(total - seen.get(worker, 0) for worker, total in now.items())
            seen.update(now)
            return n

        count()
        yield count


@pytest.fixture
def rows():
    """3,000 rows of three overlapping classes. Every 70th has its `truth` as its `kind`."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=3000)
    table = pd.DataFrame(rng.normal(size=(3000, 2)) + 3 * np.eye(3, 2)[codes], columns=["a", "b"])
    table["site"] = np.where(rng.random(3000) < 0.3 + 0.2 * codes, "north", "south")
    table.loc[::50, "b"] = np.nan
    table["truth"] = np.array(["cat", "dog", "fox"])[codes]
    table["kind"] = table["truth"].where(table.index % 70 == 0)
    return table
