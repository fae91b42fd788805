"""The distribution of histories that one round is fitted on."""

import numpy as np

from incentive_agents.shield.buffer import Buffer
from incentive_agents.shield.constraints import Constraints, View
from incentive_env.population.thinning import Moments, split_gains
from incentive_env.support.arrays import Flags, Floats, Ints


class Cases:
    """N histories with their probabilities `weights` [N]: the exact states of a round, or simulated worlds."""

    def __init__(self, weights: Floats, view: View, constraints: Constraints, buffer: Buffer) -> None:
        self.weights, self.view, self.constraints, self.buffer = weights, view, constraints, buffer
        #: [J, N]: the weights of X and of X^2 under each type's beliefs.
        self.type_weights = weights * view.ratio
        self.square_weights = buffer.square_weights(self.type_weights)
        #: [N, K]
        self.leading = constraints.leading(view)

    def moments(
        self, probabilities: Floats, leading: Flags, allowance: Floats | None = None
    ) -> tuple[Moments, Moments]:
        """Of the recommendations that lead, and of those that trail. The `allowance` defaults to the constraints'."""
        allowance = self.constraints.allowance if allowance is None else allowance
        return split_gains(self.type_weights, probabilities, self.view.values, allowance, leading, self.square_weights)

    def split(self, rows: Ints, chances: Floats) -> "Cases":
        """The histories numbered `rows` [R], each with `chances` [R] of its weight."""
        parts = Cases(self.weights[rows] * chances, self.view.take(rows), self.constraints, self.buffer)
        parts.square_weights = np.ascontiguousarray(self.square_weights[:, rows] * chances)
        return parts

    def terms(self, constraints: Ints, rows: Ints) -> Floats:
        """[R, P]: each of the `constraints`' X in these `rows`, if its arm is recommended there."""
        (type, told, rival), view = constraints.T, self.view.take(rows)
        difference = view.values[type, :, told] - view.values[type, :, rival]
        return np.asarray(view.ratio[type] * (difference + self.constraints.allowance[type, told, rival, None])).T
