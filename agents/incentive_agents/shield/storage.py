"""A fitted shield as plain JSON data. Rounds that are left to the inner policy take no space."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from incentive_agents.shield.plan import Correction, Exclusion, Multipliers, OneArm, Plan, RoundPlan, Unpersuaded
from incentive_env.model.instance import Instance
from incentive_env.support.arrays import Ints
from incentive_env.support.errors import InputError, finite_number, positive_number, require_memory, whole_number
from incentive_env.support.stored import RELEASE, Document, FileFormat


class Saved(NamedTuple):
    plan: Plan
    policy: str | None  # the inner policy's name
    settings: dict[str, Any]  # the other arguments of `Shield`
    trusted: bool = True  # whether this release wrote it, and nothing in it has changed since


def _add_margin_and_types(old: Document) -> Document:
    """Version 1 had one agent type, no margin, no fallback after refusals and no checksum."""
    rounds = []
    for rule in old["rules"]:
        rounds.append(entry := {"round": rule["round"], "keep": rule["keep"], "closed": []})
        if set(rule) != {"round", "keep"}:
            multipliers = [[0, *price] for price in rule["prices"]]
            entry.update(closed=rule["closed"], score_unit=rule["unit"], multipliers=multipliers)
    settings = {"seed": old["seed"], "worlds": None, "margin": 0}
    return old | {"settings": settings, "margin": 0, "falls_back": False, "rounds": rounds, "checksum": None}


FORMAT = FileFormat("shield", migrations=[_add_margin_and_types], renamed={"version": "format_version"})


def to_document(saved: Saved) -> Document:
    plan = saved.plan
    content = {
        "instance": plan.instance.to_dict(),
        "policy": saved.policy,
        "settings": saved.settings,
        "margin": plan.margin,
        "falls_back": plan.falls_back,
        "exact_rounds": plan.exact_rounds,
        "worlds": plan.worlds,
        "notes": list(plan.notes),
        "rounds": [{"round": round, **_round_data(one)} for round, one in enumerate(plan.rounds, 1) if one is not None],
    }
    return FORMAT.wrap(content | {"checksum": _checksum(content)})


def from_document(document: Document) -> Saved:
    """From today's version. Call it inside `FORMAT.explaining`, which says what the errors of a damaged one mean."""
    if document["checksum"] not in (None, _checksum(document)):
        raise InputError("it was edited after the fit, so it may no longer be BIC. Fit a new shield instead")
    instance = Instance(**document["instance"])
    require_memory(8 * instance.horizon, "this shield")
    rounds: list[RoundPlan] = [None] * instance.horizon
    for entry in document["rounds"]:
        rounds[whole_number("a round", entry["round"]) - 1] = _round_plan(entry, instance)
    plan = Plan(
        instance=instance,
        margin=finite_number("the margin", document["margin"], 0),
        rounds=rounds,
        exact_rounds=whole_number("exact_rounds", document["exact_rounds"], 0),
        worlds=whole_number("worlds", document["worlds"], 0),
        notes=tuple(map(str, document["notes"])),
        falls_back=bool(document["falls_back"]),
    )
    policy = None if document["policy"] is None else str(document["policy"])
    trusted = document["checksum"] is not None and document["release"] == RELEASE
    return Saved(plan, policy, dict(document["settings"]), trusted)


def _checksum(content: Mapping[str, Any]) -> str:
    """Of all that decides the recommendations. The arms' names may be edited, and the JSON laid out anew."""
    instance = {key: value for key, value in content["instance"].items() if key != "names"}
    text = json.dumps([instance, *(content[key] for key in ("policy", "margin", "falls_back", "rounds"))])
    return hashlib.sha256(json.dumps(json.loads(text, parse_int=float), sort_keys=True).encode()).hexdigest()


def _round_data(plan: Correction | Exclusion | OneArm | Unpersuaded) -> Document:
    if isinstance(plan, OneArm):
        return {"arm": plan.arm}
    if isinstance(plan, Unpersuaded):
        return {"responses": plan.responses.tolist()}
    if isinstance(plan, Exclusion):
        return {"excluded": np.flatnonzero(plan.closed).tolist()}
    data: Document = {"keep": plan.keep.tolist(), "closed": np.flatnonzero(plan.closed).tolist()}
    if plan.multipliers is not None:
        constraints, values, data["score_unit"] = plan.multipliers
        data["multipliers"] = [[*where, y] for where, y in zip(constraints.tolist(), values.tolist(), strict=True)]
    return data


def _round_plan(entry: Document, instance: Instance) -> RoundPlan:
    arms, types = instance.num_arms, sum(agent.bayesian for agent in instance.perspectives)
    if "arm" in entry:
        return OneArm(int(_indices([entry["arm"]], arms)[0]))
    if "responses" in entry:
        return Unpersuaded(np.array([_indices(row, arms) for row in entry["responses"]]).reshape(types, arms))
    if "excluded" in entry:
        return Exclusion(np.isin(np.arange(arms), _indices(entry["excluded"], arms)))
    keep = np.array([finite_number("a share", share, 0, 1) for share in entry["keep"]]).reshape(arms)
    closed = np.isin(np.arange(arms), _indices(entry["closed"], arms))
    if "multipliers" not in entry:
        return Correction(closed, keep, None)
    rows = entry["multipliers"]
    columns = [_indices([row[place] for row in rows], size) for place, size in enumerate((types, arms, arms))]
    values = np.array([finite_number("a multiplier", y, 0) for _, _, _, y in rows], float)
    unit = positive_number("the scores' unit", entry["score_unit"])
    return Correction(closed, keep, Multipliers(np.stack(columns, axis=1), values, unit))


def _indices(numbers: list[Any], size: int) -> Ints:
    """Compiled code does not check its indices, so they are checked here."""
    return np.array([range(size)[whole_number("an index", number, 0)] for number in numbers], np.int64)
