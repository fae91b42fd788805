"""A fitted shield as plain JSON data. Rounds that are left to the inner policy take no space."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from incentive_agents.shield.fitting import Fit
from incentive_agents.shield.rule import Pricing, Rule
from incentive_env.model.instance import Instance
from incentive_env.support.errors import InputError, finite_number, positive_number, require_memory, whole_number
from incentive_env.support.files import write_atomically

# The constants in rule.py give the prices their meaning, so changing one needs a new version.
FORMAT, VERSION = "incentive-env shield", 1
RELEASE = version("incentive-env")


class Saved(NamedTuple):
    fit: Fit
    policy: str | None
    seed: int
    release: str = RELEASE


def write(data: Mapping[str, Any], path: Path) -> None:
    with write_atomically(path) as temporary:
        temporary.write_text(json.dumps(data, allow_nan=False) + "\n", encoding="utf-8")


def read(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(str(error.strerror)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}") from None


def to_data(saved: Saved) -> dict[str, Any]:
    fit = saved.fit
    return {
        "format": FORMAT,
        "version": VERSION,
        "release": saved.release,
        "instance": fit.instance.to_dict(),
        "policy": saved.policy,
        "seed": saved.seed,
        "exact_rounds": fit.exact_rounds,
        "worlds": fit.worlds,
        "notes": list(fit.notes),
        "rules": [{"round": round, **_rule_data(rule)} for round, rule in enumerate(fit.rules, 1) if rule is not None],
    }


def _rule_data(rule: Rule) -> dict[str, Any]:
    data: dict[str, Any] = {"keep": rule.keep.tolist()}
    if rule.pricing is not None:
        unit, closed, prices = rule.pricing
        data["unit"], data["closed"] = unit, np.flatnonzero(closed).tolist()
        data["prices"] = [[told, other, float(prices[told, other])] for told, other in np.argwhere(prices).tolist()]
    return data


def from_data(data: Any) -> Saved:
    if not isinstance(data, Mapping) or data.get("format") != FORMAT:
        raise InputError("it is not a saved shield")
    if data.get("version") != VERSION:
        raise InputError(
            f"its format is version {data.get('version')!r}, and this release reads {VERSION}: upgrade incentive-env"
        )
    try:
        instance = Instance(**data["instance"])
        require_memory(8 * (instance.horizon + len(data["rules"]) * instance.num_arms**2), "this shield")
        rules: list[Rule | None] = [None] * instance.horizon
        for entry in data["rules"]:
            rules[whole_number("a round", entry["round"]) - 1] = _rule(entry, instance.num_arms)
        sizes = (whole_number(name, data[name], 0) for name in ("exact_rounds", "worlds"))
        fit = Fit(instance, rules, next(sizes), next(sizes), tuple(map(str, data["notes"])))
        return Saved(fit, None if data["policy"] is None else str(data["policy"]), data["seed"], data["release"])
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"it is damaged ({type(error).__name__}: {error})") from None


def _rule(entry: Mapping[str, Any], arms: int) -> Rule:
    keep = np.array([finite_number("a share", share, 0, 1) for share in entry["keep"]]).reshape(arms)
    if set(entry) == {"round", "keep"}:
        return Rule(None, keep)
    closed, prices = np.zeros(arms, bool), np.zeros((arms, arms))
    closed[[whole_number("an arm", arm, 0) for arm in entry["closed"]]] = True
    for told, other, price in entry["prices"]:
        prices[whole_number("an arm", told, 0), whole_number("an arm", other, 0)] = finite_number("a price", price, 0)
    return Rule(Pricing(positive_number("a unit", entry["unit"]), closed, prices), keep)
