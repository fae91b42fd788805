"""Scenario files: an instance as TOML.

horizon = 100
arms = ["beta(6,4)", "beta(1,1)"]

To name the arms, add a list `names`, or write them as a table `[arms]` of `name = "prior"`. A joint prior is
a table `[arms]` with a `kind` and that kind's arguments. `population` and `batch` are as in `Instance`.
"""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from incentive_env.beliefs.forms import is_joint_form
from incentive_env.model.instance import Instance
from incentive_env.support.errors import InputError, one_of, whole_number
from incentive_env.support.stored import FileFormat

# Version 2 only adds: `population`, `batch` and joint priors.
FORMAT = FileFormat("scenario", migrations=[dict])
SUFFIX = ".toml"
_KEYS = ("horizon", "arms", "names", "population", "batch", "format_version")
_JOINT_KINDS = ("mixture", "multinormal", "linear")
_LARGEST = 2**24


def read_scenario(path: str | PathLike[str]) -> Instance:
    """The instance that a scenario file describes."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
        if len(text) > _LARGEST:
            raise InputError(f"it may have at most {_LARGEST:,} characters")
        return _instance(tomllib.loads(text))
    except OSError as error:
        problem = str(error.strerror)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text: save it as UTF-8"
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # The line is quoted so that curly quotes and invisible spaces show.
        place = re.search(r"at line (\d+)", str(error))
        line = " in " + ascii(text.split("\n")[int(place[1]) - 1][:100]) if place else ""
        problem = f'not valid TOML: {error}{line}; write it like arms = ["beta(6,4)", "beta(1,1)"]'
    except InputError as error:
        raise type(error)(f"scenario file {path}: {error}") from None
    raise InputError(f"scenario file {path}: {problem}")


def scenario_text(instance: Instance) -> str:
    """The TOML that `read_scenario` reads back as `instance`, names included."""
    data = instance.to_dict()
    if not is_joint_form(data["arms"]):
        data["arms"] = dict(zip(data.pop("names"), data["arms"], strict=True))
    return tomli_w.dumps({"format_version": FORMAT.version, **data})


def _instance(document: dict[str, Any]) -> Instance:
    fields = _with_plain_keys(document)
    # A later format may have keys that are unknown here, so its version is the better message.
    fields = FORMAT.migrate(fields, _number("format_version", fields.get("format_version", 1)))
    for key in fields:
        one_of("key", key, _KEYS)
    if "arms" not in fields:
        raise InputError('it needs arms, such as arms = ["beta(6,4)", "beta(1,1)"]')
    arms, names = _arms_and_names(fields["arms"], fields.get("names"))
    if "horizon" not in fields:
        raise InputError("it needs a number of rounds, such as horizon = 100")
    horizon, batch = _number("horizon", fields["horizon"]), _number("batch", fields.get("batch", 1))
    return Instance(arms, horizon, names, fields.get("population"), batch)


def _with_plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    fields = {key.strip().lower(): value for key, value in table.items()}
    if len(fields) < len(table):
        raise InputError(f"a key is given twice among {', '.join(table)}")
    return fields


def _arms_and_names(arms: Any, names: Any) -> tuple[object, list[str] | None]:
    if isinstance(arms, list) and any(isinstance(arm, dict) for arm in arms):
        raise InputError('to name the arms, write [arms] once, and under it a line name = "beta(6,4)" for each')
    if isinstance(arms, dict):
        # An arm may have any name, so only a value with no prior's brackets marks a key of the format.
        settings = {
            key.strip().lower(): value for key, value in arms.items() if not (isinstance(value, str) and "(" in value)
        }
        for key in _KEYS:
            if key in settings:
                raise InputError(f"`{key}` stands under [arms], where it would name an arm: move it above that line")
        if "kind" in settings:
            kind = one_of("kind of joint prior", str(settings["kind"]).strip().lower(), _JOINT_KINDS)
            arms = _with_plain_keys(arms) | {"kind": kind}
        else:
            if names is not None:
                raise InputError("the table [arms] names the arms already: remove `names`")
            for name, prior in arms.items():
                _check_entry(name, prior)
            arms, names = list(arms.values()), list(arms)
    if names is not None and not (names and isinstance(names, list) and all(isinstance(n, str) for n in names)):
        raise InputError(f"each arm needs a prior and a name in quotes, but the names are {names!r}")
    return arms, names


def _number(key: str, value: object) -> int:
    """TOML makes 1e6 a float, and "100" text."""
    if (isinstance(value, float) and value.is_integer()) or (isinstance(value, str) and value.isdecimal()):
        return whole_number(key, int(value))
    return whole_number(key, value)


def _check_entry(name: str, prior: object) -> None:
    if not (isinstance(prior, str) and prior.strip()):
        # In TOML, a dot in a bare key starts a nested table.
        hint = "; a name with a dot needs quotes too" if isinstance(prior, dict) else ""
        hint += '; a joint prior needs a line kind = "..."' if isinstance(prior, list) else ""
        raise InputError(f'arm {name!r} needs a prior in quotes, such as "beta(6,4)", not {prior!r}{hint}')
