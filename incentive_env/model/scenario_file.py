"""Scenario files: an instance as TOML.

horizon = 100
arms = ["beta(6,4)", "beta(1,1)"]

To name the arms, add a list `names`, or write them as a table `[arms]` of `name = "prior"`.
"""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from incentive_env.model.instance import Instance
from incentive_env.support.errors import InputError, one_of, whole_number

FORMAT_VERSION = 1
SUFFIX = ".toml"
_KEYS = ("horizon", "arms", "names", "format_version")
_LARGEST = 2**24


def read_scenario(path: str | PathLike[str]) -> Instance:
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
    arms = {name: prior.text for name, prior in zip(instance.names, instance.arms, strict=True)}
    return tomli_w.dumps({"format_version": FORMAT_VERSION, "horizon": instance.horizon, "arms": arms})


def _instance(document: dict[str, Any]) -> Instance:
    fields = {key.strip().lower(): value for key, value in document.items()}
    # A later format may have keys that are unknown here, so its version is the better message.
    if (version := _number("format_version", fields.get("format_version", 1))) > FORMAT_VERSION:
        raise InputError(f"it has format version {version}, and this release reads up to {FORMAT_VERSION}: upgrade")
    for key in fields:
        one_of("key", key, _KEYS)
    if len(fields) < len(document):
        raise InputError(f"a key is given twice among {', '.join(document)}")
    if "arms" not in fields:
        raise InputError('it needs arms, such as arms = ["beta(6,4)", "beta(1,1)"]')
    arms, names, horizon = fields["arms"], fields.get("names"), fields.get("horizon")
    if isinstance(arms, dict):
        if names is not None:
            raise InputError("the table [arms] names the arms already: remove `names`")
        for name, prior in arms.items():
            _check_entry(name, prior)
        arms, names = list(arms.values()), list(arms)
    elif isinstance(arms, list) and any(isinstance(arm, dict) for arm in arms):
        raise InputError('to name the arms, write [arms] once, and under it a line name = "beta(6,4)" for each')
    if names is not None and not (names and isinstance(names, list) and all(isinstance(n, str) for n in names)):
        raise InputError(f"each arm needs a prior and a name in quotes, but the names are {names!r}")
    if horizon is None:
        raise InputError("it needs a number of rounds, such as horizon = 100")
    return Instance(arms, _number("horizon", horizon), names)


def _number(key: str, value: object) -> int:
    """TOML makes 1e6 a float, and "100" text."""
    if (isinstance(value, float) and value.is_integer()) or (isinstance(value, str) and value.isdecimal()):
        return whole_number(key, int(value))
    return whole_number(key, value)


def _check_entry(name: str, prior: object) -> None:
    """Two habits of TOML that surprise: a table runs to the end of the file, and a dot nests."""
    if isinstance(prior, str) and prior.strip():
        return
    if name.lower() in _KEYS:
        raise InputError(f"`{name}` stands under [arms], where it would name an arm: move it above that line")
    hint = "; a name with a dot needs quotes too" if isinstance(prior, dict) else ""
    raise InputError(f'arm {name!r} needs a prior in quotes, such as "beta(6,4)", not {prior!r}{hint}')
