"""What both engines make of one pass through the rounds."""

from dataclasses import dataclass

import numpy as np

from incentive_env.results.report import Rounds
from incentive_env.support.arrays import Floats, Ints


@dataclass
class Outcome:
    """Per-round arrays, as in `Rounds`. `regret` is cumulative, and `half_width` is that of its 95% band."""

    regret: Floats
    half_width: Floats
    explored: Floats
    told: Floats
    gain: Floats
    response: Ints
    least_margin: Floats
    all_explored_by: int | None


def rounds_of(scored: Outcome, obeyed: Outcome, others: tuple[Outcome, ...] = ()) -> Rounds:
    """The band covers `scored` and the `others`, in which close calls went differently."""
    followed = scored.response == np.arange(scored.told.shape[1])
    return Rounds(
        regret=scored.regret,
        regret_low=np.min([np.maximum(run.regret - run.half_width, 0) for run in (scored, *others)], axis=0),
        regret_high=np.max([run.regret + run.half_width for run in (scored, *others)], axis=0),
        regret_if_obeyed=obeyed.regret,
        obedience=np.maximum(1 - (scored.told * ~followed).sum(axis=1), 0),
        explored=scored.explored,
        told=scored.told,
        least_margin=scored.least_margin,
        recommended=obeyed.told,
        gain=obeyed.gain,
    )
