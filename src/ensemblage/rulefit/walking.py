"""The folds' paths and the final one, walked together until the held-out loss has turned."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensemblage.core.losses import Loss
from ensemblage.core.runner import run
from ensemblage.learners.paths import Path
from ensemblage.learners.tuning import Curve
from ensemblage.rulefit.problem import Problem
from ensemblage.rulefit.sequences import Steps

TUNING_TOLERANCE = 1e-6
SLACK = 0.15  # by which a rough lasso lets a term exceed its bound, where a refit follows
_FALL = 0.005  # a loss that lost this share in its last step is still falling
_WORTH_THREADS = 5 * 10**7  # cells of a term matrix


class Pace(NamedTuple):
    """How a path is walked."""

    ratio: float  # of one penalty to the one before
    depth: float  # the last penalty, as a share of the first
    patience: int  # steps past the lowest loss
    level: float  # a loss that moves less than this share in so many steps has levelled
    tolerance: float  # of the final path; the folds' is looser
    least_terms: int = 0  # that the final path must hold before a turn counts


def penalty_grid(problems: list[Problem], paths: list[Path], pace: Pace) -> np.ndarray:
    """Penalties in a constant ratio, from one that leaves no problem a penalised term."""
    final, depth = problems[0], pace.depth
    largest = max(path.largest_penalty() for path in paths)
    if (
        final.teacher is None and final.factors[1].any() and not final.factors[0].any()
    ):  # no penalty empties a ridge
        largest, depth = 100 * float(final.response().curvatures.sum(axis=1).max()), depth / 100
    steps = np.arange(np.ceil(np.log(depth) / np.log(pace.ratio)))
    return (largest or 1.0) * (1 + 1e-9) * pace.ratio**steps


def _follow(path: Path, penalties: np.ndarray, first: int, stop: int, tolerance: float) -> Steps:
    return path.follow(penalties, first, stop, tolerance)


def _is_over(curve: Curve, pace: Pace, final: Problem, sizes: list[int]) -> bool:
    """Cheap terms enter first, even by chance, and dearer ones may be yet to come.

    So a rise counts only once the path holds enough terms, and a level loss only while they enter.
    """
    is_falling = len(curve.losses) > 1 and curve.losses[-1] < (1 - _FALL) * curve.losses[-2]
    least_terms = min(pace.least_terms, len(final.train) / 4, len(final.numbers) / 2)
    if is_falling or sizes[-1] < least_terms:
        return False
    patience = pace.patience
    is_long_past = curve.has_turned(3 * patience, 0) and curve.losses[-1] != curve.losses[0]
    is_growing = sizes[-1] >= sizes[max(0, len(sizes) - 1 - patience)] + patience
    is_level = is_growing and curve.has_levelled(patience, pace.level)
    return is_long_past or is_level or curve.has_turned(patience, 0.002)


@dataclass(frozen=True)
class Walker:
    """Walks the paths of problems, the final one first and then the folds'."""

    score: Loss
    n_jobs: int | None

    def walk(
        self,
        problems: list[Problem],
        paths: list[Path],
        penalties: np.ndarray,
        pace: Pace,
        *,
        to_the_end: bool = False,
    ) -> tuple[list[np.ndarray], Curve]:
        """Each path's solutions as far as they went, and the folds' loss at each step."""
        final, found, first = problems[0], [], 0
        curve = Curve(
            final.data, np.concatenate([problem.test for problem in problems]), self.score
        )
        n_jobs = self.n_jobs if len(final.numbers) * len(final.data) > _WORTH_THREADS else 1
        tolerances = [pace.tolerance] + [TUNING_TOLERANCE] * (len(paths) - 1)
        sizes: list[int] = []
        while first < len(penalties):
            stop = min(len(penalties), first + (pace.patience - 1 if first else 2 * pace.patience))
            tasks = [
                (path, penalties, first, stop, own)
                for path, own in zip(paths, tolerances, strict=True)
            ]
            steps = run(
                _follow, tasks, len(tasks), n_jobs=n_jobs, title="Selecting", shared_memory=True
            )
            found.append([solutions for solutions, _ in steps])
            first = stop
            sizes += found[-1][0].any(axis=1).sum(axis=1).tolist()
            if len(curve.rows):
                curve.extend(np.concatenate([scores for _, scores in steps], axis=2))
                if not to_the_end and _is_over(curve, pace, final, sizes):
                    break
        return [np.concatenate(parts) for parts in zip(*found, strict=True)], curve
