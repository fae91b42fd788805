"""The exact engine: no sampling, for Bernoulli rewards and policies that declare `exact = True`."""

import numpy as np

from incentive_env.audit.estimation import choices, make_agents
from incentive_env.audit.tally import exact_tally
from incentive_env.beliefs.best_arm import best_arm
from incentive_env.evaluation.outcome import Outcome, rounds_of
from incentive_env.evaluation.states import States
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import as_probabilities, checked
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.reporting.report import Report
from incentive_env.results.report import Interval, Setting, Violation
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError, PolicyError, TooLargeError

# Limits on states x arms, summed over the rounds.
QUICK = 10_000_000
LARGEST = 2_000_000_000
# A round's regret below this share of the tolerance for ties is rounding error.
_ROUNDING = 1e-3


def work(policy: Policy, instance: Instance) -> int:
    """States x arms over all rounds, counted only until it passes `LARGEST`."""
    total = 0
    for round in range(instance.horizon, 0, -1):
        total += (policy.most_states(instance, round) + 100) * instance.num_arms
        if total > LARGEST:
            break
    return total


def check_applies(policy: Policy, instance: Instance) -> None:
    if not instance.bernoulli:
        raise InputError(
            "the exact engine needs Bernoulli rewards, and a normal prior has Gaussian ones: use the sampled engine"
        )
    if not policy.exact:
        raise InputError(
            "the exact engine needs an ie.Policy that declares `exact = True`, since any other might hide state or "
            "draw random numbers: use the sampled engine"
        )
    if work(policy, instance) > LARGEST:
        digits = len(bin(states := policy.most_states(instance, instance.horizon))) - 2
        size = f"{states:,}" if digits < 50 else f"about 1e{round(digits * 0.30103)}"
        raise TooLargeError(
            f"too large for the exact engine: {size} states in the last round, and it takes at most "
            f"{LARGEST // instance.num_arms:,} over all rounds. Shorten the horizon, or use the sampled engine"
        )


def evaluate_exact(policy: Policy, instance: Instance, label: str, budget: int = LARGEST) -> Report:
    """Raises `TooLargeError` once a pass has met more than `budget` states x arms."""
    obeyed = scored = _play(policy, instance, budget, obedient=True)
    refused = np.argwhere((obeyed.response != np.arange(instance.num_arms)) & (obeyed.told > 0))
    violation = None
    if refused.size:
        played, told = map(int, refused[0])
        margin = float(obeyed.least_margin[played, told])
        violation = Violation(played + 1, played + 1, told, int(obeyed.response[played, told]), margin)
        scored = _play(policy, instance, budget, obedient=False)
    rounds = rounds_of(scored, obeyed)
    return Report(
        policy=label,
        setting=Setting.of(instance),
        method="exact",
        worlds=None,
        seed=None,
        regret=Interval.exactly(float(scored.regret[-1])),
        regret_if_obeyed=Interval.exactly(float(obeyed.regret[-1])),
        obedience=float(rounds.obedience.mean()),
        verdict="bic" if violation is None else "not-bic",
        violation=violation,
        resolution=0.0,
        all_explored_by=scored.all_explored_by,
        notes=tuple(policy.notes()),
        rounds=rounds,
        response=scored.response,
        world_regret=None,
    )


def state_probabilities(policy: Policy, history: History) -> Floats:
    """The policy's checked probabilities [S, K]."""
    (states, arms), round = history.pulls.shape, history.round
    return as_probabilities(checked(policy.probabilities(history), states, arms, round), arms)


def _play(policy: Policy, instance: Instance, budget: int, obedient: bool) -> Outcome:
    horizon, arms = instance.horizon, np.arange(instance.num_arms)
    shape = (horizon, arms.size)
    run = Outcome(
        regret=np.empty(horizon),
        half_width=np.zeros(horizon),
        explored=np.empty(shape),
        told=np.empty(shape),
        gain=np.empty((*shape, arms.size)),
        response=np.empty(shape, np.int64),
        least_margin=np.empty(shape),
        all_explored_by=None,
    )
    states, agents, met = States(policy, instance), make_agents(instance), 0
    best = best_arm(instance, states.history.pulls[:1], states.history.totals[:1])[1][0]
    for played in range(horizon):
        history = states.history
        if (met := met + history.pulls.size) > budget:
            raise TooLargeError(f"too large for the exact engine: {met // arms.size:,} states by round {played + 1}")
        probabilities = state_probabilities(policy, history)
        _check_promise(policy, history, probabilities)
        run.told[played], run.gain[played], value = states.gains(probabilities)
        tally = exact_tally(run.told[played], run.gain[played])
        run.response[played], run.least_margin[played] = choices(agents, tally[None], False)
        taken = arms if obedient else run.response[played]
        lost = best - value[arms, taken].sum()
        run.regret[played] = lost if lost > _ROUNDING * instance.tie_tolerance else 0
        unsampled = _unsampled(states, probabilities, taken)
        run.explored[played] = np.maximum(1 - unsampled, 0)
        if run.all_explored_by is None and not unsampled[instance.explorable].any():
            run.all_explored_by = played + 1
        if played + 1 < horizon:
            states.advance(probabilities, taken)
    run.regret = run.regret.cumsum()
    return run


def _unsampled(states: States, probabilities: Floats, taken: Ints) -> Floats:
    """[K]: the probability that each arm will still have no sample after this round."""
    state, arm = np.divmod(np.flatnonzero(states.history.pulls == 0), taken.size)
    passed_over = (probabilities[state] * (taken != arm[:, None])).sum(axis=1)
    return np.bincount(arm, states.weights[state] * passed_over, taken.size).astype(float)


def _check_promise(policy: Policy, history: History, probabilities: Floats) -> None:
    """Ask again about some states. Hidden state, or a global generator, shows as another answer."""
    rows = np.arange(len(history))[:: -max(len(history) // 64, 1)]
    memory = None if history.memory is None else history.memory[rows]
    again = History.from_counts(history.instance, history.round, history.pulls[rows], history.totals[rows], memory)
    if abs(state_probabilities(policy, again) - probabilities[rows]).max() > 1e-3:
        raise PolicyError(
            f"the policy declares `exact = True`, but in round {history.round} it gave two answers for one state, "
            "so it keeps hidden state or draws random numbers. Remove the declaration"
        )
