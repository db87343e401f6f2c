"""Selection: the folds' paths and the final one, walked together until held-out loss has turned."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ensemblage.core.losses import Loss
from ensemblage.core.runner import run
from ensemblage.learners.paths import Path
from ensemblage.learners.tuning import Curve
from ensemblage.rulefit import sequences
from ensemblage.rulefit.generation import K
from ensemblage.rulefit.problem import Problem

K.update(
    ratio=0.8, tol=1e-6, slack=0.03, gamma=1.0, se1=0.0, se2=0.1, rise=0.005, pat=3, back=0, rl=0
)
_MAX_STEPS = 500
_DEPTH = 1e-5  # the last penalty, as a share of the first
_FINAL_TOLERANCE = 1e-12
_WORTH_THREADS = 5 * 10**7  # cells of a term matrix

PENALISED: dict[str, Callable[[Problem], Path]] = {
    "adaptive": Problem.path,
    "lasso": Problem.path,
    "relaxed": sequences.Relaxed,
}
STEPWISE: dict[str, Callable[[Problem], Path]] = {
    "stepwise": sequences.Stepwise,
    "forward": sequences.Forward,
    "stagewise": sequences.Stagewise,
}


@dataclass(frozen=True, eq=False)
class Selection:
    """The final problem's path, and the step of it that was chosen."""

    problem: Problem
    penalties: np.ndarray  # NaN for a stepwise method
    solutions: np.ndarray  # (steps, K, terms + 1)
    losses: np.ndarray  # held out; NaN if nothing was tuned
    standard_error: float
    step: int
    refit_penalty: float  # at which a subset of the chosen terms is to be fitted


@dataclass(frozen=True)
class Selector:
    """The settings of the selection; see `RuleFitRegressor`."""

    method: str
    alpha: float | None
    standard_errors: float
    score: Loss
    n_jobs: int | None

    def _walk(
        self,
        problems: list[Problem],
        paths: list[Path],
        penalties: np.ndarray,
        tolerance: float,
        patience: int,
    ) -> tuple[list[np.ndarray], Curve]:
        """Every path's solutions as far as they went, and the folds' loss. The final one is first."""
        final = problems[0]
        curve = Curve(
            final.data, np.concatenate([problem.test for problem in problems]), self.score
        )
        n_jobs = self.n_jobs if len(final.numbers) * len(final.data) > _WORTH_THREADS else 1
        tolerances, found, first = [tolerance] + [K["tol"]] * (len(paths) - 1), [], 0
        while first < len(penalties):
            stop = min(len(penalties), first + (2 * patience if first == 0 else patience - 1))
            tasks = [
                (path, penalties, first, stop, own)
                for path, own in zip(paths, tolerances, strict=True)
            ]
            steps = run(
                _follow, tasks, len(tasks), n_jobs=n_jobs, title="Selecting", shared_memory=True
            )
            found.append([solutions for solutions, _ in steps])
            first = stop
            if len(curve.rows):
                curve.extend(np.concatenate([scores for _, scores in steps], axis=2))
                if _is_over(curve, patience) and not (
                    self.alpha is not None
                    and tolerance == _FINAL_TOLERANCE
                    and self.alpha <= penalties[stop - 1] * (1 - 1e-12)
                ):
                    break
        return [np.concatenate(parts) for parts in zip(*found, strict=True)], curve

    def _adapted(self, problems: list[Problem]) -> list[Problem]:
        """Each problem's survivors of a tuned lasso, with penalties that fall as their effects rise."""
        paths: list[Path] = [problem.path(K["slack"]) for problem in problems]
        solutions, curve = self._walk(
            problems, paths, _grid(problems, paths, K["ratio"]), K["tol"], K["pat"]
        )
        step = min(len(curve.losses) - 1, curve.choose(K["se1"]) + K["back"])
        return [
            _reweighted(problem, own[step])
            for problem, own in zip(problems, solutions, strict=True)
        ]

    def select(self, problems: list[Problem]) -> Selection:
        """Choose the terms of `problems[0]`, by the held-out loss of the others."""
        if self.method == "adaptive":
            problems = self._adapted(problems)
        paths = [(PENALISED | STEPWISE)[self.method](problem) for problem in problems]
        if self.method in STEPWISE:
            n_steps = (
                _MAX_STEPS
                if self.method == "stagewise"
                else min(_MAX_STEPS, len(problems[0].numbers))
            )
            penalties = np.full(n_steps + 1, np.nan)
        else:
            penalties = _grid(problems, paths, 0.75 if self.method == "adaptive" else 0.85)
        if self.alpha is not None:
            penalties = np.append(penalties[penalties > self.alpha * (1 + 1e-12)], self.alpha)
        solutions, curve = self._walk(
            problems, paths, penalties, _FINAL_TOLERANCE, 10 if self.method in STEPWISE else 5
        )
        n_steps, is_tuned = len(solutions[0]), len(curve.losses) > 0
        step = curve.choose(self.standard_errors) if self.alpha is None else n_steps - 1
        refit_penalty = penalties[step] * (sequences.RELAXATION if self.method == "relaxed" else 1)
        if self.method in STEPWISE:
            refit_penalty = sequences.NEARLY_FREE * paths[0].largest_penalty()
        losses = curve.losses if is_tuned else np.full(n_steps, np.nan)
        error = curve.standard_error() if is_tuned else np.nan
        return Selection(
            problems[0],
            penalties[:n_steps],
            solutions[0],
            losses,
            error,
            step,
            float(refit_penalty),
        )


def _follow(path: Path, *arguments: object) -> sequences.Steps:
    return path.follow(*arguments)  # type: ignore[arg-type]


def _is_over(curve: Curve, patience: int) -> bool:
    is_long_past = curve.has_turned(3 * patience, 0) and curve.losses[-1] != curve.losses[0]
    return (
        curve.has_turned(patience, K["rise"]) or curve.has_levelled(patience, 1e-3) or is_long_past
    )


def _grid(problems: list[Problem], paths: list[Path], ratio: float) -> np.ndarray:
    """Penalties in a constant ratio, from one that leaves every problem without a penalised term."""
    final, depth = problems[0], _DEPTH
    largest = max(path.largest_penalty() for path in paths)
    if final.factors[1].any() and not final.factors[0].any():  # no penalty empties a ridge
        largest, depth = 100 * float(final.response().curvatures.sum(axis=1).max()), _DEPTH / 100
    return (
        (largest or 1.0) * (1 + 1e-9) * ratio ** np.arange(np.ceil(np.log(depth) / np.log(ratio)))
    )


def _reweighted(problem: Problem, solution: np.ndarray) -> Problem:
    """The adaptive lasso's problem (Zou, 2006), in units that do not depend on those of y."""
    sizes = np.abs(solution[:, :-1]).sum(axis=0)
    survivors = np.flatnonzero((sizes > 0) | problem.unpenalised)
    narrow = problem.restricted(survivors)
    lasso = narrow.factors[0]
    if not lasso.any():
        return narrow
    data = problem.data
    unit = data.y.std() if data.outcome.family == 0 else 1.0
    effects = np.where(
        lasso > 0,
        sizes[survivors]
        * np.where(narrow.numbers < len(problem.terms.bits), lasso ** K["rl"], lasso)
        / unit,
        1,
    )
    return replace(narrow, factors=narrow.factors * [effects ** -K["gamma"], np.ones(len(effects))])
