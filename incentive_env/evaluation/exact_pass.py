"""One exact pass through the rounds, which can stop when it gets costly and go on later."""

from typing import NamedTuple

import numpy as np

from incentive_env.beliefs.interface import Beliefs
from incentive_env.evaluation.outcome import Outcome
from incentive_env.evaluation.states import ROUND_COST, States
from incentive_env.evaluation.trial import Trial
from incentive_env.policy.answers import as_probabilities, checked
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.population.best_response import best_responses, least_margin, least_payment, margins_of
from incentive_env.population.gains import shortfalls, sum_gains
from incentive_env.population.perspective import likelihood_ratio
from incentive_env.population.reactions import Reactions, react
from incentive_env.results.report import Interval, Violation
from incentive_env.support.arrays import Floats, Ints, read_only
from incentive_env.support.errors import PolicyError, TooLargeError
from incentive_env.support.kernels import lean_kernel

# A round's regret below this share of the tolerance for ties is rounding error.
_ROUNDING = 1e-3


class _Round(NamedTuple):
    """One row of each of `Outcome`'s arrays, and the round's part of its totals. All are for one agent."""

    regret: float
    explored: Floats
    told: Floats
    gain: Floats
    responses: Ints
    followed: Floats
    least_margin: Floats
    payments: Floats
    subsidy: float
    compensation: float


class ExactPass:
    """Plays a `trial` from its first round. Bayesian agents respond as suits them, unless they are `obedient`."""

    def __init__(self, trial: Trial, obedient: bool = False) -> None:
        self._trial, self._obedient = trial, obedient
        self._states = States(trial.policy, trial.instance)
        self._rounds: list[_Round] = []
        self._pending: tuple[Floats, Reactions] | None = None
        self._payments = trial.fixed_payments()
        history = self._states.history
        self._best = float(trial.truth.best_arm(history.pulls[:1], history.totals[:1])[1][0])
        #: The states x arms met so far.
        self.cost = 0
        #: The first refusal that a Bayesian type would make.
        self.violation: Violation | None = None
        self.all_explored_by: int | None = None

    @property
    def played(self) -> int:
        return len(self._rounds)

    @property
    def finished(self) -> bool:
        return self.played == self._trial.instance.horizon

    def play(self, budget: float, rounds: int | None = None) -> None:
        """Go on to round `rounds`, by default the last, or until the next round would take the cost past `budget`."""
        instance = self._trial.instance
        while self.played < (instance.horizon if rounds is None else rounds):
            if self._pending is not None:
                if self.cost + self._states.cost_of_advancing(self._pending[0]) > budget:
                    return
                self._states.advance(*self._pending)
            self.cost += (len(self._states.history) + ROUND_COST) * instance.num_arms
            self._rounds.append(self._play_round())

    def _play_round(self) -> _Round:
        trial, history, tie = self._trial, self._states.history, self._trial.instance.tie_tolerance
        counts, probabilities = (
            (history.pulls, history.totals, history.mean),
            state_probabilities(trial.policy, history),
        )
        _check_promise(trial.policy, history, probabilities)

        weights = self._weights_under(trial.truth)
        told, gain = sum_gains(weights, probabilities, history.mean)
        responses, margins, needed, payments = self._respond(probabilities, told, gain)
        reactions = react(trial.agents, responses, counts, tie, payments)
        self._pending = probabilities, reactions

        unsampled, chances = np.zeros(told.size), reactions.pull_chances(probabilities)
        reward = _add_pulls(weights, chances, history.pulls, self._true_means(weights), trial.instance.batch, unsampled)
        regret = self._best - reward
        if self.all_explored_by is None and not unsampled[trial.met.explorable].any():
            self.all_explored_by = history.round
        return _Round(
            regret=regret if regret > _ROUNDING * tie else 0.0,
            explored=np.maximum(1 - unsampled, 0),
            told=told,
            gain=gain,
            responses=responses,
            followed=reactions.followed(weights, probabilities, told),
            least_margin=margins + payments,
            payments=payments,
            subsidy=float(told @ needed),
            compensation=float((weights @ shortfalls(history.mean, probabilities, tie)).sum()),
        )

    def _respond(self, probabilities: Floats, told: Floats, gain: Floats) -> tuple[Ints, Floats, Floats, Floats]:
        """Each type's response [M, K], and each arm's least margin plus tolerance, needed payment and payment, [K].

        `told` and `gain` are those of the real worlds, which serve for agents who see them as they are.
        """
        trial, history, tie = self._trial, self._states.history, self._trial.instance.tie_tolerance
        arms = np.arange(told.size)
        chances, margins = {}, {}
        least, needed = np.full(arms.size, np.inf), np.zeros(arms.size)
        for place, agent in trial.bayesians.items():
            chances[place], own_gain = told, gain
            if agent.has_own_beliefs or agent.taste.any() or agent.beliefs != trial.truth:
                values = agent.values(history.pulls, history.totals, history.mean)
                chances[place], own_gain = sum_gains(self._weights_under(agent.beliefs), probabilities, values)
            margins[place] = margins_of(chances[place], own_gain, agent.prior_values)
            least = np.minimum(least, least_margin(margins[place]) + agent.tolerance)
            needed = np.maximum(needed, least_payment(margins[place], agent.tolerance, tie) * (chances[place] > 0))
        payments = needed if trial.pays_as_needed else self._payments[self.played]

        responses = np.array([np.full(arms.size, -1) if agent.informed else arms for agent in trial.agents])
        for place, agent in trial.bayesians.items():
            response = best_responses(-margins[place][None], agent.tolerance + payments, tie)[0]
            given = chances[place] > 0
            if self.violation is None and (refused := np.flatnonzero(given & (response != arms))).size:
                arm, preferred = int(refused[0]), int(response[refused[0]])
                margin = float(margins[place][arm, preferred])
                self.violation = Violation(history.round, history.round, arm, preferred, margin, place)
            responses[place] = np.where(given, arms, response) if self._obedient else response
        return responses, least, needed, payments

    def _weights_under(self, beliefs: Beliefs) -> Floats:
        """The states' probabilities [S] if the means are drawn from `beliefs`."""
        states, common = self._states, self._trial.instance.beliefs
        if beliefs == common:
            return states.weights
        with np.errstate(over="ignore", invalid="ignore"):
            weights = states.weights * likelihood_ratio(beliefs, common, states.history.pulls, states.history.totals)
        if not abs(weights.sum() - 1) < 1e-7:
            raise TooLargeError(
                f"by round {states.history.round}, histories that are likely under {', '.join(beliefs.texts)} are too "
                "unlikely under the instance's priors for the exact engine: use the sampled engine"
            )
        return weights

    def _true_means(self, weights: Floats) -> Floats:
        """[S, K]: each arm's expected true mean in each state."""
        truth, history = self._trial.truth, self._states.history
        if truth == self._trial.instance.beliefs:
            return history.mean
        return read_only(np.where(weights[:, None] > 0, truth.mean(history.pulls, history.totals), 0.0))

    def outcome(self) -> Outcome:
        """Of the rounds played so far."""
        rounds, batch = _Round(*map(np.array, zip(*self._rounds, strict=True))), self._trial.instance.batch  # type: ignore[arg-type]
        return Outcome(
            regret=batch * np.cumsum(rounds.regret),
            half_width=np.zeros(self.played),
            explored=rounds.explored,
            told=rounds.told,
            gain=rounds.gain,
            gain_error=np.zeros(rounds.gain.shape),
            responses=np.ascontiguousarray(rounds.responses.swapaxes(0, 1)),
            followed=rounds.followed.swapaxes(0, 1),
            least_margin=rounds.least_margin,
            payments=rounds.payments,
            subsidy=Interval.exactly(batch * float(np.sum(rounds.subsidy))),
            compensation=Interval.exactly(batch * float(np.sum(rounds.compensation))),
            all_explored_by=self.all_explored_by,
        )


@lean_kernel
def _add_pulls(weights: Floats, chances: Floats, pulls: Ints, means: Floats, batch: int, unsampled: Floats) -> float:
    """One agent's expected reward, over S states with these `pull_chances` [S, 2, K] and true `means` [S, K].

    The chance that each arm still has no sample after the whole `batch` is added to `unsampled` [K].
    """
    reward = 0.0
    for state in range(weights.size):
        total = expected = 0.0
        for arm in range(unsampled.size):
            chance = chances[state, 0, arm] + chances[state, 1, arm]
            total += chance
            expected += chance * means[state, arm]
        reward += weights[state] * expected
        for arm in range(unsampled.size):
            if pulls[state, arm] == 0:
                # Taken from the total, and not from 1, so that a sure pull leaves exactly nothing.
                passed_over = total - (chances[state, 0, arm] + chances[state, 1, arm])
                unsampled[arm] += weights[state] * (passed_over if batch == 1 else passed_over ** float(batch))
    return reward


def state_probabilities(policy: Policy, history: History) -> Floats:
    """The policy's checked probabilities [S, K]."""
    (states, arms), round = history.pulls.shape, history.round
    return as_probabilities(checked(policy.probabilities(history), states, arms, round), arms)


def _check_promise(policy: Policy, history: History, probabilities: Floats) -> None:
    """Ask again about some states. Hidden state, or a global generator, shows as another answer."""
    rows = np.arange(len(history))[:: -max(len(history) // 64, 1)]
    memory = None if history.memory is None else history.memory[rows]
    again = History.of_counts(history.instance, history.round, history.pulls[rows], history.totals[rows], memory)
    if abs(state_probabilities(policy, again) - probabilities[rows]).max() > 1e-3:
        raise PolicyError(
            f"the policy declares `exact = True`, but in round {history.round} it gave two answers for one state, "
            "so it keeps hidden state or draws random numbers. Remove the declaration"
        )
