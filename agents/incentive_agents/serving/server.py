"""`Server`: recommendations for one platform, which stay BIC however late the ratings come."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from incentive_agents.serving.catalogue import Catalogue
from incentive_agents.serving.ledger import Ledger, Offer, Rating, Ticket
from incentive_agents.serving.live_plan import FittedShield, LivePlan
from incentive_agents.serving.replay import replay
from incentive_env.model.instance import Instance
from incentive_env.support.errors import InputError, one_of, whole_number
from incentive_env.support.stored import FileFormat
from incentive_env.support.streams import generator

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = FileFormat("server")


class Server:
    """Gives each visitor a ticket with a recommendation, and learns from the tickets that are rated.

    Get one from `Shield.serve`, or from `load_server`. Any number of threads may share it.

    Its clock runs on ratings, not on visitors. It stays in one round of the shield's plan until `batch` of that
    round's tickets have been rated, and only those ratings move the plan on. Later ones are kept for `replan`, and for
    the time past the horizon, when the server is greedy on all that it knows. Every visitor therefore meets some round
    of the plan, chosen independently of the history, and every round is BIC. This assumes that whether and when a
    visitor rates does not depend on the item or the reward.

    Args:
        shield: A fitted shield that has passed its check.
        rng: A generator or a seed for its draws.
    """

    def __init__(self, shield: FittedShield, rng: np.random.Generator | int | None = None) -> None:
        instance = cast(Instance, shield.instance)
        ledger = Ledger(seed=int(np.random.default_rng(rng).integers(2**53)))
        ledger.begin_plan(Offer(list(range(instance.num_arms)), list(instance.names)))
        self._start(shield, Catalogue(instance), ledger)

    def _start(self, shield: FittedShield, catalogue: Catalogue, ledger: Ledger) -> None:
        self._catalogue, self._ledger = catalogue, ledger
        self._plan = self._new_plan(shield, len(ledger.offers) - 1)
        self._greedy_is_stale = True
        # The first guards the state. The others let a slow fit or a slow disk go on while visitors are served.
        self._lock, self._replanning, self._saving = threading.RLock(), threading.Lock(), threading.Lock()

    def _new_plan(self, shield: FittedShield, number: int) -> LivePlan:
        return LivePlan(shield, generator(self._ledger.seed, "plan", number))

    @property
    def instance(self) -> Instance:
        """What the present plan was fitted to."""
        return self._plan.instance

    @property
    def names(self) -> tuple[str, ...]:
        """The items on offer, in the order of their arms."""
        return tuple(self._ledger.offers[-1].names)

    @property
    def round(self) -> int | None:
        """The round that the next visitor meets, or None past the horizon."""
        with self._lock:
            return None if self._plan.finished else self._plan.round

    @property
    def pulls(self) -> list[int]:
        """The number of ratings that each item on offer has ever had, whether or not they moved a plan on."""
        with self._lock:
            return [int(self._catalogue.pulls[item]) for item in self._ledger.offers[-1].items]

    @property
    def totals(self) -> list[float]:
        """The sum of those ratings."""
        with self._lock:
            return [float(self._catalogue.totals[item]) for item in self._ledger.offers[-1].items]

    def recommend(self) -> Ticket:
        """A fresh draw for one visitor. Ask once for each: drawing until the answer suits you is not BIC."""
        with self._lock:
            plan, ledger = self._plan, self._ledger
            if not plan.is_open:
                if not plan.finished:
                    ledger.draw_from(plan.round, plan.open_round())
                elif self._greedy_is_stale:
                    ledger.draw_from(None, self._catalogue.greedy(ledger.offers[-1].items))
                    self._greedy_is_stale = False
            return ledger.issue()

    def record(self, ticket: Ticket | str, reward: float, pulled: int | str | None = None) -> None:
        """Take in a ticket's rating. It may come late, in any order, or never.

        Args:
            ticket: What `recommend` returned, or its `id`.
            reward: The rating: 0 or 1 for a Bernoulli arm, and otherwise a number.
            pulled: The item that the visitor really took, if not the recommended one. Give its name, or its arm as
                the arms were when the ticket was issued.

        Raises:
            InputError: If the ticket is not this server's or was recorded before, or the reward is impossible.
                Nothing is then changed.
        """
        with self._lock:
            stub = self._ledger.verify(ticket)
            offer = self._ledger.offers[stub.plan]
            arm = stub.arm if pulled is None else _arm_of(pulled, offer)
            value = self._catalogue.possible_reward(offer.items[arm], reward)
            counted = self._plan.is_open and self._ledger.is_current(stub)
            self._ledger.add(Rating(*stub, arm, value, counted))
            self._catalogue.count(offer.items[arm], value)
            self._greedy_is_stale = True
            if counted:
                self._plan.count(stub.arm, arm, value)

    def replan(
        self,
        horizon: int | None = None,
        add: Mapping[str, object] | None = None,
        drop: Iterable[str] | str = (),
        batch: int | None = None,
    ) -> "Server":
        """Fit a new shield, with the posteriors given all ratings as its priors, and serve that from its round 1.

        Open tickets stay valid. Replan by the calendar or when the catalogue changes: if the ratings decide when a
        plan ends, a visitor's round says something about them, which the plan did not allow for.

        Args:
            horizon: The new plan's rounds. By default, as many as the present one has.
            add: New items, as a mapping from name to prior. They come after the others.
            drop: The names of items to withdraw. The remaining arms are renumbered.
            batch: The ratings in each round. By default, as now.

        Returns:
            This server, changed. If the fit fails, the present plan goes on.
        """
        # An inner policy that has not promised to be `parallel` may keep state of its own, so it cannot also serve.
        with self._replanning, nullcontext() if self._plan.shield.parallel else self._lock:
            with self._lock:
                catalogue, offer = self._changed_catalogue(add or {}, [drop] if isinstance(drop, str) else list(drop))
            horizon = self.instance.horizon if horizon is None else horizon
            instance = catalogue.posterior(offer.items, horizon, self.instance.batch if batch is None else batch)
            plan = self._new_plan(self._plan.shield.refitted(instance), len(self._ledger.offers))
            with self._lock:
                catalogue.take_ratings_from(self._catalogue)
                self._catalogue, self._plan, self._greedy_is_stale = catalogue, plan, True
                self._ledger.begin_plan(offer)
        return self

    def _changed_catalogue(self, add: Mapping[str, object], drop: list[str]) -> tuple[Catalogue, Offer]:
        if not isinstance(add, Mapping):
            raise InputError(f'add maps names to priors, as in {{"new book": "beta(2,3)"}}, and cannot be {add!r:.80}')
        known, offered = self._catalogue.instance.names, self._ledger.offers[-1]
        for name in add:
            if str(name) in known:
                raise InputError(f"there has been an item {name!r} already: give the new one another name")
        dropped = {offered.items[offered.names.index(one_of("item", name, offered.names))] for name in drop}
        items = [item for item in offered.items if item not in dropped] + list(range(len(known), len(known) + len(add)))
        if len(items) < 2:
            raise InputError(f"a plan needs at least two items, and would have {len(items)}")
        catalogue = self._catalogue.extended(add)
        return catalogue, Offer(items, [catalogue.instance.names[item] for item in items])

    def log(self, unrated: bool = True) -> "DataFrame":
        """One row for each ticket, in the order of issue.

        Args:
            unrated: Whether to list the tickets that have no rating.

        Returns:
            The columns `ticket` (its number), `plan` (from 0), `round` (missing past the horizon), `recommended`,
            `probability` (of that recommendation), `pulled`, `reward`, and `counted` (whether the rating moved its
            plan on). The two columns of names are categorical, with codes that replanning never changes.
        """
        from incentive_agents.serving.log import log_frame

        with self._lock:
            ledger, names = self._ledger.to_data(), self._catalogue.instance.names
        return log_frame(Ledger.from_data(ledger), names, unrated)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole state as JSON, for `load_server`. Open tickets stay valid.

        Args:
            path: The file, which is replaced whole or not at all. It holds the key that signs tickets.
        """
        with self._saving:
            with self._lock:
                shield, catalogue, ledger = self._plan.shield, self._catalogue.instance, self._ledger.to_data()
            state = {"shield": shield.to_dict(), "catalogue": catalogue.to_dict(), "ledger": ledger}
            FORMAT.write(state, path, separators=(",", ":"))

    @classmethod
    def from_file(cls, path: str | PathLike[str], shield_from: Callable[[Mapping[str, Any]], FittedShield]) -> "Server":
        """A saved server. Call `load_server` instead, which supplies the second argument.

        Args:
            path: The file that `save` wrote.
            shield_from: Rebuilds a checked shield from its plain data.
        """
        with FORMAT.read(path) as state:
            server = cls.__new__(cls)
            catalogue = Catalogue(Instance(**state["catalogue"]))
            server._start(shield_from(state["shield"]), catalogue, Ledger.from_data(state["ledger"]))
            replay(server._ledger, catalogue, server._plan)
            return server

    def __repr__(self) -> str:
        stage = "past its horizon" if self.round is None else f"round {self.round:,} of {self.instance.horizon:,}"
        return f"<Server of {len(self.names)} items, {stage}, {self._ledger.issued:,} tickets issued>"


def _arm_of(pulled: object, offer: Offer) -> int:
    if isinstance(pulled, str):
        return offer.names.index(one_of("item", pulled, offer.names))
    if (arm := whole_number("pulled", pulled, 0)) >= len(offer.names):
        raise InputError(f"this ticket's arms are 0 to {len(offer.names) - 1}, so it cannot have pulled {arm}")
    return arm
