"""One round of backward induction, of the forward pass, and of second derivatives.

Each recommendation a has C = J K constraints: Bayesian type j must gain against arm b, in column c = j K + b. With a
Lagrange multiplier on each, recommending a in state s is worth

    Q(s, a) = E[reward_weight m_pulled + V(next state)] + sum_c multipliers[a, c] lead(s, a, c).

A negative lead counts 1 + `caution` times, which leaves the true constraints a little room. `chances` [S, K] are the
probabilities of the recommendations.
"""

import math
from typing import NamedTuple

from incentive_env.optimum.lattice import Numbers
from incentive_env.optimum.transitions import Moves, Views
from incentive_env.support.arrays import Flags, Floats, Ints
from incentive_env.support.kernels import lean_kernel, vector_kernel

# Worths that differ by less than this share are tied.
_TIE = 1e-14
# Beyond this many temperatures, the worse option gets probability zero.
_CUTOFF = 50.0


class Terms(NamedTuple):
    """What a round's recommendations are worth, beside their effect on the state."""

    reward_weight: float
    multipliers: Floats  # [K, C]
    allowed: Flags  # [K] an arm that is not allowed is never chosen
    caution: float


@lean_kernel
def _lead(views: Views, state: int, told: int, agent: int, other: int, caution: float) -> float:
    lead = views.values[agent, state, told] - views.values[agent, state, other] + views.tolerances[agent]
    return float(views.ratios[agent, state] * (lead + caution * min(lead, 0.0)))


@lean_kernel
def _worth_of_pull(terms: Terms, moves: Moves, after: Floats, state: int, arm: int) -> float:
    m, children = moves.mean[state, arm], moves.children
    return float(m * (terms.reward_weight + after[children[state, arm, 1]]) + (1 - m) * after[children[state, arm, 0]])


@lean_kernel
def _worth(terms: Terms, moves: Moves, views: Views, after: Floats, state: int, told: int) -> float:
    """Q(state, told), given the next round's values `after`."""
    if not terms.allowed[told]:
        return -math.inf
    worth = obeyed = _worth_of_pull(terms, moves, after, state, told)
    for agent in range(moves.informed_shares.size):
        pulled = moves.informed_pulls[agent, state, told]
        worth += moves.informed_shares[agent] * (_worth_of_pull(terms, moves, after, state, pulled) - obeyed)
    arms = terms.allowed.size
    for agent in range(views.tolerances.size):
        for other in range(arms):
            multiplier = terms.multipliers[told, agent * arms + other]
            if multiplier > 0:
                worth += multiplier * _lead(views, state, told, agent, other, terms.caution)
    return worth


@lean_kernel
def back_up(
    terms: Terms, moves: Moves, views: Views, after: Floats, worths: Floats, value: Floats, best: Flags
) -> None:
    """Fill `value` [S] with max_a Q, and mark the arms that reach it in `best` [S, K]. `worths` is scratch, [K]."""
    for state in range(value.size):
        top = -math.inf
        for arm in range(worths.size):
            worths[arm] = _worth(terms, moves, views, after, state, arm)
            top = max(top, worths[arm])
        value[state] = top
        for arm in range(worths.size):
            best[state, arm] = worths[arm] >= top - _TIE * abs(top)


@lean_kernel
def back_up_softly(
    terms: Terms, temperatures: Floats, moves: Moves, views: Views, after: Floats, value: Floats, chances: Floats
) -> None:
    """Fill `value` and `chances`. Each arm meets the arms before it in a soft maximum at its own temperature."""
    for state in range(value.size):
        top = -math.inf
        for arm in range(temperatures.size):
            worth = _worth(terms, moves, views, after, state, arm)
            # NaN if neither side is allowed, and then the arm gets nothing.
            excess = (worth - top) / temperatures[arm]
            top, loser = max(top, worth), 0.0
            if abs(excess) < _CUTOFF:
                odds = math.exp(-abs(excess))
                top, loser = top + temperatures[arm] * math.log1p(odds), odds / (1 + odds)
            chances[state, arm], rest = (1 - loser, loser) if excess > 0 else (loser, 1 - loser)
            for earlier in range(arm):
                chances[state, earlier] *= rest
        value[state] = top


@lean_kernel
def _pull(moves: Moves, state: int, told: int, agent: int, obedient: float) -> tuple[int, float]:
    """The arm that informed type `agent` pulls, and its share. Type -1 stands for all the agents who obey."""
    if agent < 0:
        return told, obedient
    return moves.informed_pulls[agent, state, told], moves.informed_shares[agent]


@lean_kernel
def _obedient_share(moves: Moves) -> float:
    share = 1.0
    for informed in moves.informed_shares:
        share -= informed
    return max(share, 0.0)


@lean_kernel
def advance(weights: Floats, chances: Floats, moves: Moves, after: Floats) -> float:
    """Carry the states' probabilities, `weights` [S], into `after`. Returns the round's expected reward."""
    obedient, reward = _obedient_share(moves), 0.0
    for agent in range(-1, moves.informed_shares.size):
        for state in range(weights.size):
            if weights[state] > 0:
                for told in range(chances.shape[1]):
                    arm, share = _pull(moves, state, told, agent, obedient)
                    mass, m = weights[state] * chances[state, told] * share, moves.mean[state, arm]
                    if mass > 0:
                        after[moves.children[state, arm, 1]] += mass * m
                        after[moves.children[state, arm, 0]] += mass * (1 - m)
                        reward += mass * m
    return reward


@vector_kernel
def tally_leads(weights: Floats, chances: Floats, views: Views, tally: Floats) -> None:
    """Fill `tally` [3, K, C] with the expectations of 1, lead+ and lead- over the agents who are told each arm."""
    arms = chances.shape[1]
    for told in range(arms):
        for column in range(tally.shape[2]):
            agent, other = divmod(column, arms)
            chance = win = loss = 0.0
            for state in range(weights.size if other != told else 0):
                mass, lead = weights[state] * chances[state, told], _lead(views, state, told, agent, other, 0.0)
                chance += mass
                win += mass * max(lead, 0.0)
                loss += mass * max(-lead, 0.0)
            tally[0, told, column], tally[1, told, column], tally[2, told, column] = chance, win, loss


@vector_kernel
def back_up_slopes(
    caution: float,
    temperatures: Floats,
    constraints: Ints,
    states: Ints,
    weights: Floats,
    chances: Floats,
    moves: Moves,
    views: Views,
    row_of: Numbers,
    after: Floats,
    least: float,
    slopes: Floats,
    factors: Floats,
) -> int:
    """Fill `slopes` [R, M] with the derivatives of V in R `states` by M multipliers, and `factors` for the Hessian.

    The multipliers are those of the later rounds, whose slopes `after` are in row `row_of[child]`, and then those of
    this round's `constraints` [P, 3], each a recommendation, a type and another arm.

    Each soft maximum, reached with probability w and split p to 1 - p, adds w p (1 - p) d d' / temperature to the
    Hessian, where d is the difference of its two sides' slopes. Those with w p (1 - p) above `least` each fill a row of
    `factors`, so that their sum is F' F. Returns the number of rows.
    """
    later, obedient, count = after.shape[1], _obedient_share(moves), 0
    for row, state in enumerate(states):
        before, own, gap = 0.0, slopes[row], factors[count]
        for told in range(temperatures.size):
            chance = chances[state, told]
            if weights[state] * chance <= least:
                continue
            for column in range(own.size):
                gap[column] = -own[column]
            for agent in range(-1, moves.informed_shares.size):
                arm, share = _pull(moves, state, told, agent, obedient)
                up, down = after[row_of[moves.children[state, arm, 1]]], after[row_of[moves.children[state, arm, 0]]]
                success = share * moves.mean[state, arm]
                for column in range(later):
                    gap[column] += success * up[column] + (share - success) * down[column]
            for column in range(len(constraints)):
                if constraints[column, 0] == told:
                    agent, other = constraints[column, 1], constraints[column, 2]
                    gap[later + column] += _lead(views, state, told, agent, other, caution)
            split = chance / (before + chance)
            root = math.sqrt(weights[state] * before * split / temperatures[told])
            for column in range(own.size):
                own[column] += split * gap[column]
                gap[column] *= root
            if before > 0:
                count += 1
                gap = factors[count]
            before += chance
    return count
