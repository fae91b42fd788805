"""Looking harder at early margins that the audit's sample leaves in doubt.

An equilibrium jumps: one refused round can starve all later ones. So a violation too small for the audit to prove can
still be a large error in regret. Such rounds go to the exact engine if they can, and are otherwise played again in far
more worlds. Those worlds join the same bets, and a bet stays fair whenever it is stopped (Ville's inequality), so the
chance of a false accusation does not grow.
"""

from collections.abc import Callable

import numpy as np

from incentive_env.audit.estimation import UNDECIDED, WELL_EVIDENCED
from incentive_env.audit.tally import COUNT, SUM
from incentive_env.evaluation.equilibrium import EARLY_ROUNDS, EstimatingAgents, differs, early_worlds, given
from incentive_env.evaluation.evidence import Evidence
from incentive_env.evaluation.exact_start import ExactStart
from incentive_env.evaluation.margin_bands import shifted_least_margins
from incentive_env.evaluation.outcome import Outcome
from incentive_env.evaluation.simulator import Simulator
from incentive_env.support.arrays import Flags, Ints

# In standard errors above zero. An early margin below the first gets more worlds, and stays open if it ends below the
# second. A later margin has to be below the third for either, since some of very many are bound to look bad.
_CONVINCING, _OPEN, _SUSPICIOUS = 3.0, 2.0, -3.0


class Inquiry:
    """The search for the first `violation`, from the audit's `evidence`, whose outcome is `obeyed`.

    Further worlds are added to the evidence's early rounds. Sets of recommendations are flags of shape [M, T, K].
    """

    def __init__(self, simulator: Simulator, start: ExactStart, evidence: Evidence, obeyed: Outcome) -> None:
        self._simulator, self._start, self._evidence, self._obeyed = simulator, start, evidence, obeyed
        self._worlds_played, self._outcomes = simulator.worlds, dict[bytes, Outcome]()
        # An arm that is hardly ever recommended cannot move the score, whatever agents make of it.
        stake = simulator.trial.instance.batch * 4 * simulator.trial.instance.beliefs.prior_stds.max()
        self._arms_that_matter = stake * obeyed.told.sum(axis=0) > obeyed.half_width[-1] / 2
        self.violation = start.violation or simulator.first_violation(evidence, start.rounds)
        #: With no violation: the outcome if the margins that stay open are refused, if that changes the score.
        self.other_outcome: Outcome | None = None
        if self.violation is not None:
            self._extend_exact_start(None)
        if simulator.thorough and start.violation is None:
            self._look_closer()

    def _look_closer(self) -> None:
        simulator, doubts = self._simulator, self._doubts()
        if not doubts.any():
            return
        # If one more pass is cheaper than the further worlds, first see whether the doubts matter at all.
        is_cheap = early_worlds(simulator, simulator.trial.instance.horizon) > simulator.worlds
        if self.violation is None and is_cheap and self._outcome_of_refusing(doubts) is None:
            return
        self._extend_exact_start(int(_rounds_of(doubts)[-1]))
        if self._start.violation is not None:
            return
        self._add_worlds(self._doubts, effort=1)
        if self.violation is None and self._outcome_of_refusing(self._still_open()) is not None:
            # The interval is about to be widened, which is worth a last and larger effort.
            self._add_worlds(self._still_open, effort=2)
            self.other_outcome = None if self.violation else self._outcome_of_refusing(self._still_open())

    def _extend_exact_start(self, rounds: int | None) -> None:
        start = self._start
        start.extend(rounds)
        if start.violation is not None or self.violation is not None:
            self.violation = start.violation or self._simulator.first_violation(self._evidence, start.rounds)

    def _add_worlds(self, unsettled: Callable[[], Flags], effort: float) -> None:
        """Double the worlds until nothing is `unsettled` or the `effort` is spent. The earliest rounds come first."""
        simulator = self._simulator
        while (rounds := _rounds_of(unsettled())).size:
            last = int(rounds[rounds < rounds[0] + EARLY_ROUNDS][-1])
            affordable = early_worlds(simulator, last)
            more = int(min(self._evidence.worlds[rounds[0] - 1], effort * affordable))
            if more < simulator.worlds:
                return
            self._evidence.add(simulator.play_obeyed(last, more, f"score+after {self._worlds_played}"))
            effort, self._worlds_played = effort - more / affordable, self._worlds_played + more
            self.violation = simulator.first_violation(self._evidence, self._start.rounds) or self.violation

    def _doubts(self) -> Flags:
        return self._flagged(self._is_early(), _CONVINCING)

    def _still_open(self) -> Flags:
        """A policy that the exact engine has cleared for as long as it could gets the benefit of later doubts.

        The best policies leave no margin to spare, and no sample could tell them from ones that fall just short.
        """
        is_early = self._is_early()
        if self._start.rounds:
            is_early[:, EARLY_ROUNDS:] = False
        return self._flagged(is_early, _OPEN)

    def _is_early(self) -> Flags:
        """An arm's first recommendations, and all rounds for which ten times the worlds can be afforded."""
        is_early: Flags = given(self._simulator, self._evidence).cumsum(axis=1) <= EARLY_ROUNDS
        is_early[:, : int(early_worlds(self._simulator, 1) / (10 * self._simulator.worlds))] = True
        return is_early

    def _flagged(self, is_early: Flags, errors: float) -> Flags:
        return np.asarray(self._arms_that_matter & np.where(is_early, self._below(errors), self._below(_SUSPICIOUS)))

    def _below(self, errors: float) -> Flags:
        """Where a margin is less than `errors` standard errors above what the type needs.

        Rounds that are decided exactly, and those from the violation on, do not count. Nor does a recommendation
        that was the best arm in every world that got it.
        """
        simulator, evidence = self._simulator, self._evidence
        below = np.zeros((len(simulator.trial.agents), *evidence.first_pulls.shape), bool)
        for place, outlook in simulator.outlooks.items():
            view = simulator.views.of[place]
            tallies = evidence.tallies_of(view)
            is_short = shifted_least_margins(tallies, -errors) + outlook.tolerance < -outlook.tie_tolerance
            # A standard error from a few worlds cannot convince, in either direction.
            is_few = tallies[:, SUM, :, COUNT] < WELL_EVIDENCED
            below[place] = np.where(is_few, errors > 0, is_short) & (evidence.shortfalls[:, view] > 0)
        below[:, : self._start.rounds] = False
        if self.violation is not None:
            below[:, self.violation.round - 1 :] = False
        return below

    def known_responses(self) -> Ints:
        """After a violation: the exact engine's, then obedience up to the first doubt, and `UNDECIDED` from there."""
        known = self._start.responses()
        if self.violation is not None and self._start.violation is None:
            first_doubt = min([*_rounds_of(self._below(_CONVINCING)), self.violation.round])
            rows, heard = slice(self._start.rounds, first_doubt - 1), given(self._simulator, self._evidence)
            np.copyto(known[:, rows], self._simulator.obeying[:, None], where=heard[:, rows])
        return known

    def _outcome_of_refusing(self, refused: Flags) -> Outcome | None:
        """If agents pull the strongest rival on the `refused` recommendations. None if that leaves the score alone."""
        if not refused.any():
            return None
        simulator, horizon, key = self._simulator, self._simulator.trial.instance.horizon, refused.tobytes()
        if key not in self._outcomes:
            known, first = np.full(refused.shape, UNDECIDED), _rounds_of(refused)[0]
            known[:, : first - 1] = self._obeyed.responses[:, : first - 1]
            for place, played, told in zip(*refused.nonzero(), strict=True):
                gains = self._evidence.tallies[played, simulator.views.of[place], SUM, told, :COUNT].copy()
                gains[told] = np.inf
                known[place, played, told] = gains.argmin()
            # Unshuffled, the worlds that meet no refusal play out as before, which makes the comparison sharp.
            agents = EstimatingAgents(simulator, known)
            evidence, responses, _ = simulator.play_together(agents, horizon, simulator.worlds, shuffled=False)
            self._outcomes[key] = simulator.outcome(evidence, responses)
        return self._outcomes[key] if differs(self._outcomes[key], self._obeyed) else None


def _rounds_of(flags: Flags) -> Ints:
    """The rounds, counted from 1, in which any of `flags` [M, T, K] is set."""
    return np.flatnonzero(flags.any(axis=(0, 2))) + 1
