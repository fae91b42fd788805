"""Looking harder at early margins that the audit's sample leaves in doubt.

An equilibrium jumps: one refused round can starve all later ones. So a violation too small for the audit to prove can
still be a large error in regret. Such rounds go to the exact engine if they can, and are otherwise played again in far
more worlds. Those worlds join the same bets, and a bet stays fair whenever it is stopped (Ville's inequality), so the
chance of a false accusation does not grow.
"""

import numpy as np

from incentive_env.audit.estimation import UNDECIDED, WELL_EVIDENCED
from incentive_env.audit.tally import COUNT, SUM
from incentive_env.evaluation.equilibrium import EARLY_ROUNDS, EstimatingAgents, differs, early_worlds, given
from incentive_env.evaluation.exact_start import ExactStart
from incentive_env.evaluation.margin_bands import shifted_least_margins
from incentive_env.evaluation.outcome import Outcome
from incentive_env.evaluation.sample import Sample
from incentive_env.evaluation.sampler import Sampler
from incentive_env.results.report import Violation
from incentive_env.support.arrays import Flags, Ints

# In standard errors above zero. A margin below the first gets more worlds. One that ends below the second stays open.
_CONVINCING, _OPEN = 3.0, 0.0
# A later margin gets more worlds only if it is this far below zero: some of very many are bound to look bad.
_SUSPICIOUS = -3.0


class Inquiry:
    """The search for the first violation, from the audit's `sample`, whose outcome is `obeyed`.

    Further worlds are added to the sample's early rounds.
    """

    def __init__(self, sampler: Sampler, start: ExactStart, sample: Sample, obeyed: Outcome) -> None:
        self._sampler, self._start, self._sample, self._obeyed = sampler, start, sample, obeyed
        self._refusals: dict[bytes, Outcome] = {}
        # An arm that is hardly ever recommended cannot move the score, whatever agents make of it.
        stake = sampler.trial.instance.batch * 4 * sampler.trial.instance.beliefs.prior_stds.max()
        self._matters = stake * obeyed.told.sum(axis=0) > obeyed.half_width[-1] / 2
        self.violation = self._first_violation()
        if self.violation is not None:
            start.extend()
            self.violation = self._first_violation()
        if sampler.thorough:
            self._look_closer()

    def _first_violation(self) -> Violation | None:
        return self._start.violation or self._sampler.first_violation(self._sample, self._start.rounds)

    def _look_closer(self) -> None:
        sampler, horizon = self._sampler, self._sampler.trial.instance.horizon
        doubts = self._doubts(_CONVINCING)
        if not doubts.any():
            return
        # If one more pass is cheaper than the extra worlds, first see whether the doubts matter at all.
        is_cheap = early_worlds(sampler, horizon) > sampler.worlds
        if self.violation is None and is_cheap and not differs(self._refusing(doubts), self._obeyed):
            self._matters[:] = False
            return
        self._start.extend(_rounds_of(doubts)[-1])
        self.violation = self._first_violation()

        # The worlds triple at each step, and the earliest doubts come first.
        spent, played = 0.0, sampler.worlds
        while (doubtful := _rounds_of(self._doubts(_CONVINCING))).size:
            rounds = int(doubtful[doubtful < doubtful[0] + EARLY_ROUNDS][-1])
            affordable = early_worlds(sampler, rounds)
            more = int(min(2 * played, (1 - spent) * affordable))
            if more < sampler.worlds:
                return
            self._sample.add(sampler.play_obeyed(rounds, more, f"score+again{played}"))
            spent, played = spent + more / affordable, played + more
            self.violation = self._first_violation() or self.violation

    def _doubts(self, errors: float) -> Flags:
        """[M, T, K]: the recommendations before the violation that matter, and whose margin is below `errors`."""
        if self._start.violation is not None:
            return np.zeros((1, 1, 1), bool)
        heard = given(self._sampler, self._sample)
        is_early = heard.cumsum(axis=1) <= EARLY_ROUNDS
        return self._matters & np.where(is_early, self._below(errors), self._below(_SUSPICIOUS))

    def _below(self, errors: float) -> Flags:
        """[M, T, K]: where a margin is less than `errors` standard errors above what the type needs.

        Rounds that are decided exactly, and those from the violation on, do not count.
        """
        sampler, sample = self._sampler, self._sample
        below = np.zeros((len(sampler.trial.agents), *sample.first_pulls.shape), bool)
        for place, outlook in sampler.outlooks.items():
            view = sampler.views.of[place]
            tallies = sample.tallies_of(view)
            below[place] = shifted_least_margins(tallies, -errors) + outlook.tolerance < -outlook.tie_tolerance
            # A standard error from a few worlds cannot convince, in either direction.
            few = tallies[:, SUM, :, COUNT] < WELL_EVIDENCED
            below[place] = np.where(few & (errors != 0), errors > 0, below[place]) & (sample.shortfalls[:, view] > 0)
        below[:, : self._start.rounds] = False
        if self.violation is not None:
            below[:, self.violation.round - 1 :] = False
        return below

    def known_responses(self) -> Ints:
        """[M, T, K]: the exact engine's, then obedience up to the first doubt, and `UNDECIDED` from there on."""
        known = self._start.responses()
        if self._start.violation is None:
            doubtful = _rounds_of(self._below(_CONVINCING))
            first = doubtful[0] if doubtful.size else self.violation.round if self.violation else known.shape[1] + 1
            rows = slice(self._start.rounds, first - 1)
            np.copyto(known[:, rows], self._sampler.obeying[:, None], where=given(self._sampler, self._sample)[:, rows])
        return known

    def other_outcomes(self) -> list[Outcome]:
        """With no violation: the outcome if the margins that stay open are refused, if that changes the score."""
        still_open = self._doubts(_OPEN)
        if not (self._sampler.thorough and still_open.any()):
            return []
        outcome = self._refusing(still_open)
        return [outcome] if differs(outcome, self._obeyed) else []

    def _refusing(self, refused: Flags) -> Outcome:
        """The outcome if, on the `refused` [M, T, K] recommendations, agents pull the strongest rival."""
        sampler, key = self._sampler, refused.tobytes()
        if key not in self._refusals:
            known = np.full(refused.shape, UNDECIDED)
            first = _rounds_of(refused)[0]
            known[:, : first - 1] = self._obeyed.responses[:, : first - 1]
            for place, played, told in np.argwhere(refused):
                gains = self._sample.tallies[played, sampler.views.of[place], SUM, told, :COUNT].copy()
                gains[told] = np.inf
                known[place, played, told] = gains.argmin()
            # Unshuffled, the worlds that meet no refusal play out as before, which makes the comparison sharp.
            agents = EstimatingAgents(sampler, known)
            sample, responses, _ = sampler.play_together(agents, known.shape[1], sampler.worlds, shuffled=False)
            self._refusals[key] = sampler.outcome(sample, responses)
        return self._refusals[key]


def _rounds_of(flags: Flags) -> Ints:
    """The rounds, counted from 1, in which any of `flags` [M, T, K] is set."""
    return np.flatnonzero(flags.any(axis=(0, 2))) + 1
