"""`Shield`: any policy, made BIC."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from incentive_agents.shield import storage
from incentive_agents.shield.fitting import Fit, fit_shield
from incentive_agents.shield.naming import policy_named, text_form
from incentive_agents.shield.play import shielded_arms, shielded_probabilities
from incentive_agents.shield.rule import Rule
from incentive_agents.shield.serving import Server, recommend_from_counts
from incentive_agents.shield.validation import find_problem
from incentive_env.adapters.registry import make_policy
from incentive_env.evaluation.exact import state_probabilities
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, prepared
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError, whole_number


class Shield(Policy):
    """Follows `policy`, which is anything that `make_policy` takes, except where agents would refuse.

    It is fitted to an instance by `fit`, or by the harness, and then checked on fresh worlds. `seed` decides the
    simulated worlds, and `worlds` fixes their number; more of them buy thinner safety margins.
    """

    suffix = ".json"

    def __init__(self, policy: object, seed: int = 0, worlds: int | None = None) -> None:
        self.policy, self.seed = make_policy(policy), whole_number("seed", seed, 0)
        self.worlds = None if worlds is None else whole_number("worlds", worlds, 2)
        self.exact, self.parallel = self.policy.exact, self.policy.parallel
        self._text = text_form(policy, self.policy)
        self._fit: Fit | None = None
        self._loaded = self._trusted = False
        #: Why the fit failed its check, if it did.
        self.problem: str | None = None

    def fit(self, instance: Scenario) -> "Shield":
        """Fit it to an `Instance`, a scenario's name or its file, unless it already is."""
        prepared(self, load_scenario(instance))
        return self

    def prepare(self, instance: Instance) -> None:
        if self._loaded and instance != self.fitted.instance:
            raise InputError(
                f"this shield was fitted to {self.fitted.instance!r}, and is not BIC on {instance!r}: "
                "use that instance, or fit a new shield"
            )
        prepared(self.policy, instance)
        if not self._loaded:
            self._fit = None
            self._fit = fit_shield(self.policy, instance, self.seed, self.worlds)
        if not self._trusted:
            self.problem = "its check was interrupted"
            self.problem = find_problem(self, self.fitted, self.seed)
        if self.problem is not None:
            warnings.warn(self._failure(), stacklevel=4)

    @property
    def fitted(self) -> Fit:
        if self._fit is None:
            raise InputError("this shield is not fitted yet: call `fit(instance)` first")
        return self._fit

    def __call__(self, history: History) -> Ints:
        return shielded_arms(self.policy, self._rule(history), history)

    def probabilities(self, history: History) -> Floats:
        own = state_probabilities(self.policy, history)
        return shielded_probabilities(self.policy, self._rule(history), history, own)

    def _rule(self, history: History) -> Rule | None:
        return self.fitted.rules[history.round - 1]

    def start(self, worlds: int) -> Any:
        # The inner policy is the caller's object too, and may have played another instance since.
        return prepared(self.policy, self.fitted.instance).start(worlds)

    def toss(self, history: History) -> ArrayLike | None:
        return self.policy.toss(history)

    def remember(self, history: History, outcome: Ints | None) -> Any:
        return self.policy.remember(history, outcome)

    def most_states(self, instance: Instance, round: int) -> int:
        return self.policy.most_states(instance, round)

    @property
    def label(self) -> str:
        return f"Shield({self._text or self.policy.label})"

    def notes(self) -> list[str]:
        failure = [] if self.problem is None else [self._failure()]
        return [*failure, *(self._fit.notes if self._fit else ()), *self.policy.notes()]

    def _failure(self) -> str:
        return f"The shield could not validate itself, and must not be served: {self.problem}."

    def _validated(self) -> Fit:
        self.fit(self.fitted.instance)
        if self.problem is not None:
            raise InputError(self._failure())
        return self.fitted

    def recommend(self, pulls: ArrayLike, totals: ArrayLike, rng: np.random.Generator | int | None = None) -> int:
        """The arm for the next agent of one world, given each arm's pulls and total reward so far, each [K]."""
        return recommend_from_counts(self, self._validated().instance, pulls, totals, np.random.default_rng(rng))

    def serve(self, rng: np.random.Generator | int | None = None) -> Server:
        """One new world, which keeps its own history and the policy's memory."""
        return Server(self, self._validated().instance, np.random.default_rng(rng))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, from which `from_dict` rebuilds it. It holds at most the name of the inner policy."""
        return storage.to_data(storage.Saved(self._validated(), self._text, self.seed))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], policy: object = None, check: bool | None = None) -> "Shield":
        """With no refit. Prices hold only for the policy that they were fitted around, so by default they are checked
        again before use if `policy` is handed back, or if another release wrote the data.
        """
        saved = storage.from_data(data)
        shield = cls(policy_named(saved.policy) if policy is None else policy, saved.seed)
        if check is None:
            check = policy is not None or saved.release != storage.RELEASE
        if policy is None:
            shield._text = saved.policy
        shield._fit, shield._loaded, shield._trusted = saved.fit, True, not check
        return shield

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. An inner policy that saves itself, having been trained, goes into a file beside it."""
        data, path = self.to_dict(), Path(path)
        if hasattr(self.policy, "save"):
            self.policy.save(path.with_suffix(f".policy{getattr(self.policy, 'suffix', '')}"))
        storage.write(data, path)


def load_shield(path: str | os.PathLike[str], policy: object = None) -> Shield:
    """A saved shield. Hand its `policy` back if that has no registered name: a file never runs code of its own."""
    try:
        return Shield.from_dict(storage.read(Path(path)), policy)
    except InputError as error:
        raise InputError(f"cannot load {os.fspath(path)}: {error}") from None
