"""The two distributions of histories that a shield is fitted on: exact states at first, and then simulated worlds.

Each offers `begin_round`, which gives the round's cases and what the inner policy proposes in them, and `end_round`.
"""

import numpy as np

from incentive_agents.shield.budget import GROUP
from incentive_agents.shield.buffer import Buffer
from incentive_agents.shield.cases import Cases
from incentive_agents.shield.constraints import Constraints, View
from incentive_agents.shield.importance import WorldSampler
from incentive_agents.shield.proposal import Proposal, averaged_proposal, drawn_proposal
from incentive_env.evaluation.rollout import Rollout
from incentive_env.evaluation.states import States
from incentive_env.model.instance import Instance
from incentive_env.policy.answers import as_probabilities
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy
from incentive_env.simulation.worlds import bytes_per_world, true_means
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import require_memory


class ExactStates:
    """For Bernoulli rewards, and a prepared `policy` that is fit for the exact engine."""

    def __init__(self, policy: Policy, instance: Instance, constraints: Constraints) -> None:
        self._policy, self._constraints, self._states = policy, constraints, States(policy, instance)

    def begin_round(self) -> tuple[Cases, Proposal]:
        history, constraints = self._states.history, self._constraints
        cases = Cases(self._states.weights, constraints.view(history), constraints, Buffer(constraints.tie_tolerance))
        return cases, averaged_proposal(self._policy, history)

    def cost_of_advancing(self, probabilities: Floats) -> float:
        """About how many states x arms it would take to reach the next round."""
        return self._states.cost_of_advancing(probabilities)

    def end_round(self, probabilities: Floats, responses: Ints) -> None:
        self._states.advance(probabilities, responses)


class SimulatedWorlds:
    """A number of `worlds` in which a prepared `policy` plays. They are none of those that it is scored on."""

    def __init__(self, policy: Policy, instance: Instance, constraints: Constraints, seed: int, worlds: int) -> None:
        size = worlds * (2 + len(constraints.types)) * bytes_per_world(instance.num_arms)
        require_memory(size, f"fitting a shield on {worlds:,} worlds")
        self._policy, self._instance, self._constraints = policy, instance, constraints
        self._sampler, self._ratios = WorldSampler(instance), np.empty(worlds)
        self._groups: list[tuple[slice, Rollout]] = []
        for start in range(0, worlds, step := GROUP if policy.parallel else worlds):
            rows = slice(start, min(start + step, worlds))
            rollout = Rollout(policy, instance, seed, "shield", rows.start, rows.stop)
            true_means(rollout.worlds)[:], self._ratios[rows] = self._sampler.draw(rollout.rng, rows.stop - rows.start)
            self._groups.append((rows, rollout))

    def __len__(self) -> int:
        return int(self._groups[-1][0].stop)

    def shrink(self, worlds: int) -> None:
        """Drop whole groups, leaving at least `worlds` worlds."""
        self._groups = [(rows, rollout) for rows, rollout in self._groups if rows.start < worlds]

    def begin_round(self) -> tuple[Cases, Proposal]:
        histories = [rollout.begin_round() for _, rollout in self._groups]
        probabilities, scores = zip(*map(self._propose, histories), strict=True)
        proposal = Proposal(np.vstack(probabilities), None if scores[0] is None else np.vstack(scores))
        mean, values, ratio = zip(*map(self._constraints.view, histories), strict=True)
        view = View(np.vstack(mean), np.concatenate(values, axis=1), np.hstack(ratio))
        buffer = Buffer.for_sample(view.values, proposal.probabilities, self._instance.tie_tolerance)
        weights = self._sampler.weights(self._ratios[: len(self)], view.ratio)
        return Cases(weights, view, self._constraints, buffer), proposal

    def _propose(self, history: History) -> Proposal:
        """For one agent a round a draw will do, and is often far cheaper than the policy's probabilities."""
        if self._instance.batch > 1:
            return averaged_proposal(self._policy, history)
        arms, scores = drawn_proposal(self._policy, history)
        return Proposal(as_probabilities(arms, self._instance.num_arms), scores)

    def end_round(self, probabilities: Floats, responses: Ints) -> None:
        for rows, rollout in self._groups:
            rollout.end_round(
                rollout.recommendations(probabilities[rows]), responses, np.zeros(self._instance.num_arms)
            )
