"""The slow half of a project: its table, features and model, each loaded or built once."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.auto import Prepared, prepare
from fewlabel.messages import warn
from fewlabel.project.cache import Cache, Fit, cache_key
from fewlabel.project.fitting import fit_method, make_learner, noting_warnings
from fewlabel.project.history import LabelState
from fewlabel.project.intake import Intake, in_name_order
from fewlabel.project.ledger import Ledger
from fewlabel.project.table_model import TableModel
from fewlabel.project.tables import Table, read_features

_ROWS_WORTH_CACHING = 5_000  # below this, building again is quicker than saving and loading


class Workings:
    """Everything that follows from a ledger's rows, labels and settings."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._cache = ledger, Cache(ledger.folder)
        self._latest: tuple[Fit, TableModel | None] | None = None

    @cached_property
    def table(self) -> Table:
        return self._ledger.rows.read_table()

    @cached_property
    def X(self) -> Any:
        return read_features(self.table, self._ledger.types).X

    @cached_property
    def prepared(self) -> Prepared:
        settings = self._ledger.settings
        digest = self._ledger.reading["features_digest"]
        key = cache_key(digest, settings.text, settings.random_state)
        prepared = self._cache.load("features", key)
        if not isinstance(prepared, Prepared):
            X = in_name_order(self.X)
            prepared = prepare(X, text=settings.text, random_state=settings.random_state)
            if _is_costly(prepared):
                self._cache.save("features", key, prepared)
        return prepared

    def adopt(self, intake: Intake) -> None:
        """Spare reading the rows back, unless another command has replaced them already."""
        if intake.token == self._ledger.reading["token"]:
            self.table, self.X = intake.table, intake.features.X

    def fit(self, state: LabelState) -> Fit:
        """The fit of these labels, from the cache if it is there."""
        key = self._key(state)
        fit = self._latest[0] if self._latest else self._cache.load_fit(self._ledger.fit_key)
        if fit is None or fit.key != key:
            fit = self._refit(state, key)[0]
        else:
            for note in fit.notes:
                warn(note)
        fit = replace(fit, revision=state.revision)
        self._cache.save_fit(self._ledger.fit_key, fit)
        return fit

    def model(self, state: LabelState) -> TableModel:
        """The model of these labels. It is cached once it has been asked for."""
        key = self._key(state)
        if isinstance(model := self._cache.load("model", key), TableModel):
            return model
        is_current = self._latest and self._latest[0].key == key
        model = (self._latest if self._latest and is_current else self._refit(state, key))[1]
        if model is None:
            raise ValueError(
                f"{self._ledger.folder} has no model yet, since that needs labels of two classes. "
                "Get rows to label with `fewlabel next`."
            )
        if _is_costly(self.prepared):
            self._cache.save("model", key, model)
        return model

    def _key(self, state: LabelState) -> str:
        settled = [(row, why) for row, why in state.asked.items() if row not in state.waiting]
        labels = [state.labels.get(row) for row, _ in settled]
        return cache_key(self._ledger.fit_key, settled, labels, sorted(state.trusted))

    def _refit(self, state: LabelState, key: str) -> tuple[Fit, TableModel | None]:
        settings, empty = self._ledger.settings, np.empty((len(self._ledger), 0), np.float32)
        if len(state.classes) < 2:
            self._latest = Fit(state.revision, [], empty, key=key), None
            return self._latest
        with noting_warnings() as notes:
            learner = make_learner(self.prepared, settings, state)
            if settings.method == "auto":
                estimator, assessment = learner.model, learner.assessment
                proba = estimator.label_distributions_
            else:
                estimator, proba, assessment = fit_method(
                    self.X, self.prepared, settings, state, learner.random_rows
                )
            progress = str(learner.progress) if state.answered else ""
        proba, figures = proba.astype(np.float32), assessment.to_dict()
        fit = Fit(state.revision, state.classes, proba, figures, notes, progress, key)
        self._latest = fit, TableModel(estimator, self._ledger.types)
        return self._latest


def _is_costly(prepared: Prepared) -> bool:
    is_embedded = prepared.encoder.text_model_ not in (None, "tfidf")
    return is_embedded or len(prepared) >= _ROWS_WORTH_CACHING
