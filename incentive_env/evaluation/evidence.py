"""What a pass through sampled worlds records: sums over the worlds, round by round."""

import numpy as np

from incentive_env.audit.tally import COUNT, SQUARES, SUM, tally_shape
from incentive_env.beliefs.interface import Beliefs
from incentive_env.evaluation.trial import Trial
from incentive_env.support.arrays import Floats


class Views:
    """The ways in which a trial's worlds are seen.

    A Bayesian type judges by worlds that are drawn from its own beliefs, and by its own values of the arms there. That
    keeps what each world adds to a gain bounded, as the audit's bets need, which weighting the real worlds would not.
    View 0 is of the real worlds and the policy's posterior means. The paper's agents share it.
    """

    def __init__(self, trial: Trial) -> None:
        #: What each group of worlds is drawn from. The first group is the real one.
        self.truths: list[Beliefs] = list(dict.fromkeys([trial.truth, *(a.beliefs for a in trial.bayesians.values())]))
        #: Each view's group, and the place in the population of a type that holds its values (None for view 0).
        self.listed: list[tuple[int, int | None]] = [(0, None)]
        #: Each Bayesian type's view, by its place in the population.
        self.of: dict[int, int] = {}
        for place, agent in trial.bayesians.items():
            group = self.truths.index(agent.beliefs)
            is_plain = group == 0 and not agent.has_own_beliefs and not agent.taste.any()
            self.of[place] = 0 if is_plain else len(self.listed)
            if not is_plain:
                self.listed.append((group, place))


class Evidence:
    """Sums over worlds for R rounds, V views, M types and K arms. Those of separate worlds can be added."""

    def __init__(self, trial: Trial, views: Views, rounds: int) -> None:
        arms, types = trial.instance.num_arms, len(trial.agents)
        shapes = {
            "worlds": (),
            "tallies": (len(views.listed), *tally_shape(arms)),
            "shortfalls": (len(views.listed), arms),
            "possible": (len(views.listed), arms),
            "window_squares": (types, arms, min(arms - 1, 2)),
            "refused": (types, arms),
            "regrets": (2,),
            "first_pulls": (arms,),
        }
        rows = np.zeros(rounds, [(name, float, shape) for name, shape in shapes.items()])
        #: Everything below, with one row for each round.
        self.flat: Floats = rows.view(float).reshape(rounds, -1)
        self.worlds: Floats = rows["worlds"]  # [R] in each group
        self.tallies: Floats = rows["tallies"]  # [R, V, 3, K, K + 1]
        self.shortfalls: Floats = rows["shortfalls"]  # [R, V, K] max_b v_b - v_a, in the worlds told a
        self.possible: Floats = rows["possible"]  # [R, V, K] the probability that the policy gave, drawn or not
        self.window_squares: Floats = rows["window_squares"]  # [R, M, K, rivals], in the round that closes a window
        self.refused: Floats = rows["refused"]  # [R, M, K] the worlds told an arm that an informed type refuses
        self.regrets: Floats = rows["regrets"]  # [R, 2] the regret so far, and its square
        self.first_pulls: Floats = rows["first_pulls"]  # [R, K]
        #: By real world, in parts.
        self.world_regret: list[Floats] = []
        self.world_compensation: list[Floats] = []

    def add(self, other: "Evidence") -> None:
        """The `other` may cover only the first rounds."""
        self.flat[: len(other.flat)] += other.flat
        self.world_regret += other.world_regret
        self.world_compensation += other.world_compensation

    def tallies_of(self, view: int) -> Floats:
        """[R, 3, K, K + 1]."""
        return np.ascontiguousarray(self.tallies[:, view])

    def told(self, view: int = 0) -> Floats:
        """[R, K]: the share of worlds told each arm."""
        return np.asarray(self.tallies[:, view, SUM, :, COUNT] / self.worlds[:, None])

    def gain(self) -> tuple[Floats, Floats]:
        """The gains in the real worlds, and their standard errors, each [R, K, K]."""
        worlds = self.worlds[:, None, None]
        gain = self.tallies[:, 0, SUM, :, :COUNT] / worlds
        return gain, np.sqrt(np.maximum(self.tallies[:, 0, SQUARES, :, :COUNT] / worlds - gain**2, 0) / (worlds - 1))
