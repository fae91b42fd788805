"""The ways in which users give a prior: as text, as a frozen SciPy distribution, or ready-made."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import scipy

from incentive_env.beliefs.priors import Beta, Continuous, Discrete, Normal, Prior
from incentive_env.support.errors import InputError, finite_number, one_of, positive_number
from incentive_env.support.text import Call, number_text, parse_call


def as_prior(form: object) -> Prior:
    if isinstance(form, Prior):
        return form
    if isinstance(form, str):
        return _from_text(form)
    if hasattr(form, "dist") and hasattr(form, "kwds"):
        return _from_scipy(form)
    raise InputError(f"a prior is text such as 'beta(6,4)' or a frozen SciPy distribution, not {form!r}")


@lru_cache(maxsize=1024)
def _from_text(text: str) -> Prior:
    call = parse_call(text)
    try:
        if call.name.startswith("scipy."):
            return _from_scipy(_freeze(call))
        return call.apply(_FAMILIES[one_of("prior family", call.name, _FAMILIES)])
    except InputError as error:
        raise InputError(f"prior {text!r}: {error}") from None


def _uniform(low: float, high: float) -> Prior:
    if finite_number("the lower end", low, 0, 1) >= finite_number("the upper end", high, 0, 1):
        raise InputError("the lower end must be below the upper end; a known mean x is discrete({x:1})")
    return Continuous(scipy.stats.uniform(low, high - low), f"uniform({number_text(low)},{number_text(high)})")


def _truncnorm(mean: float, std: float) -> Prior:
    mean, std = finite_number("the mean", mean), positive_number("the standard deviation", std)
    distribution = scipy.stats.truncnorm(-mean / std, (1 - mean) / std, mean, std)
    return Continuous(distribution, f"truncnorm({number_text(mean)},{number_text(std)})")


_FAMILIES: dict[str, Callable[..., Prior]] = {
    "beta": Beta,
    "normal": Normal,
    "discrete": Discrete,
    "uniform": _uniform,
    "truncnorm": _truncnorm,
}


def _freeze(call: Call) -> Any:
    family = getattr(scipy.stats, call.name.removeprefix("scipy."), None)
    if not isinstance(family, scipy.stats.rv_continuous):
        raise InputError("scipy.stats has no continuous distribution of that name")
    args = [finite_number("a parameter", value) for value in call.args]
    try:
        return family(*args, **{name: finite_number(name, value) for name, value in call.kwargs.items()})
    except TypeError:
        raise InputError(f"its parameters are {family.shapes + ', ' if family.shapes else ''}loc, scale") from None


def _from_scipy(frozen: Any) -> Prior:
    family: Any = frozen.dist
    name = family.name
    if np.ndim(frozen.support()[0]):
        raise InputError("a SciPy prior describes one arm, so its parameters cannot be arrays")
    if isinstance(family, scipy.stats.rv_discrete):
        low, high = (finite_number("each end of a discrete prior", end, 0, 1) for end in frozen.support())
        return Discrete({float(x): float(frozen.pmf(x)) for x in getattr(family, "xk", (low, high))})
    if type(family) is not type(getattr(scipy.stats, name, None)):
        # A user's own distribution has no text form, so its quantiles tell it from others.
        digest = hashlib.sha256(frozen.ppf(np.linspace(0, 1, 257)).tobytes()).hexdigest()
        return Continuous(frozen, f"custom-{digest[:12]}")
    if name == "beta" and frozen.support() == (0, 1):
        shapes = dict(zip("ab", frozen.args, strict=False)) | frozen.kwds
        return Beta(shapes["a"], shapes["b"])
    arguments = [*map(number_text, frozen.args), *(f"{key}={number_text(x)}" for key, x in frozen.kwds.items())]
    return Continuous(frozen, f"scipy.{name}({','.join(arguments)})")
