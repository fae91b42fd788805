"""The worst mixture of rivals, and the rule that does best against it.

With F(y) = E[(sum_i y_i (m_j - m_i))+], which is convex, and `costs` c > 0 of the weights y, the minimax theorem gives

    min {F(y) : y >= 0, c . y = 1} = max over rules of min_i padding_i / c_i

Each y yields a threshold rule, whose paddings are F's gradient. So every step of the search bounds the value from
both sides: F(y) from above, and the best blend of the rules met so far from below.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from incentive_env.support.arrays import Flags, Floats
from incentive_env.theory.numerics.threshold import ArmAndRivals, Threshold, threshold

# How many of the rivals that a rule does worst against may join the mixture at a time.
_CLOSEST_RIVALS = 64


@dataclass(frozen=True)
class Minimax:
    """The value lies between exp(log_low) and exp(log_high)."""

    worst: Threshold  # the rule of the worst mixture found
    log_high: float
    log_low: float
    rules: tuple[Threshold, ...]  # played with probabilities `shares`, they earn `log_paddings` [G]
    shares: Floats
    log_paddings: Floats


class _Enough(Exception):
    """Stops SciPy's search."""


def minimax(
    arms: ArmAndRivals, costs: Floats, guess: Floats, precision: float, log_enough: float = math.inf, cuts: int = 40
) -> Minimax:
    """Search from the mixture `guess`, until the bounds are within `precision` or the value is above `log_enough`."""
    search = _Search(arms, costs, precision, log_enough)
    try:
        search.visit(guess)
        if costs.size > 2 or search.rules[0].step:
            search.descend()
        for _ in range(cuts):
            if not search.cut():
                break
    except _Enough:
        pass
    return search.result()


class _Search:
    def __init__(self, arms: ArmAndRivals, costs: Floats, precision: float, log_enough: float) -> None:
        self._arms, self._costs, self._precision, self._log_enough = arms, costs, precision, log_enough
        self.rules: list[Threshold] = []
        self._worst, self._log_high, self._log_low = 0, math.inf, -math.inf
        self._shares: Floats = np.ones(1)

    def visit(self, mixture: Floats) -> float:
        """log F at the multiple of `mixture` that costs 1."""
        weights = np.where(mixture > 1e-9 * mixture.max(), mixture, 0)
        rule = threshold(self._arms, weights / weights.sum())
        self.rules.append(rule)
        if (log_value := rule.log_value(self._costs)) == -math.inf:
            raise _Enough
        if log_value < self._log_high:
            self._worst, self._log_high = len(self.rules) - 1, log_value
        self._offer(np.eye(1, len(self.rules), len(self.rules) - 1)[0])
        return log_value

    def descend(self) -> None:
        """A step costs the cube of the rivals that it moves, so only those that matter are let in, until no more do."""
        free = np.zeros(self._costs.size, bool)
        while True:
            worst = self.rules[self._worst]
            matter = worst.weights > 0.05 / free.size
            matter[np.argsort(worst.leads / self._costs)[:_CLOSEST_RIVALS]] = True
            if not (matter & ~free).any():
                return
            free |= matter
            self._descend_among(free)

    def _descend_among(self, free: Flags) -> None:
        """Quasi-Newton steps on log F, in units in which its curvature is about 1."""
        first = self.rules[self._worst]
        spreads = np.array([rival.std for rival in self._arms.rivals]) / np.sqrt(self._arms.counts)
        units = np.minimum(first.weights @ first.leads / spreads, 1.0)[free]

        def objective(point: Floats) -> tuple[float, Floats]:
            mixture = np.zeros(free.size)
            mixture[free] = np.maximum(point * units, 0)
            log_value, leads = self.visit(mixture), self.rules[-1].leads
            return log_value, units * (leads / (mixture @ leads) - self._costs / (mixture @ self._costs))[free]

        scipy.optimize.minimize(
            objective,
            first.weights[free] / units,
            jac=True,
            method="SLSQP",
            bounds=scipy.optimize.Bounds(0, np.inf),
            constraints=scipy.optimize.LinearConstraint(units, 1, 1),
            options={"ftol": max(self._precision**2, 1e-10), "maxiter": 60},
        )

    def cut(self) -> bool:
        """Kelley's step: blend the rules by linear programming, and visit the mixture that the blend fears most."""
        heights = np.clip([rule.log_chance - self._log_high for rule in self.rules], -500, 500)
        earnings = np.array([rule.leads for rule in self.rules]) / self._costs * np.exp(heights)[:, None]
        sizes = np.maximum(abs(earnings).max(axis=1), 1)
        solution = scipy.optimize.linprog(
            np.append(np.zeros(sizes.size), -1),
            np.block([[-earnings.T / sizes, np.ones((self._costs.size, 1))], [1 / sizes, 0]]),
            np.append(np.zeros(self._costs.size), 1),
            bounds=[(0, None)] * sizes.size + [(None, None)],
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10, "presolve": False},
        )
        if not solution.success or solution.x is None:
            return False
        shares = np.maximum(solution.x[:-1], 0) / sizes
        self._offer(shares / max(shares.sum(), 1))
        feared = np.maximum(-solution.ineqlin.marginals[:-1], 0) / self._costs
        if not feared.any() or any(abs(rule.weights - feared / feared.sum()).max() < 1e-12 for rule in self.rules):
            return False
        self.visit(feared)
        return True

    def _offer(self, shares: Floats) -> None:
        if (log_low := float((self._log_paddings(shares) - np.log(self._costs)).min())) > self._log_low:
            self._shares, self._log_low = shares, log_low
        if self._log_low > min(self._log_high - self._precision, self._log_enough):
            raise _Enough

    def _log_paddings(self, shares: Floats) -> Floats:
        used = [self.rules[place] for place in np.flatnonzero(shares)]
        logs = np.log(shares[shares > 0]) + [rule.log_chance for rule in used]
        if (peak := logs.max(initial=-math.inf)) == -math.inf:
            return np.full(self._costs.size, peak)
        with np.errstate(divide="ignore"):
            return np.asarray(peak + np.log(np.maximum(np.exp(logs - peak) @ [rule.leads for rule in used], 0)))

    def result(self) -> Minimax:
        used = np.flatnonzero(self._shares)
        rules, paddings = tuple(self.rules[place] for place in used), self._log_paddings(self._shares)
        return Minimax(self.rules[self._worst], self._log_high, self._log_low, rules, self._shares[used], paddings)
