"""The model's work behind the labelling page, on a thread that no answer waits for."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fewlabel.messages import progress_to, report
from fewlabel.project.cache import Fit
from fewlabel.project.history import Question
from fewlabel.project.suspects import Suspect

if TYPE_CHECKING:
    from fewlabel.project.project import Project

QUEUE_LENGTH = 30

_REST_SECONDS = 1.0  # also how soon answers from another command are noticed
_REVIEW_SECONDS = 5.0
_RETRY_SECONDS = 30.0


@dataclass(frozen=True)
class Findings:
    """The latest result of each job.

    Attributes
    ----------
    queue : list of Question
    fit : Fit or None
    assessments : list of dict
    suspects : list of Suspect
    revisions : dict of str to int
        For each job, the revision of the labels that it last ran on.
    problems : dict of str to str
        The error of each job whose last run failed.
    """

    queue: list[Question] = field(default_factory=list)
    fit: Fit | None = None
    assessments: list[dict[str, Any]] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    revisions: dict[str, int] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


class Refits:
    """Reruns each job when the labels have changed, and calls `on_news` after each.

    Ranking is quick, so it goes before each of the slow jobs: an answer waits for one of them at
    most before it affects the queue.
    """

    def __init__(self, project: Project, study: Callable[[], None], on_news: Callable[[], None]):
        self.findings = Findings(fit=project.last_fit(), assessments=project.assessments())
        self._project, self._study, self._on_news = project, study, on_news
        self._jobs = {
            "queue": self._rank,
            "fit": self._fit,
            "suspects": lambda: {"suspects": project.suspects()},
        }
        self._review_until = 0.0
        self._retry_at: dict[str, float] = {}
        self._wake, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="fewlabel-refits", daemon=True)

    def start(self) -> None:
        """Begin to work."""
        self._thread.start()

    def stop(self) -> None:
        """Wait for the running job, and begin no other."""
        self._stop.set()
        self._wake.set()
        self._thread.join(_REST_SECONDS)
        if self._thread.is_alive():
            report("Finishing the refit")
            self._thread.join()

    def wake(self, *, reviewing: bool = False) -> None:
        """Look for work now. Suspects are sought only while somebody is reviewing."""
        if reviewing:
            self._review_until = time.monotonic() + _REVIEW_SECONDS
        self._wake.set()

    def _work(self) -> None:
        with progress_to(None):
            while not self._stop.is_set():
                self._wake.clear()
                for slow_job in ("fit", "suspects"):
                    for job in ("queue", "queue", slow_job):  # answers may come during a ranking
                        self._run_if_due(job)
                self._wake.wait(_REST_SECONDS)

    def _run_if_due(self, job: str) -> None:
        now, before = time.monotonic(), self.findings
        if self._stop.is_set() or (job == "suspects" and now > self._review_until):
            return
        revision, problems = before.revisions.get(job, -1), dict(before.problems)
        try:
            revision = self._project.state().revision
            is_retry = job in problems and now > self._retry_at[job]
            if revision == before.revisions.get(job) and not is_retry:
                return
            results = self._jobs[job]()
            problems.pop(job, None)
        except Exception as error:  # whatever went wrong, labelling must go on
            results, problems[job] = {}, str(error) or type(error).__name__
            self._retry_at[job] = now + _RETRY_SECONDS
        revisions = before.revisions | {job: revision}
        self.findings = replace(before, **results, revisions=revisions, problems=problems)
        self._on_news()

    def _rank(self) -> dict[str, Any]:
        self._study()
        out_in_batches = list(self._project.state().waiting)
        return {"queue": self._project.choose(QUEUE_LENGTH, exclude=out_in_batches)}

    def _fit(self) -> dict[str, Any]:
        return {"fit": self._project.fit(write=False), "assessments": self._project.assessments()}
