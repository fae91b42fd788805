"""From scores or probabilities to arms, and the checks on what a policy returns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.errors import PolicyError
from incentive_env.support.kernels import lean_kernel
from incentive_env.support.streams import new_key, uniform_at

# Scores that differ by less than this share of the best are tied: the difference is rounding.
_TIE = 1e-13


def best_arms(scores: Floats, rng: np.random.Generator) -> Ints:
    """Each row's highest-scoring arm [N], with ties broken at random."""
    arms = np.empty(len(scores), np.int64)
    _refuse_nan(_pick_best(read_only(np.ascontiguousarray(scores, float)), new_key(rng), arms))
    return arms


def best_shares(scores: Floats) -> Floats:
    """Probabilities [N, K], split evenly among each row's highest scores."""
    shares = np.empty(scores.shape)
    _refuse_nan(_share_best(read_only(np.ascontiguousarray(scores, float)), shares))
    return shares


def draw_rows(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One outcome [N] from each row of `probabilities` [N, C]."""
    outcomes = np.empty(len(probabilities), np.int64)
    _draw(read_only(np.ascontiguousarray(probabilities, float)), new_key(rng), outcomes)
    return outcomes


def checked(output: object, worlds: int, arms: int, round: int) -> NDArray[Any]:
    """A policy's output as new, valid arms [N] of `int64`, or probabilities [N, K] whose rows sum to 1."""
    try:
        array = np.asarray(output)
    except (ValueError, TypeError, RuntimeError) as error:
        raise PolicyError(f"in round {round} the policy returned something that is not an array: {error}") from None
    problem = None
    if array.dtype.kind not in "biuf":
        problem = f"{output!r:.60}, which is not an array of numbers"
    elif array.shape == (worlds,):
        if array.dtype.kind == "f" and np.isnan(array).any():
            problem = "NaN"
        elif array.dtype.kind == "f" and (fractional := array[(array != np.floor(array)) | np.isinf(array)]).size:
            problem = f"arm {fractional[0]}, which is not a whole number"
        elif (stray := _first_stray(chosen := array.astype(np.int64), arms)) >= 0:
            problem = f"arm {array[stray]}, which is out of range: the arms are 0 to {arms - 1}"
        else:
            return chosen
    elif array.shape != (worlds, arms):
        problem = (
            f"shape {array.shape}; expected arms of shape ({worlds},) or probabilities of shape ({worlds}, {arms})"
        )
    elif (stray := _normalise(probabilities := np.array(array, float, order="C"))) < 0:
        return probabilities
    elif np.isnan(array[stray]).any():
        problem = "NaN"
    else:
        problem = f"probabilities {array[stray].tolist()}, which must be non-negative and sum to 1"
    raise PolicyError(f"in round {round} the policy returned {problem}")


def as_probabilities(output: NDArray[Any], arms: int) -> Floats:
    """A checked output as probabilities [N, K]."""
    return output if output.ndim == 2 else np.eye(arms).take(output, axis=0)


def _refuse_nan(found: bool) -> None:
    if found:
        raise PolicyError("the policy's scores contain NaN")


@lean_kernel
def _leaders(scores: Floats, row: int, arms: int) -> tuple[int, int, float]:
    """A row's best arm, how many arms tie with it (0 if a score is NaN), and the lowest score that ties."""
    leader, best, numbers = 0, scores[row, 0], scores[row, 0] == scores[row, 0]
    runner_up = -np.inf
    for arm in range(1, arms):
        score = scores[row, np.uint64(arm)]
        numbers &= score == score
        leader += (arm - leader) * (score > best)
        runner_up, best = max(runner_up, min(score, best)), max(score, best)
    bar, ties = best * (1 - _TIE if best > 0 else 1 + _TIE), 1
    if runner_up >= bar:
        ties = 0
        for arm in range(scores.shape[1]):
            ties += scores[row, arm] >= bar
    return leader, ties * numbers, bar


@lean_kernel
def _pick_best(scores: Floats, key: np.uint64, arms: Ints) -> bool:
    for row in range(len(scores)):
        # With the number of arms as a constant, the compiler unrolls the loop over them.
        arms[row], ties, bar = (
            _leaders(scores, row, 2) if scores.shape[1] == 2 else _leaders(scores, row, scores.shape[1])
        )
        if ties == 0:
            return True
        if ties > 1:
            arm, skip = -1, int(uniform_at(key, row) * ties)
            while skip >= 0:
                arm += 1
                skip -= scores[row, arm] >= bar
            arms[row] = arm
    return False


@lean_kernel
def _share_best(scores: Floats, shares: Floats) -> bool:
    for row in range(len(scores)):
        _, ties, bar = _leaders(scores, row, scores.shape[1])
        if ties == 0:
            return True
        for arm in range(scores.shape[1]):
            shares[row, arm] = (scores[row, arm] >= bar) / ties
    return False


@lean_kernel
def _draw(probabilities: Floats, key: np.uint64, outcomes: Ints) -> None:
    for row in range(len(probabilities)):
        left, outcome = uniform_at(key, row), 0
        for column in range(probabilities.shape[1] - 1):
            left -= probabilities[row, column]
            outcome += left > 0
        # Rounding must never lead to an outcome of probability zero.
        while outcome and probabilities[row, outcome] == 0:
            outcome -= 1
        outcomes[row] = outcome


@lean_kernel
def _first_stray(chosen: Ints, arms: int) -> int:
    strays = 0
    for row in range(chosen.size):
        strays += (chosen[row] < 0) | (chosen[row] >= arms)
    for row in range(chosen.size if strays else 0):
        if not 0 <= chosen[row] < arms:
            return row
    return -1


@lean_kernel
def _normalise(probabilities: Floats) -> int:
    """Returns the first row that is not a distribution, or -1. The tolerance suits `float32`."""
    for row in range(len(probabilities)):
        total, valid = 0.0, True
        for arm in range(probabilities.shape[1]):
            total += probabilities[row, arm]
            valid &= probabilities[row, arm] >= 0
        if not (valid and abs(total - 1) < 1e-5):
            return row
        if total != 1:
            for arm in range(probabilities.shape[1]):
                probabilities[row, arm] /= total
    return -1
