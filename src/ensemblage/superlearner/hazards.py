"""Ordinary classifiers as learners of hazards, on one row for each person and period at risk."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemblage.core.data import Data
from ensemblage.core.estimator import Classifier, parameters
from ensemblage.core.scheme import FoldScheme, distinct
from ensemblage.core.survival import Survival
from ensemblage.core.table import Column, Schema, Table, source_names
from ensemblage.learners import MeanClassifier
from ensemblage.superlearner.entries import SharedFit, TunedFit, entry_names, make_trainers
from ensemblage.superlearner.learner import Learner, as_learner
from ensemblage.superlearner.level_one import LevelOne
from ensemblage.superlearner.library import unused_name, with_defaults
from ensemblage.superlearner.members import Member
from ensemblage.superlearner.meta import Combination

_ROWS_AT_ONCE = 100_000  # person-periods, which bounds the memory of a prediction


def _period_name(schema: Schema) -> str:
    return unused_name("period", schema.input_names)


def with_period(table: Table, people: np.ndarray, periods: np.ndarray, n_periods: int) -> Table:
    """The rows `people`, and an ordered column of `periods`. As raw data they count from 1."""
    part, name = table.take(people), _period_name(table.schema)
    column = Column(name, "ordinal", tuple(str(k + 1) for k in range(n_periods)))
    schema = Schema.of([*part.schema.columns, column], [*part.schema.input_names, name], True)
    raw = part.raw()
    source = pd.DataFrame(raw).set_axis(source_names(raw)[0], axis=1).reset_index(drop=True)
    source = pd.concat([source, pd.Series(periods + 1, name=name)], axis=1)
    return Table(schema, np.vstack([part.values, periods]), source)


def _at_risk(
    outcome: Any, y: np.ndarray, scheme: FoldScheme, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, FoldScheme]:
    """The person-periods of `rows`: their place in `rows`, their period, event and fold scheme."""
    shares, events = outcome.at_risk(y[rows])
    places, periods = np.nonzero(shares)
    own = scheme.take(rows[places])
    groups = rows[places] if own.groups is None else own.groups
    widened = FoldScheme(own.weights * shares[places, periods], groups, own.times)
    return places, periods, events[places, periods], widened


def person_periods(data: Data) -> Data:
    """A training set as a binary problem whose folds keep people, or their groups, whole."""
    outcome: Any = data.outcome

    def expand() -> Data:
        people, periods, events, scheme = _at_risk(
            outcome, data.y, data.scheme, np.arange(len(data))
        )
        table = with_period(data.table, people, periods, *outcome.shape)
        each = len(people) / len(distinct(people))
        return Data(table, outcome.in_a_period(), events, scheme, data.seed, rows_a_person=each)

    return data.table.shared.get(("person-periods", data.seed), expand)


@parameters
class PeriodMean(Classifier):
    """The share of events at each level of its one column: Kaplan-Meier's hazards."""

    def _fit(self, data: Data) -> None:
        periods, size = data.table.values[0].astype(np.intp), len(self.schema_.columns[0].levels)
        events, totals = (np.bincount(periods, data.weights * v, size) for v in (data.y, 1))
        self.hazards_ = np.divide(events, totals, out=np.zeros(size), where=totals > 0)

    def _predict(self, table: Table) -> np.ndarray:
        return self.hazards_[table.values[0].astype(np.intp)]


@dataclass(frozen=True, eq=False)
class HazardMember:
    """A fitted entry, which gives each row's hazard in each of its own periods."""

    classifier: Member
    outcome: Survival

    @property
    def estimator(self) -> Any:
        """The fitted classifier of person-periods."""
        return self.classifier.estimator

    def _predict(self, table: Table) -> np.ndarray:
        (n_periods,) = self.outcome.shape
        hazards, step = np.empty((len(table), n_periods)), max(1, _ROWS_AT_ONCE // n_periods)
        for start in range(0, len(table), step):
            block = hazards[start : start + step]
            people, periods = np.divmod(np.arange(block.size), n_periods)
            expanded = with_period(table, start + people, periods, n_periods)
            block[:] = self.classifier._predict(expanded).reshape(block.shape)
        return hazards


@dataclass(frozen=True, eq=False)
class HazardFit:
    """An ordinary trainer that is given person-periods."""

    classifier: SharedFit | TunedFit

    @property
    def names(self) -> list[str]:
        return self.classifier.names

    @property
    def siblings(self) -> list[str]:
        return entry_names([self.classifier])

    def train(self, data: Any) -> list[HazardMember]:
        members = self.classifier.train(person_periods(data))
        return [HazardMember(member, data.outcome.without_rows()) for member in members]


def hazard_trainers(members: dict[str, Any], data: Data, *, expand: bool) -> list[HazardFit]:
    """The trainers of a library. Every entry sees the period, and no built-in one penalises it."""
    period, expanded = _period_name(data.table.schema), person_periods(data.trainable())
    members = with_defaults(members, formula=None, keep=[period])
    for name, member in members.items():
        learner = as_learner(member).learner
        if learner == "mean" or isinstance(learner, MeanClassifier):
            members[name] = Learner(PeriodMean(), columns=[period])
    trainers = make_trainers(members, expanded, expanded.outcome.loss(), expand=expand)
    return [HazardFit(trainer) for trainer in trainers]


def by_person_period(level_one: LevelOne) -> LevelOne:
    """Level-one hazards as the level-one data of a binary outcome."""
    outcome: Any = level_one.outcome
    rows, hazards = level_one.scored(np.arange(level_one.predictions.shape[1]))
    records, periods, events, scheme = _at_risk(outcome, level_one.y, level_one.scheme, rows)
    predictions = hazards[records, :, periods]
    return LevelOne(
        np.arange(len(events)), predictions, outcome.in_a_period(), events, scheme, None
    )


@dataclass(frozen=True, eq=False)
class HazardCombination(Combination):
    """A meta-learner of person-periods, which combines the entries in each period alike."""

    def combine(self, predictions: np.ndarray, exposure: np.ndarray | None = None) -> np.ndarray:
        n_rows, n_entries, n_periods = predictions.shape
        combined = super().combine(predictions.swapaxes(1, 2).reshape(-1, n_entries))
        return combined.reshape(n_rows, n_periods)
