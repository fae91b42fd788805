"""`Shield`: any policy, made BIC."""

import copy
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from incentive_agents.serving import Server
from incentive_agents.shield import storage
from incentive_agents.shield.budget import check_size
from incentive_agents.shield.constraints import Constraints, default_margin
from incentive_agents.shield.fitting import fit_shield
from incentive_agents.shield.naming import name_of, policy_named
from incentive_agents.shield.plan import Plan
from incentive_agents.shield.play import planned_arms, planned_probabilities
from incentive_agents.shield.proposal import averaged_proposal, drawn_proposal
from incentive_agents.shield.refusals import Memory, unplanned_refusals, watches_for_refusals
from incentive_agents.shield.validation import find_problem
from incentive_env.adapters.registry import make_policy
from incentive_env.adapters.storable import Storable, StorableModel
from incentive_env.model.instance import Instance
from incentive_env.model.scenarios import Scenario, load_scenario
from incentive_env.policy.answers import best_arms, best_shares
from incentive_env.policy.history import History
from incentive_env.policy.interface import Policy, prepared
from incentive_env.policy.wrapper import Wrapper
from incentive_env.support.arrays import Floats, Ints
from incentive_env.support.errors import InputError, finite_number, whole_number


class Shield(Wrapper, Storable):
    """Follows another policy, except where agents would refuse.

    It is fitted to an instance by `fit`, or by the harness, and then checked by the harness's own engines.

    Args:
        policy: The inner policy: anything that `make_policy` takes. Give an installed one as text, such as
            `"ucb"`, and a saved shield can name it.
        seed: Decides the simulated worlds of the fit.
        worlds: Fixes their number. More worlds let the shield explore sooner.
        margin: By how much an arm must beat each arm that starts ahead of it, in the eyes of agents who are told it.
            A margin of d absorbs an error of about d in their beliefs about a mean. The default is a twentieth of the
            widest prior's standard deviation.
    """

    seed: int

    def __init__(self, policy: object, seed: int = 0, worlds: int | None = None, margin: float | None = None) -> None:
        self.policy, self.seed = make_policy(policy), whole_number("seed", seed, 0)
        self.worlds = None if worlds is None else whole_number("worlds", worlds, 2)
        self.margin = None if margin is None else finite_number("margin", margin, 0)
        self.share_promises(self.policy)
        self._name = name_of(policy, self.policy)
        self._plan: Plan | None = None
        self._problem: str | None = None
        # Whether it refuses other instances, whether its plan came from a file, and whether that needs no check.
        self._bound = self._loaded = self._trusted = False

    @property
    def inner(self) -> Policy:
        return self.policy

    @property
    def suffix(self) -> str:
        return self.policy.suffix if isinstance(self.policy, StorableModel) else ".json"

    @property
    def plan(self) -> Plan:
        """What the fit produced."""
        if self._plan is None:
            raise InputError("this shield is not fitted yet: call `fit(instance)` first")
        return self._plan

    @property
    def problem(self) -> str | None:
        """Why the fit failed its check, if it did."""
        return self._problem

    def fit(self, instance: Scenario) -> Self:
        """Fit it, unless that is done. From then on it refuses other instances.

        Args:
            instance: An `Instance`, or a scenario's name or file.
        """
        prepared(self, load_scenario(instance))
        self._bound = True
        return self

    def refitted(self, instance: Scenario) -> "Shield":
        """A new shield with the same settings, fitted and checked. This one and its inner policy are not touched.

        Args:
            instance: An `Instance`, or a scenario's name or file.
        """
        shield = Shield(self._name or copy.deepcopy(self.policy), **self._settings()).fit(instance)
        shield._require_valid()
        return shield

    def check(self, instance: Instance) -> None:
        if self._bound and instance != self.plan.instance:
            raise InputError(
                f"this shield was fitted to {self.plan.instance!r}, and is not BIC on {instance!r}: "
                "use that instance, or get a new shield from `refitted`"
            )
        if not self._loaded:
            check_size(instance)
        super().check(instance)

    def prepare(self, instance: Instance) -> None:
        super().prepare(instance)
        if not self._loaded:
            margin = default_margin(instance) if self.margin is None else self.margin
            self._adopt(fit_shield(self.policy, instance, margin, self.seed, self.worlds))
        if not self._trusted:
            self._problem = "its check was interrupted"
            self._problem = find_problem(self, self.plan, self.seed)
        if self._problem is not None:
            warnings.warn(self._failure(), stacklevel=4)

    def _adopt(self, plan: Plan) -> None:
        self._plan, self._constraints = plan, Constraints(plan.instance, plan.margin)
        self._watches = watches_for_refusals(plan)

    def __call__(self, history: History) -> ArrayLike:
        if history.instance.batch > 1:
            return self.probabilities(history)
        memory, plan = self._memory(history), self.plan.rounds[history.round - 1]
        proposal = drawn_proposal(self.policy, history.with_memory(memory.inner))
        arms = planned_arms(plan, *proposal, history, self._constraints)
        if memory.refused.any():
            return np.where(memory.refused, best_arms(history.mean, history.rng), arms)
        return arms

    def probabilities(self, history: History) -> Floats:
        """[N, K]. If the inner policy cannot average over its own draws, they are conditional on one call of it."""
        memory, plan = self._memory(history), self.plan.rounds[history.round - 1]
        proposal = averaged_proposal(self.policy, history.with_memory(memory.inner))
        chances = planned_probabilities(plan, proposal, self._constraints.view(history), self._constraints)
        if memory.refused.any():
            return np.where(memory.refused[:, None], best_shares(history.mean), chances)
        return chances

    def start(self, worlds: int) -> Any:
        # The inner policy is the caller's object too, and may have played another instance since.
        inner = prepared(self.policy, self.plan.instance).start(worlds)
        return Memory(np.zeros(worlds, bool), inner).packed(self.exact) if self._watches else inner

    def toss(self, history: History) -> ArrayLike | None:
        inner = self._memory(history).inner
        return None if inner is None else self.policy.toss(history.with_memory(inner))

    def remember(self, history: History, outcome: Ints | None) -> Any:
        refused, inner = self._memory(history)
        if inner is not None:
            inner = self.policy.remember(history.with_memory(inner), outcome)
        if not self._watches:
            return inner
        return Memory(refused | unplanned_refusals(self.plan, history), inner).packed(self.exact)

    def _memory(self, history: History) -> Memory:
        if self._watches and history.memory is not None:
            return Memory.unpacked(history.memory)
        return Memory(np.zeros(1, bool), history.memory)

    @property
    def label(self) -> str:
        margin = "" if self.margin is None else f", margin={self.margin:g}"
        return f"Shield({self._name or self.policy.label}{margin})"

    def notes(self) -> list[str]:
        failure = [] if self._problem is None else [self._failure()]
        return [*failure, *(self._plan.notes if self._plan else ()), *super().notes()]

    def _failure(self) -> str:
        return f"The shield could not validate itself, and must not be served: {self._problem}."

    def _require_valid(self) -> None:
        prepared(self, self.plan.instance)
        if self._problem is not None:
            raise InputError(self._failure())

    def _settings(self) -> dict[str, Any]:
        return {"seed": self.seed, "worlds": self.worlds, "margin": self.margin}

    def serve(self, rng: np.random.Generator | int | None = None) -> Server:
        """A server that recommends to the visitors of one real platform.

        Args:
            rng: A generator or a seed for its draws.
        """
        self._require_valid()
        self._bound = True
        return Server(self, rng)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data, from which `from_dict` rebuilds it. It holds at most the name of the inner policy."""
        self._require_valid()
        return storage.to_document(storage.Saved(self.plan, self._name, self._settings()))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], policy: object = None, check: bool | None = None) -> "Shield":
        """The shield that `to_dict` described, with no new fit.

        Args:
            data: What `to_dict` returned.
            policy: The inner policy, if the data has no name for it.
            check: Whether to check the shield again before it is used. A fit holds only for its own inner policy, so
                the default is to do so if `policy` is given. Data from another release is always checked.
        """
        with storage.FORMAT.explaining("this data"):
            return cls._from_saved(storage.from_document(storage.FORMAT.unwrap(data)), policy, check)

    @classmethod
    def _from_saved(cls, saved: storage.Saved, policy: object, check: bool | None = None) -> "Shield":
        shield = cls(policy_named(saved.policy) if policy is None else policy, **saved.settings)
        if policy is None:
            shield._name = saved.policy
        shield._adopt(saved.plan)
        shield._bound = shield._loaded = True
        shield._trusted = saved.trusted and not (policy is not None if check is None else check)
        return shield

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. An inner policy that saves itself, having been trained, goes into a file beside it.

        Args:
            path: The file, which `load_shield` opens. Around a trained network it may end in .zip instead, for one
                file that holds both and that `load_model` opens.
        """
        document, path = self.to_dict(), Path(path)
        if isinstance(self.policy, StorableModel) and path.suffix.lower() == self.suffix:
            self.policy.save(path, shield=document)
            return
        if isinstance(self.policy, Storable):
            self.policy.save(path.with_suffix(f".policy{self.policy.suffix}"))
        storage.FORMAT.write(document, path)


def load_shield(path: str | os.PathLike[str], policy: object = None) -> Shield:
    """A saved shield.

    Args:
        path: The file that `Shield.save` wrote.
        policy: The inner policy, if it has no registered name: a file never runs code of its own.
    """
    with storage.FORMAT.read(path) as document:
        return Shield._from_saved(storage.from_document(document), policy)


def load_server(path: str | os.PathLike[str], policy: object = None) -> Server:
    """A saved server, with its shield and its open tickets.

    Args:
        path: The file that `Server.save` wrote.
        policy: The shield's inner policy, if it has no registered name.
    """

    def restored(data: Mapping[str, Any]) -> Shield:
        shield = Shield.from_dict(data, policy)
        shield._require_valid()
        return shield

    return Server.from_file(path, restored)
