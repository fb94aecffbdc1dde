"""Kills, full disks and commands run at once lose no label and leave no half-written file."""

import multiprocessing
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewlabel import Project
from fewlabel.cli import main

resource = pytest.importorskip("resource", reason="needs fork and limits on file size")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

WRITING_CALLS = {"executemany", "execute", "write", "fsync", "replace", "unlink", "mkdir"}
OUTPUTS = ("run/labels.csv", "run/report.html", "batch.csv", "out.csv")
COMMANDS = {
    "first fit": "fit data.csv --label kind --id id --method poisson --no-random-labels -o run",
    "fit on more rows": "fit more.csv -o run",
    "add": "add run answers.csv",
    "next": "next run -o batch.csv",
    "predict": "predict run more.csv -o out.csv",
}


@pytest.fixture(autouse=True)
def quick_fits(monkeypatch):
    """These tests fit a hundred times, and are about files. The search for suspects writes none."""
    monkeypatch.setattr(Project, "suspects", lambda self: [])


def start(line, prepare=lambda: None):
    def work():
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        prepare()
        os._exit(main(line.split()))

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def finish(process):
    process.join(120)
    return process.exitcode


def on_writing_calls(action):
    """Call `action` with a rising number before everything that touches a file or the store."""
    numbers = count()

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in WRITING_CALLS:
            owner = type(getattr(function, "__self__", None)).__name__
            if owner in ("module", "Connection", "BufferedWriter"):
                action(next(numbers))

    sys.setprofile(watch)


def outputs():
    return {name: Path(name).read_bytes() if Path(name).exists() else None for name in OUTPUTS}


def answers():
    project = Project.open("run")
    state = project.state()
    return {project.cells(row)["id"]: state.labels[row] for row in state.answered}


class Trial:
    """One command, with the files and answers from before it and after an undisturbed run."""

    def __init__(self, name, data):
        self.line, self.is_first = COMMANDS[name], name == "first fit"
        pd.concat([data, data[30:].assign(id=data["id"] + 100)])[::-1].to_csv(
            "more.csv", index=False
        )
        Path("answers.csv").write_text("id,kind\n50,good\n51,bad\n52,good\n")
        if not self.is_first:
            assert main(COMMANDS["first fit"].split()) == 0
            Project.open("run").record(40, "good")
            for line in (
                "fit run",
                "next run -n 3 -o batch.csv",
                "predict run data.csv -o out.csv",
            ):
                assert main(line.split()) == 0
            shutil.copytree("run", "saved")
        self.before, calls = outputs(), []
        try:
            on_writing_calls(calls.append)
            assert main(self.line.split()) == 0
        finally:
            sys.setprofile(None)
        self.after, self.answers, self.n_calls = outputs(), answers(), len(calls)

    def reset(self):
        shutil.rmtree("run")
        if not self.is_first:
            shutil.copytree("saved", "run")
        for name, content in self.before.items():
            if content:
                Path(name).write_bytes(content)

    def check_and_recover(self):
        for name, content in outputs().items():
            assert content in (self.before[name], self.after[name]), name
        if not self.is_first:
            assert answers() in ({"40": "good"}, self.answers)
        assert main(self.line.split()) == 0
        assert (outputs(), answers()) == (self.after, self.answers)
        assert not list(Path("run").glob("labels-edited-*"))


@pytest.fixture(params=COMMANDS)
def trial(request, data):
    return Trial(request.param, data)


def test_a_kill_at_a_random_moment(trial):
    for moments in np.array_split(np.arange(trial.n_calls), 5):
        last = np.random.default_rng(trial.n_calls).choice(moments)
        trial.reset()

        def die(number, last=last):
            if number == last:
                os.kill(os.getpid(), signal.SIGKILL)

        assert finish(start(trial.line, lambda: on_writing_calls(die))) in (-signal.SIGKILL, 0)
        trial.check_and_recover()


@pytest.mark.parametrize("room", [300, 20_000])
def test_a_full_disk(trial, room):
    trial.reset()
    code = finish(
        start(trial.line, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    )
    assert code == 4 or (code, room, outputs()) == (0, 20_000, trial.after)
    trial.check_and_recover()


def test_commands_at_once(data):
    first = [start(COMMANDS["first fit"]) for _ in range(2)]
    assert list(map(finish, first)) == [0, 0]
    assert len(Project.open("run").history()) == 24
    for n in range(3):
        Path(f"{n}.csv").write_text(f"id,kind\n{50 + 2 * n},good\n61,bad\n")
    others = [start(f"add run {n}.csv") for n in range(3)] + [start("fit data.csv -o run")]
    assert list(map(finish, others)) == [0] * 4
    assert answers() == {"50": "good", "52": "good", "54": "good", "61": "bad"}
    assert len(Project.open("run").history()) == 28
    assert (pd.read_csv("run/labels.csv")["source"] == "given").sum() == 28
