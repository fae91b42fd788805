"""A policy that samples every arm as soon as it is allowed to."""

import numpy as np

from incentive_agents.index import Index
from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.policy.interface import ScorePolicy, prepared
from incentive_env.support.arrays import Floats

# In standard deviations of the widest prior: enough to outbid any index.
_BONUS = 10.0


class Explorer(ScorePolicy):
    """The index, with explorable arms that have no sample put first."""

    exact = parallel = True

    def prepare(self, instance: Instance) -> None:
        self._index = Index()
        prepared(self._index, instance)
        widest = np.ptp(instance.prior_means) + instance.beliefs.prior_stds.max()
        self._bonus = _BONUS * widest * instance.explorable

    def scores(self, history: History) -> Floats:
        return np.asarray(self._index.scores(history) + self._bonus * (history.pulls == 0))
