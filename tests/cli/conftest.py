import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fewlabel.cli import main


@pytest.fixture
def data(tmp_path, monkeypatch):
    """data.csv in the working folder: 90 rows, even ones "good", the first 24 with a label."""
    monkeypatch.chdir(tmp_path)
    odd = np.arange(90) % 2
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)) + 9 * odd[:, None])
    table = table.round(2).set_axis(["length", "width"], axis=1).assign(id=range(90))
    table["kind"] = np.where(table["id"] < 24, np.where(odd, "bad", "good"), "")
    table.to_csv("data.csv", index=False)
    return table


@pytest.fixture
def run(capsys):
    """Run a command line, given as one string without quoting."""

    def run(line):
        code = main(line.split())
        out, err = capsys.readouterr()
        result = json.loads(out) if "--json" in line else None
        return SimpleNamespace(code=code, out=out, err=err, json=result)

    return run
