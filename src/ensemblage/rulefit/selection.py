"""Selection: which path of models each method follows, and which step of it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemblage.learners.paths import Path
from ensemblage.learners.tuning import Curve
from ensemblage.rulefit import sequences
from ensemblage.rulefit.pooling import Fit, pooled
from ensemblage.rulefit.problem import Problem, score_unit
from ensemblage.rulefit.projection import Projection
from ensemblage.rulefit.walking import SLACK, TUNING_TOLERANCE, Pace, Walker, penalty_grid

TWO_STAGE = ("projection", "adaptive")
PENALISED: dict[str, Callable[[Problem], Path]] = {
    "lasso": Problem.path,
    "relaxed": sequences.Relaxed,
}
STEPWISE: dict[str, Callable[[Problem], Path]] = {
    "stepwise": sequences.Stepwise,
    "forward": sequences.Forward,
    "stagewise": sequences.Stagewise,
}
METHODS = (*TWO_STAGE, *PENALISED, *STEPWISE)

_FIRST_LASSO = Pace(
    ratio=0.8, depth=1e-5, patience=2, level=3e-3, tolerance=TUNING_TOLERANCE, least_terms=20
)
_PENALISED = Pace(ratio=0.85, depth=1e-5, patience=5, level=1e-3, tolerance=1e-12, least_terms=20)
_PROJECTION = Pace(ratio=0.6, depth=1e-7, patience=6, level=1e-3, tolerance=1e-7)
_STEPWISE = Pace(ratio=np.nan, depth=np.nan, patience=10, level=1e-3, tolerance=1e-10)
_MAX_STEPS = 500

# choose="auto": doubling the conditions must lower the loss by 2.4%, unless that gives up too much.
_PRICE_OF_LENGTH = 0.035
_MOST_LOSS, _MOST_GAIN = 0.04, 0.15  # shares of the lowest loss, and of its gain on no terms
_DOUBT = 30  # rows whose loss a difference must add up to, before held-out loss gets half the say


@dataclass(frozen=True, eq=False)
class Selection:
    """The final problem's path, and the step of it that was chosen."""

    problem: Problem
    penalties: np.ndarray  # NaN for a stepwise method
    solutions: np.ndarray  # (steps, K, terms + 1)
    curve: Curve  # empty if nothing was tuned
    step: int
    refit_penalty: float  # at which to fit the chosen terms, or some of them, to the outcome

    def table(self) -> dict[str, np.ndarray]:
        """The columns of `RuleFit.path`."""
        steps, used = np.arange(len(self.penalties)), self.solutions[:, :, :-1].any(axis=1)
        losses, errors = np.full((2, len(steps)), np.nan)
        if len(self.curve.losses):
            losses, errors[self.curve.best] = self.curve.losses, self.curve.standard_error()
        return {
            "alpha": self.penalties,
            "n_terms": used.sum(axis=1),
            "loss": losses,
            "se": errors,
            "chosen": steps == self.step,
        }


def _reweighted(problem: Problem, solution: np.ndarray) -> Problem:
    """The adaptive lasso's problem (Zou, 2006): a term's factor is divided by its effect."""
    lasso, unit = problem.factors[0], score_unit(problem.data)
    effects = np.abs(solution[:, :-1]).sum(axis=0) * lasso / problem.sizes / unit
    return replace(
        problem, factors=np.array([lasso / np.where(lasso > 0, effects, 1), problem.factors[1]])
    )


def _expected_losses(final: Problem, solutions: np.ndarray, curve: Curve) -> np.ndarray:
    """Each step's loss on new rows.

    Held-out losses of similar models differ mostly by chance, while how far a projection strays
    from the longest good one is free of the outcome's noise. The held-out loss counts for more,
    the more rows there are to tell the two apart.
    """
    if final.teacher is None or curve.loss != final.data.outcome.loss():
        return curve.losses
    lowest = curve.losses.min()
    longest = final.scores(solutions[curve.losses <= lowest + curve.standard_error()][-1])
    strays = np.array([final.divergence(final.scores(own), longest) for own in solutions])
    trust = strays / (strays + _DOUBT * lowest / len(curve.rows) + 1e-300)
    return trust * curve.losses + (1 - trust) * (lowest + strays)


def _shortest_good_step(curve: Curve, expected: np.ndarray, conditions: np.ndarray) -> int:
    """Trade the expected loss against length, among the steps that give up little."""
    lowest, gain = curve.losses.min(), curve.gain()
    if not gain.mean > gain.se:  # chance alone gains as much
        return 0
    allowance = min(curve.standard_error(), _MOST_LOSS * abs(lowest), _MOST_GAIN * gain.mean)
    merit = np.log(np.maximum(expected, 1e-300)) + _PRICE_OF_LENGTH * np.log1p(conditions)
    return int(np.where(expected <= expected.min() + allowance, merit, np.inf).argmin())


@dataclass(frozen=True)
class Selector:
    """The settings of the selection; see `RuleFitRegressor`."""

    method: str
    alpha: float | None
    choose: Any
    walker: Walker

    def _first_lasso(self, problems: list[Problem]) -> tuple[list[Fit], float]:
        """Each problem's survivors and solution at the best penalty, and that penalty."""
        paths: list[Path] = [problem.path(SLACK) for problem in problems]
        penalties = penalty_grid(problems, paths, _FIRST_LASSO)
        solutions, curve = self.walker.walk(problems, paths, penalties, _FIRST_LASSO)
        narrowed = [
            problem.narrowed(own[curve.best])
            for problem, own in zip(problems, solutions, strict=True)
        ]
        return narrowed, float(penalties[curve.best])

    def _step(self, final: Problem, solutions: np.ndarray, curve: Curve) -> int:
        if self.alpha is not None:
            return len(solutions) - 1
        if self.choose != "auto":
            return curve.choose({"min": 0, "1se": 1}.get(self.choose, self.choose))
        conditions = solutions[:, :, :-1].any(axis=1) @ final.sizes
        return _shortest_good_step(curve, _expected_losses(final, solutions, curve), conditions)

    def _paths(self, problems: list[Problem]) -> tuple[list[Problem], list[Path], Pace, float]:
        """The last stage's problems, paths and pace, and the first lasso's penalty or NaN."""
        first_penalty = np.nan
        if self.method in TWO_STAGE:
            survivors, first_penalty = self._first_lasso(problems)
            if self.method == "projection":
                long_models = [pooled(survivors, first_penalty), *survivors[1:]]
                projections = [Projection(*own, first_penalty) for own in long_models]
                problems = [own.problem for own in projections]
                return problems, [*projections], _PROJECTION, first_penalty
            problems = [_reweighted(*own) for own in survivors]
        make_path = (PENALISED | STEPWISE).get(self.method, Problem.path)
        pace = _STEPWISE if self.method in STEPWISE else _PENALISED
        return problems, [make_path(own) for own in problems], pace, first_penalty

    def _penalties(self, problems: list[Problem], paths: list[Path], pace: Pace) -> np.ndarray:
        """One for each step, down to `alpha` if it was given. A stepwise method's are NaN."""
        if self.method in STEPWISE:
            n_terms = len(problems[0].sizes)
            n_steps = _MAX_STEPS if self.method == "stagewise" else min(_MAX_STEPS, n_terms)
            penalties = np.full(n_steps + 1, np.nan)
        else:
            penalties = penalty_grid(problems, paths, pace)
        if self.alpha is None:
            return penalties
        return np.append(penalties[penalties > self.alpha * (1 + 1e-12)], max(self.alpha, 1e-300))

    def select(self, problems: list[Problem]) -> Selection:
        """Choose the terms of `problems[0]`, by the held-out loss of the others."""
        problems, paths, pace, first_penalty = self._paths(problems)
        penalties = self._penalties(problems, paths, pace)
        solutions, curve = self.walker.walk(
            problems, paths, penalties, pace, to_the_end=self.alpha is not None
        )
        step = self._step(problems[0], solutions[0], curve)
        refit_penalty = {
            "projection": first_penalty / 2,
            "relaxed": sequences.RELAXATION * penalties[step],
        }.get(self.method, penalties[step])
        if self.method in STEPWISE:
            refit_penalty = sequences.nearly_free(problems[0]) * paths[0].largest_penalty()
        return Selection(
            problems[0],
            penalties[: len(solutions[0])],
            solutions[0],
            curve,
            step,
            float(refit_penalty),
        )
