"""The baselines' learning rate. Saved models name this class, so it must stay where it is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Decay:
    """Falls from `start` to zero, as the 1.5th power of the share of the run that is left.

    Margins and prices lag behind the policy, so it swings about its balance with them. A quiet end lets it settle.
    """

    start: float

    def __call__(self, left: float) -> float:
        return float(self.start * max(left, 0) ** 1.5)
