"""The ways in which users give a prior: as text, as a frozen SciPy distribution, or ready-made."""

import hashlib
import re
from collections.abc import Callable
from functools import lru_cache
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
import scipy

from incentive_env.beliefs.blend import Blend
from incentive_env.beliefs.densities import Continuous
from incentive_env.beliefs.noiseless import Noiseless
from incentive_env.beliefs.priors import Beta, Discrete, Normal, Prior
from incentive_env.support.errors import InputError, finite_number, one_of, positive_number, whole_number
from incentive_env.support.text import Call, number_text, parse_call


def as_prior(form: object) -> Prior:
    if isinstance(form, Blend):
        raise InputError(f"{form} is one arm of a mixture, and cannot be used without the rest")
    if isinstance(form, Prior):
        return form
    if isinstance(form, str):
        return _from_text(form)
    if hasattr(form, "dist") and hasattr(form, "kwds"):
        return _from_scipy(form)
    raise InputError(f"a prior is text such as 'beta(6,4)' or a frozen SciPy distribution, not {form!r}")


def as_prior_or_known(form: object, noise: float | None) -> Prior:
    """As `as_prior`, but a number, or its text, is the known mean of an arm with this `noise`."""
    return known_mean(float(form), noise) if is_number(form) else as_prior(form)


def is_number(form: object) -> TypeGuard[float | str]:
    if isinstance(form, str):
        return re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", form) is not None
    return isinstance(form, Real) and not isinstance(form, bool)


def known_mean(mean: float, noise: float | None) -> Prior:
    if noise is None:
        finite_number("a known mean of Bernoulli rewards", mean, 0, 1)
    return Discrete({mean: 1}, noise)


def rewards_text(noise: float | None) -> str:
    if noise is None:
        return "Bernoulli rewards"
    return f"Gaussian rewards with noise={number_text(noise)}" if noise else "noiseless rewards (noise=0)"


@lru_cache(maxsize=1024)
def _from_text(text: str) -> Prior:
    call = parse_call(text)
    try:
        if call.name.startswith("scipy."):
            return _from_scipy(_freeze(call))
        return call.apply(_FAMILIES[one_of("prior family", call.name, _FAMILIES)])
    except InputError as error:
        raise InputError(f"prior {text!r}: {error}") from None


def _is_noiseless(noise: float | None) -> bool:
    if noise is not None and finite_number("noise", noise) != 0:
        raise InputError("its rewards are Bernoulli, or exact with noise=0; Gaussian rewards need a normal prior")
    return noise is not None


def _beta(alpha: float, beta: float, noise: float | None = None) -> Prior:
    prior = Beta(alpha, beta)
    return Noiseless(prior, prior.text[:-1] + ",noise=0)") if _is_noiseless(noise) else prior


def _normal(mean: float, std: float, noise: float = 1.0) -> Prior:
    if finite_number("noise", noise, 0) > 0:
        return Normal(mean, std, noise)
    prior = Normal(mean, std)
    return Noiseless(prior, prior.text[:-1] + ",noise=0)")


def _uniform(low: float, high: float, noise: float | None = None) -> Prior:
    if finite_number("the lower end", low, -1e12, 1e12) >= finite_number("the upper end", high, -1e12, 1e12):
        raise InputError("the lower end must be below the upper end; a known mean x is discrete({x:1})")
    ends = f"{number_text(low)},{number_text(high)}"
    if _is_noiseless(noise):
        return Noiseless(Beta(1, 1), f"uniform({ends},noise=0)", low, high - low)
    if low < 0 or high > 1:
        raise InputError("the means of Bernoulli rewards lie between 0 and 1; add noise=0 if the reward is the mean")
    return Continuous(scipy.stats.uniform(low, high - low), f"uniform({ends})")


def _posterior(prior: str, successes: float, failures: float) -> Prior:
    before = as_prior(prior)
    if not before.bernoulli:
        raise InputError("successes and failures need a prior with Bernoulli rewards")
    return before.updated(whole_number("successes", successes, 0) + whole_number("failures", failures, 0), successes)


def _truncnorm(mean: float, std: float) -> Prior:
    mean, std = finite_number("the mean", mean), positive_number("the standard deviation", std)
    distribution = scipy.stats.truncnorm(-mean / std, (1 - mean) / std, mean, std)
    return Continuous(distribution, f"truncnorm({number_text(mean)},{number_text(std)})")


_FAMILIES: dict[str, Callable[..., Prior]] = {
    "beta": _beta,
    "normal": _normal,
    "discrete": Discrete,
    "uniform": _uniform,
    "truncnorm": _truncnorm,
    "posterior": _posterior,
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
    if name == "norm":
        arguments = {"loc": 0, "scale": 1} | dict(zip(("loc", "scale"), frozen.args, strict=False)) | frozen.kwds
        return Normal(arguments["loc"], arguments["scale"])
    if name == "beta" and frozen.support() == (0, 1):
        shapes = dict(zip("ab", frozen.args, strict=False)) | frozen.kwds
        return Beta(shapes["a"], shapes["b"])
    texts = [*map(number_text, frozen.args), *(f"{key}={number_text(x)}" for key, x in frozen.kwds.items())]
    return Continuous(frozen, f"scipy.{name}({','.join(texts)})")
