"""RuleFit's method, and the fitted model as a table."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ensemblage.core.checks import check_number, suggestion
from ensemblage.core.data import Data
from ensemblage.core.frames import new_table
from ensemblage.core.outcomes import Binary, Classes, Count, Fraction
from ensemblage.core.runner import one_thread, run
from ensemblage.core.table import Table
from ensemblage.learners.paths import NO_ROWS
from ensemblage.rulefit import display
from ensemblage.rulefit.bits import RuleSet
from ensemblage.rulefit.candidates import Candidates, Pricing
from ensemblage.rulefit.generation import effective_size
from ensemblage.rulefit.main_effects import main_effects
from ensemblage.rulefit.model import RuleModel
from ensemblage.rulefit.problem import score_unit
from ensemblage.rulefit.projection import LIGHT
from ensemblage.rulefit.pruning import Ladder
from ensemblage.rulefit.selection import TWO_STAGE, Selection, Selector
from ensemblage.rulefit.settings import Settings
from ensemblage.rulefit.validation import tuning_folds, tuning_score
from ensemblage.rulefit.walking import Walker
from ensemblage.rulefit.wording import term_texts

_ENOUGH_TO_SELECT = 200_000  # effective rows


def _selection_sample(data: Data, seed: int) -> Data:
    """All rows or, where they are more than it takes to choose terms, a random part of them."""
    share = _ENOUGH_TO_SELECT / effective_size(data.outcome, data.y, data.weights)
    if share >= 1:
        return data
    return data.restrict(np.flatnonzero(np.random.default_rng(seed).random(len(data)) < share))


class RuleFit(Settings):
    """Fits a rule model for any outcome. The public estimators add the tools that read it."""

    _nested_parameters = frozenset({"max_terms"})

    def _candidates(self, data: Data, sample: Data) -> Candidates:
        """Lines and dummies are those of all rows. Rules are grown on the sample."""
        schema = data.table.schema
        keep = schema.kept(self.keep)
        effects = main_effects(data.table, self._term_kinds(), self.clip, keep)
        prices = (self.length_penalty, self.standardize, self.linear_scale)
        pricing = Pricing(self.l1_ratio, *prices, keep, score_unit(data))
        return Candidates(sample, effects, self._generator(), pricing, self._is_huber(), self.seed_)

    def _is_huber(self) -> bool:
        return getattr(self, "loss", None) == "huber"

    def _select(self, data: Data, candidates: Candidates) -> tuple[Selection, list[RuleSet]]:
        """Grow rules for all rows and for each tuning fold, and select among them."""
        is_tuned = self.alpha is None or self.selection in TWO_STAGE
        folds = tuning_folds(data, self.cv, self.n_repeats, self.holdout_share) if is_tuned else []
        held_out = np.concatenate([NO_ROWS, *(test for _, test in folds)])
        scoring = "absolute_error" if self.scoring is None and self._is_huber() else self.scoring
        score = tuning_score(data, held_out, scoring, getattr(self, "costs", None))
        splits, jobs = [(np.arange(len(data)), NO_ROWS), *folds], self.n_jobs
        tasks = [(train, test, fold) for fold, (train, test) in enumerate(splits)]
        grown = run(
            candidates.problem,
            tasks,
            len(tasks),
            n_jobs=jobs,
            title="Growing rules",
            shared_memory=True,
        )
        selector = Selector(self.selection, self.alpha, self.choose, Walker(score, jobs))
        return selector.select([problem for problem, _ in grown]), [rules for _, rules in grown]

    def _fit(self, data: Data) -> None:
        self._sign()  # an unknown positive class is an error before the work, not after
        if self.exclude is not None:
            left_out = data.table.schema.resolve(self.exclude, "exclude")
            kept = data.table.schema.kept(self.keep)
            if both := [name for name in kept if name in left_out]:
                raise ValueError(f"{both[0]!r} is in both keep and exclude. Take it out of one.")
            names = [name for name in data.table.schema.names if name not in left_out]
            data = data.with_table(data.table.select(names))
        sample = _selection_sample(data, self.seed_) if self.selection == "projection" else data
        with one_thread():
            candidates = self._candidates(data, sample)
            found, rules = self._select(sample, candidates)
            problem, solution = found.problem.narrowed(found.solutions[found.step])
            terms = candidates.describe(rules, problem.numbers, data.table)
            penalty = found.refit_penalty
            if sample is data:
                self._set_ladder(Ladder.fit(problem, terms, solution, penalty))
            else:  # the further rows had no say in the terms, so they need little shrinking
                self._set_ladder(
                    Ladder.refit(data, terms, problem.factors, LIGHT * penalty, problem.delta)
                )
        self.alpha_, self.path_ = float(found.penalties[found.step]), found.table()
        self.scoring_label_ = found.curve.loss.label

    def _sign(self) -> int:
        """-1 if the model shows the log odds of the first of two classes."""
        outcome = self.outcome_
        position = (
            outcome.position(getattr(self, "positive_class", None))
            if isinstance(outcome, Classes)
            else 1
        )
        return -1 if isinstance(outcome, Binary) and position == 0 else 1

    def _set_ladder(self, ladder: Ladder) -> Self:
        self.sign_ = self._sign()
        self.ladder_ = ladder if self.sign_ > 0 else ladder.flipped()
        self.model_ = self.ladder_.model(self.max_terms)
        return self

    def _fit_many(self, data: Data, settings: list[dict[str, Any]]) -> list[Self]:
        whole = self._with(max_terms=None)._fit_data(data)
        return [
            whole._with(**own, model_=whole.ladder_.model(own["max_terms"])) for own in settings
        ]

    def _fitted(self) -> RuleModel:
        check_is_fitted(self)
        return self.model_

    def _table(self, X: Any) -> Table:
        """Only the columns that the model uses are read, or needed."""
        return new_table(X, self._fitted().schema, type(self).__name__)

    def _predict(self, table: Table) -> np.ndarray:
        return self.outcome_.from_scores(self.sign_ * self.model_.scores(table))

    @property
    def score_names_(self) -> list[str]:
        """What each of the model's sums is, in words."""
        outcome = self.outcome_
        if isinstance(outcome, Binary):
            return [f"log odds of {outcome.classes[int(self.sign_ > 0)]}"]
        if isinstance(outcome, Classes):
            return [f"score of {name}" for name in outcome.classes]
        return [
            "log rate"
            if isinstance(outcome, Count)
            else "log odds"
            if isinstance(outcome, Fraction)
            else "prediction"
        ]

    @property
    def intercept_(self) -> Any:
        """The constant of the model's sum; one for each class if there are three or more."""
        intercepts = self._fitted().intercepts
        return intercepts.copy() if len(intercepts) > 1 else float(intercepts[0])

    def rules(self) -> pd.DataFrame:
        """The model as a table, most important first, without the intercept.

        The columns are `term`, `kind`, `coefficient`, `support` (the share of training rows that a
        rule covers), `importance` and `n_conditions`. With three classes or more there is a row for
        each class that uses a term, and a column `class`.
        """
        model = self._fitted()
        return display.rules_table(model, self.classes_ if self.outcome_.shape else None)

    def term_matrix(self, X: Any) -> pd.DataFrame:
        """The value of each term in each row, with the columns in the order of `rules()`."""
        model, table = self._fitted(), self._table(X)
        frame = pd.DataFrame(
            model.term_matrix(table).T, getattr(table.source, "index", None), term_texts(model)
        )
        return frame[self.rules()["term"].unique()]

    def path(self, *, plot: bool = False, ax: Any = None) -> Any:
        """Held-out loss along the path of models, simplest first.

        Returns
        -------
        DataFrame or Axes
            The columns are `alpha`, `n_terms`, `loss`, the `se` of the lowest loss, and `chosen`;
            or, with `plot=True` or `ax`, the Axes of its picture. The losses chose the penalty, so
            the lowest flatters the model: `evaluate` scores it.
        """
        check_is_fitted(self)
        table = pd.DataFrame(self.path_)
        if not plot and ax is None:
            return table
        from ensemblage.plots.path import plot_path

        return plot_path(table, self.scoring_label_, ax=ax)

    def prune(self, max_terms: int) -> Self:
        """A fitted copy with at most `max_terms` terms. It needs no data.

        The terms least needed are gone, and the others have the coefficients that they get without
        them. It is the model that fitting with this `max_terms` gives. Above 50, sizes come in
        steps of 10, and from 100 to 500 in steps of 50.
        """
        check_is_fitted(self)
        check_number("max_terms", max_terms, 1, whole=True)
        max_terms = min(max_terms, self.max_terms or max_terms)
        return self._with(max_terms=max_terms, model_=self.ladder_.model(max_terms))

    def drop(self, terms: Any, X: Any, y: Any, sample_weight: Any = None, **exposure: Any) -> Self:
        """A fitted copy without some terms, whose other coefficients are refitted on `X` and `y`.

        Parameters
        ----------
        terms : str, int or list of those
            Terms as `rules()` gives them, or their positions in it.
        X, y, sample_weight
            As for `fit`. So are `exposure` and `offset`, for counts.
        """
        model, listed = self._fitted(), self.rules()["term"].tolist()
        gone = set()
        for term in [terms] if isinstance(terms, str | int | np.integer) else terms:
            is_position = isinstance(term, int | np.integer) and 0 <= term < len(listed)
            if not is_position and term not in listed:
                raise ValueError(
                    f"{term!r} is not a term of this model. " + suggestion(term, listed)
                )
            gone.add(listed[term] if is_position else term)
        kept = [j for j, text in enumerate(term_texts(model)) if text not in gone]
        data = self._read_new(X, y, sample_weight=sample_weight, **exposure).trainable().as_rates()
        return self._with()._set_ladder(self.ladder_.without(model, kept, data))

    def __str__(self) -> str:
        return display.model_text(self) if hasattr(self, "model_") else repr(self)
