"""Finding one round's Lagrange multipliers. They minimise the convex dual function

    f(y) = E[log sum_a exp(-penalty_a + sum_jb y[j, a, b] X[j, a, b])] - sum y target,    y >= 0,

whose gradient is each constraint's gain less its target. The answer need not be exact, because thinning follows.

An arm whose targets cannot be met would drive its multipliers to infinity, so it is closed. Its own multipliers show
when: no policy gets more of the arm's sum of y gain than the one that recommends it wherever sum y X is positive.
"""

import itertools
from typing import NamedTuple

import numpy as np

from incentive_agents.shield.cases import Cases
from incentive_agents.shield.constraints import Constraints
from incentive_agents.shield.plan import Multipliers
from incentive_agents.shield.softmax import MOST_UNITS, SHARPNESS, penalties, softmax
from incentive_env.numerics.newton import DampedNewton, QuadraticModel
from incentive_env.population.thinning import Moments
from incentive_env.support.arrays import Flags, Floats, Ints, Keys, read_only
from incentive_env.support.kernels import lean_kernel

# A gain's target is this share past its buffer, and any gain within that distance of the target will do.
_AIM = 0.15
_MOST_MULTIPLIERS = 256
# Hopeless arms are looked for once in this many steps.
_PROOF_EVERY = 2
# A rare arm can be certified only by recommending it in enough worlds, which overrules the policy there. The arm is
# closed instead once that costs more than this in penalty, on average over all worlds.
_DEAREST = 1.0
# An arm's multipliers stop growing at this many times what starts to overrule the policy.
_LARGEST = 3000.0
# The curvature and the scores' unit are estimated from at most about this many numbers.
_CURVATURE_CELLS, _UNIT_CELLS = 400_000, 30_000
_DAMPING_FACTORS = ((0.6, 0.25), (0.2, 1.0), (-np.inf, 5.0))


class Point(NamedTuple):
    """Multipliers [J, K, K], and what the softmax does with them."""

    multipliers: Floats
    probabilities: Floats
    log_normaliser: Floats
    lead: Moments
    trail: Moments


class Solver:
    """Takes damped Newton steps on f.

    Args:
        cases: The histories, one for each row of `scores`.
        scores: The inner policy's, [N, K].
        score_unit: Their unit, or None to measure it.
        guess: The multipliers to start from, [J, K, K]. A guess for the next round is left there.
        failing: The arms that miss their buffers under the inner policy as it is, [K].
    """

    point: Point
    closed: Flags

    def __init__(self, cases: Cases, scores: Floats, score_unit: float | None, guess: Floats, failing: Flags) -> None:
        self._cases, self._scores, self._given_unit, self._guess = cases, scores, score_unit, guess
        self._buffer = cases.buffer
        # About the multiplier that starts to overrule the policy.
        self._modest = SHARPNESS / max(float(np.ptp(cases.view.values)), cases.buffer.tie_tolerance)
        self._newton = DampedNewton(0.3 / SHARPNESS, 1e-9, _DAMPING_FACTORS, QuadraticModel.quick_step)
        self._squares = np.zeros(guess.shape)
        #: How often it has gone through the cases.
        self.passes = 0
        untested = failing & (guess.sum(axis=(0, 2)) == 0)
        self._reset(self._hopeless(guess + _against_next_arm(cases.constraints) * untested[:, None]), guess)

    @property
    def multipliers(self) -> Multipliers:
        dense = self.point.multipliers
        return Multipliers(np.argwhere(dense), dense[dense != 0], self._unit)

    def solve(self, most_passes: int) -> None:
        """Move `point` until every open arm is near its targets, closing the arms that cannot get there."""
        for step in itertools.count(1):
            moments = self.point.lead.plus(self.point.trail)
            buffer = self._buffer.of(moments)
            target = (1 + _AIM) * buffer
            short, unsettled = self._off_target(moments, target, buffer)
            if self.passes >= most_passes or not unsettled.any():
                break
            if (lost := self._lost_causes(short.sum(axis=(0, 2)) > 0, thorough=step % _PROOF_EVERY == 0)).any():
                self._start_afresh(lost)
                self.close(lost)
                continue
            if self._is_infeasible(target):
                return
            # Each constraint's scale. It falls slowly, since a step that went too far leaves nothing to measure.
            squares = np.maximum(moments.squares, (buffer / self._buffer.error) ** 2)
            self._squares = np.maximum(squares, self._squares / 10) + 1e-280
            excess = moments.gain - target
            moving = self._constraints_to_move(unsettled, np.where(short, excess / np.sqrt(self._squares), 0))
            self._step(moving, excess, target, most_passes - self.passes)
        self._guess[:, ~self.closed] = self.point.multipliers[:, ~self.closed]
        self._start_afresh(self._totals > _LARGEST * self._modest)

    def close(self, arms: Flags) -> None:
        """Close these `arms` [K] too."""
        self._reset(self.closed | arms, self.point.multipliers)

    @property
    def _totals(self) -> Floats:
        """[K]: the sum of each arm's multipliers."""
        return np.asarray(self.point.multipliers.sum(axis=(0, 2)))

    def _off_target(self, moments: Moments, target: Floats, buffer: Floats) -> tuple[Flags, Flags]:
        """The constraints [J, K, K] that need a larger multiplier, and the arms [K] with any that should move."""
        excess, totals = moments.gain - target, self._totals
        near = _AIM * buffer + self._buffer.tie_tolerance / 4 * moments.chance[..., None]
        # Thinning deals with the arms that are not worth a multiplier.
        trailing = self.point.trail.chance.max(axis=0)
        short = (excess < -near) & ((trailing > self._buffer.negligible) | (trailing > 0) & (totals > 0))[:, None]
        # Ties can hold an arm short at any multiplier, since they add recommendations and no gain.
        can_grow = totals <= _LARGEST * self._modest
        moves = short & can_grow[:, None] | (excess > near) & (self.point.multipliers > 0)
        return short, np.asarray(moves.any(axis=(0, 2)))

    def _lost_causes(self, short: Flags, thorough: bool) -> Flags:
        """[K]: which of the `short` arms to close. Looking for a proof that they are hopeless takes a pass."""
        too_dear: Flags = short & (self._totals * self._buffer.unseen > _DEAREST)
        return too_dear | self._hopeless(self.point.multipliers * short[:, None]) if thorough else too_dear

    def _is_infeasible(self, target: Floats) -> bool:
        """If all targets could be met together, f would never fall below minus the largest penalty."""
        dual = self._cases.weights @ self.point.log_normaliser - np.vdot(self.point.multipliers, target)
        return bool(dual < -2 * SHARPNESS * MOST_UNITS)

    def _start_afresh(self, arms: Flags) -> None:
        """The next round is to try only the direction of these `arms`' multipliers, and not their size."""
        self._guess[:, arms] = self._modest * self.point.multipliers[:, arms] / self._totals[arms, None]

    def _reset(self, closed: Flags, multipliers: Floats) -> None:
        cases, self.closed = self._cases, closed
        self._leading = cases.constraints.with_margin(cases.leading, cases.view, closed)
        self._unit = self._given_unit or self._typical_shortfall()
        self._penalty = penalties(self._scores, self._unit, self._leading, closed)
        self.point = self._at(np.where(closed[:, None], 0.0, multipliers))

    def _at(self, multipliers: Floats) -> Point:
        self.passes += 1
        cases, constraints, values = self._cases, np.argwhere(multipliers), multipliers[multipliers != 0]
        probabilities, log_normaliser = softmax(
            self._penalty, cases.view, cases.constraints.allowance, constraints, values
        )
        return Point(multipliers, probabilities, log_normaliser, *cases.moments(probabilities, self._leading))

    def _constraints_to_move(self, arms: Flags, shortfall: Floats) -> Ints:
        """[P, 3]: for these `arms`, those with a multiplier, and each type's worst one without, while there is room.

        Other arms stand still, or their rounding errors could drown the progress of a rare one.
        """
        moving = self.point.multipliers > 0
        without = np.where(moving, 0, shortfall)
        room = moving.sum(axis=2) < max(_MOST_MULTIPLIERS // max(int((~self.closed).sum()), 1), 2)
        type, told = np.nonzero((without.min(axis=2) < 0) & room)
        moving[type, told, without[type, told].argmin(axis=1)] = True
        return np.argwhere(moving & arms[:, None])

    def _step(self, constraints: Ints, excess: Floats, target: Floats, trials: int) -> None:
        """Move to a point with a lower f. Each multiplier is scaled by its constraint's root mean square."""
        point, moving = self.point, tuple(constraints.T)
        scale = 1 / np.sqrt(self._squares[moving])
        start = point.multipliers[moving] / scale

        def attempt(step: Floats) -> tuple[Point, float]:
            multipliers = point.multipliers.copy()
            multipliers[moving] = (start + step) * scale
            trial = self._at(multipliers)
            # Row by row, so that a rare arm's progress is not lost in rounding.
            change = self._cases.weights @ (trial.log_normaliser - point.log_normaliser)
            return trial, float(change - np.vdot(multipliers - point.multipliers, target))

        model = QuadraticModel(excess[moving] * scale, self._curvature(constraints) * scale * scale[:, None], -start)
        longest = (4 * self._totals + 10 * self._modest)[moving[1]] / scale
        if (found := self._newton.descend(model, attempt, trials, longest)) is not None:
            self.point = found[0]

    def _curvature(self, constraints: Ints) -> Floats:
        """f's Hessian [P, P], E[Cov(X_p, X_q | history)], from the rows with a real choice, or from some of them."""
        probabilities, told = self.point.probabilities, constraints[:, 1]
        rows = np.flatnonzero(np.einsum("rk,rk->r", probabilities, probabilities) < 1 - 1e-6)
        stride = 1 + rows.size * told.size // _CURVATURE_CELLS
        rows = rows[::stride]
        terms = self._cases.terms(constraints, rows)
        expected = probabilities[rows][:, told] * terms
        weighted = (stride * self._cases.weights[rows, None] * expected).T
        return np.asarray((weighted @ terms) * (told == told[:, None]) - weighted @ expected)

    def _hopeless(self, multipliers: Floats) -> Flags:
        """[K]: the arms whose sum of y (gain - target) is not positive even if they are told just where that pays."""
        cases, constraints, arms = self._cases, np.argwhere(multipliers), multipliers.shape[1]
        weights, told = multipliers[multipliers != 0], constraints[:, 1]
        best = np.zeros((3, told.size))
        if told.size:
            self.passes += 1
            offsets = cases.constraints.allowance[*constraints.T] - self._buffer.tie_tolerance
            inputs = cases.view.values, cases.view.ratio, cases.weights, cases.square_weights, offsets, weights
            places = np.ascontiguousarray(constraints, np.uint64)
            _add_best_case(*map(read_only, inputs), places, np.empty(arms), best)  # type: ignore[call-arg]
        chance, gain, squares = best
        surplus = np.bincount(told, weights * (gain - (1 + _AIM) * self._buffer.size(chance, squares)), arms)
        return np.asarray(multipliers.any(axis=(0, 2)) & (surplus <= 0))

    def _typical_shortfall(self) -> float:
        """How much score the policy gives up, on average, when it is made to play greedy. That frees it of its units.

        A wish for a closed arm does not count: it could dwarf the differences between the arms that are left.
        """
        some = slice(None, None, 1 + self._scores.size // _UNIT_CELLS)
        weights, mean, scores = self._cases.weights[some], self._cases.view.mean[some], self._scores[some]
        with np.errstate(invalid="ignore"):
            greedy = scores[np.arange(len(mean)), mean.argmax(axis=1)]
            shortfall = scores.max(axis=1, where=~self.closed, initial=-np.inf) - greedy
        counted = np.isfinite(shortfall) & (shortfall > 0) & (weights > 0)
        # If it gives up nothing, it is greedy already, and no difference in score is too small to follow.
        return float(np.average(shortfall[counted], weights=weights[counted])) if counted.any() else 1e-100


def _against_next_arm(constraints: Constraints) -> Floats:
    """[J, K, K]: each arm's constraint against the arm just ahead of it, for the type that favours that arm most.

    Among many arms, most cannot start because this one rival is still untried. Testing that first closes them at once.
    """
    result, told = np.zeros(constraints.allowance.shape), np.flatnonzero(constraints.behind.any(axis=1))
    rival = np.where(constraints.behind[told], constraints.standing, np.inf).argmin(axis=1)
    prior = constraints.prior_values
    result[(prior[:, told] - prior[:, rival] + constraints.tolerances[:, None]).argmin(axis=0), told, rival] = 1
    return result


@lean_kernel
def _add_best_case(
    values: Floats,
    ratio: Floats,
    weights: Floats,
    square_weights: Floats,
    offsets: Floats,
    multipliers: Floats,
    constraints: Keys,
    payoff: Floats,
    moments: Floats,
) -> None:
    """Adds each constraint's chance, gain and square [3, P] over the rows in which its arm's sum of y X is positive."""
    for row in range(weights.size):
        for arm in range(payoff.size):
            payoff[arm] = 0.0
        for place in range(multipliers.size):
            type, told, rival = constraints[place, 0], constraints[place, 1], constraints[place, 2]
            difference = values[type, row, told] - values[type, row, rival] + offsets[place]
            payoff[told] += multipliers[place] * ratio[type, row] * difference
        for place in range(multipliers.size):
            type, told, rival = constraints[place, 0], constraints[place, 1], constraints[place, 2]
            if payoff[told] > 0:
                difference = values[type, row, told] - values[type, row, rival] + offsets[place]
                moments[0, place] += weights[row] * ratio[type, row]
                moments[1, place] += weights[row] * ratio[type, row] * difference
                moments[2, place] += square_weights[type, row] * difference * difference
