"""What a fit produces: for each round, how the shield departs from its inner policy."""

from typing import NamedTuple

from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Flags, Floats, Ints


class Multipliers(NamedTuple):
    """The Lagrange multipliers of the P obedience constraints that bind in a round. See `softmax` for their use."""

    constraints: Ints  # [P, 3]: a Bayesian type, the arm that it is told, and the rival arm
    values: Floats  # [P], all positive
    score_unit: float  # the inner policy's scores are measured in this


class Correction(NamedTuple):
    """The inner policy's choice is shifted by the `multipliers`, if there are any, and then thinned."""

    closed: Flags  # [K] arms whose exploration nothing can pay for, which are recommended only where they lead
    keep: Floats  # [K] the share of each arm's trailing recommendations that thinning keeps
    multipliers: Multipliers | None


class Exclusion(NamedTuple):
    """Where the inner policy proposes a closed arm that does not lead, its next choice is taken. Nothing else changes.

    It is a cheap stand-in for a `Correction` that needs neither multipliers nor thinning.
    """

    closed: Flags  # [K]


class OneArm(NamedTuple):
    """Every world is told the same arm. That reveals nothing, so agents who accept it on their priors obey."""

    arm: int


class Unpersuaded(NamedTuple):
    """No recommendation was found that every type would obey, so the round is greedy and refusals are expected."""

    responses: Ints  # [J, K] the arm that each Bayesian type will pull on being told each arm


#: None leaves the round to the inner policy.
RoundPlan = Correction | Exclusion | OneArm | Unpersuaded | None


class Plan(NamedTuple):
    """A fitted shield without its inner policy."""

    instance: Instance
    margin: float
    rounds: list[RoundPlan]
    exact_rounds: int  # these first rounds were fitted on the exact distribution
    worlds: int  # and the rest on at most this many simulated worlds
    notes: tuple[str, ...]
    falls_back: bool = True  # whether a world turns greedy after a refusal that was not planned for
