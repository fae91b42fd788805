"""Tickets, and the record of what was recommended and rated.

A ticket that is never rated takes no memory. Its signature proves that this server issued it, and the log can list it
all the same: the n-th ticket's arm follows from the n-th number of a seeded stream, and from the probabilities that
were in force, which are stored only when they change.
"""

import hashlib
import hmac
import re
import secrets
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from incentive_env.support.arrays import Floats
from incentive_env.support.errors import InputError

# number-plan-arm-run-signature
_ID = re.compile(r"((\d{1,18})-(\d{1,9})-(\d{1,9})-(\d{1,10}))-([0-9a-f]{24})", re.ASCII)
_COLUMN_TYPES = {"number": "q", "run": "q", "plan": "q", "arm": "q", "pulled": "q", "reward": "d", "counted": "b"}


class Ticket(NamedTuple):
    """One visitor's recommendation. Hand it, or just its `id`, to `Server.record` with the rating.

    Attributes:
        arm: The position of the recommended item in the server's `names`, as they were when it was issued.
        name: That item's name.
        probability: The chance that this visitor had of being told this item. It gives away part of the history, so
            do not show it to the visitor.
        round: The round of the plan that it belongs to, or None past the horizon.
        number: How many tickets the server issued before it.
        id: Signed text that stands for the ticket, and may pass through a web page or a database.
    """

    arm: int
    name: str
    probability: float
    round: int | None
    number: int
    id: str


class Stub(NamedTuple):
    """What a ticket's id says. Every start or restart of a server is a new `run`, and every replanning a new `plan`."""

    number: int
    run: int
    plan: int
    arm: int


class Rating(NamedTuple):
    """`arm` and `pulled` are positions in the plan's offer. It is `counted` if it moved the plan on."""

    number: int
    run: int
    plan: int
    arm: int
    pulled: int
    reward: float
    counted: bool


class Offer(NamedTuple):
    """One plan's arms: their numbers in the catalogue, and their names."""

    items: Sequence[int]
    names: Sequence[str]


class Stretch(NamedTuple):
    """Consecutive tickets, from number `first` on, that are drawn with the same probabilities."""

    first: int
    plan: int
    round: int | None
    probabilities: Sequence[float]

    def thresholds(self) -> list[float]:
        """A uniform number from [0, 1) picks the arm whose position is the count of thresholds that it reaches."""
        sums = list(accumulate(self.probabilities))
        return [part / sums[-1] for part in sums]


@dataclass
class Ledger:
    """Issues tickets, verifies them, and keeps their ratings.

    Attributes:
        seed: Of the stream that draws the arms.
        key: Signs tickets. It never comes from the seed, so servers with one seed still refuse each other's tickets.
        issued: The number of tickets so far.
        run_starts: For each run, the number of its first ticket and its random mark.
        offers: The arms of each plan.
        stretches: The probabilities, each time that they changed.
        ratings: A column for each field of `Rating`.
    """

    seed: int
    key: str = field(default_factory=lambda: secrets.token_hex(16))
    issued: int = 0
    run_starts: list[tuple[int, int]] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    ratings: dict[str, "array[Any]"] = field(default_factory=lambda: {x: array(t) for x, t in _COLUMN_TYPES.items()})

    def __post_init__(self) -> None:
        # Tickets that were issued after the last save share their numbers with new ones, so each run has its own mark.
        self._run = secrets.randbits(32)
        self.run_starts.append((self.issued, self._run))
        self._stream = np.random.PCG64(self.seed).advance(self.issued)
        self._rated = set(map(_identity, self.ratings["number"], self.ratings["run"]))
        self._signers = [self._signer(offer) for offer in self.offers]
        self._thresholds = self.stretches[-1].thresholds() if self.stretches else []

    def begin_plan(self, offer: Offer) -> None:
        self.offers.append(offer)
        self._signers.append(self._signer(offer))

    def draw_from(self, round: int | None, probabilities: Sequence[float]) -> None:
        """Set the probabilities of the tickets to come."""
        plan, last = len(self.offers) - 1, self.stretches[-1] if self.stretches else None
        if last is None or (last.plan, last.round, last.probabilities) != (plan, round, probabilities):
            self.stretches.append(Stretch(self.issued, plan, round, probabilities))
            self._thresholds = self.stretches[-1].thresholds()

    def issue(self) -> Ticket:
        stretch, number = self.stretches[-1], self.issued
        arm = bisect_right(self._thresholds, _uniform(self._stream.random_raw()))
        self.issued += 1
        text = f"{number}-{stretch.plan}-{arm}-{self._run}"
        name, id = self.offers[-1].names[arm], f"{text}-{self._signature(stretch.plan, text)}"
        return Ticket(arm, name, stretch.probabilities[arm], stretch.round, number, id)

    def verify(self, ticket: object) -> Stub:
        """What a ticket or its id says, provided that it is this server's and has no rating yet."""
        id = ticket.id if isinstance(ticket, Ticket) else ticket
        if not isinstance(id, str):
            raise InputError(f"record takes the ticket that recommend() returned, or its id, not {ticket!r:.80}")
        parts = _ID.fullmatch(id)
        if parts is None:
            raise InputError(f"{id!r:.80} is not a ticket's id")
        number, plan, arm, run = map(int, parts.group(2, 3, 4, 5))
        if plan >= len(self.offers) or not hmac.compare_digest(parts[6], self._signature(plan, parts[1])):
            raise InputError(f"ticket {id!r} is another server's, or has been altered")
        if isinstance(ticket, Ticket) and ticket.arm != arm:
            raise InputError(f"ticket {id!r} has been altered: to record another arm than it told, give `pulled`")
        if _identity(number, run) in self._rated:
            raise InputError(f"ticket {id!r} has been recorded already")
        return Stub(number, run, plan, arm)

    def is_current(self, stub: Stub) -> bool:
        """Whether the ticket was drawn with the latest probabilities."""
        return stub.number >= self.stretches[-1].first and self.remembers(stub.number, stub.run)

    def remembers(self, number: int, run: int) -> bool:
        """False for a ticket that was issued after the save from which this server was loaded."""
        return number < self.issued and self.run_starts[bisect_right(self.run_starts, (number, 2**32)) - 1][1] == run

    def add(self, rating: Rating) -> None:
        self._rated.add(_identity(rating.number, rating.run))
        for column, value in zip(self.ratings.values(), rating, strict=True):
            column.append(value)

    def all_ratings(self) -> Iterator[Rating]:
        """In the order in which they were recorded."""
        return map(Rating, *self.ratings.values())

    def uniforms(self, count: int) -> Floats:
        """The numbers that drew the first `count` tickets."""
        return np.asarray(_uniform(np.random.PCG64(self.seed).random_raw(count)))

    def to_data(self) -> dict[str, Any]:
        """A copy as plain data."""
        return {
            "seed": self.seed,
            "key": self.key,
            "issued": self.issued,
            "run_starts": list(self.run_starts),
            "offers": [offer._asdict() for offer in self.offers],
            "stretches": list(self.stretches),
            "ratings": {name: column.tolist() for name, column in self.ratings.items()},
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Ledger":
        return cls(
            data["seed"],
            data["key"],
            data["issued"],
            [(first, run) for first, run in data["run_starts"]],
            [Offer(**offer) for offer in data["offers"]],
            [Stretch(*stretch) for stretch in data["stretches"]],
            {name: array(type, data["ratings"][name]) for name, type in _COLUMN_TYPES.items()},
        )

    def _signer(self, offer: Offer) -> "hashlib.blake2b":
        """A signature covers the offer, so that an arm's position can never be read as another item."""
        return hashlib.blake2b(ascii(list(offer.names)).encode(), key=bytes.fromhex(self.key), digest_size=12)

    def _signature(self, plan: int, text: str) -> str:
        signer = self._signers[plan].copy()
        signer.update(text.encode())
        return signer.hexdigest()


def _identity(number: int, run: int) -> int:
    return number << 32 | run


def _uniform(bits: Any) -> Any:
    """From 64 random bits to [0, 1). NumPy promises that the raw bits of a seed never change."""
    return (bits >> 11) * 2.0**-53
