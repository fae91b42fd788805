"""What every family of priors asks of a group's data before it gives a fit."""

from incentive_env.support.errors import InputError

FEWEST_ITEMS = 5
#: The least gain in log-likelihood over a model in which all items are alike: half of chi-squared's 95% point.
#: With less, the 95% interval for the prior's spread reaches zero.
LEAST_EVIDENCE = 1.92


class CannotFit(InputError):
    """This data does not determine a prior."""


def require_items(items: int) -> None:
    if items < FEWEST_ITEMS:
        raise CannotFit(f"too little data: {items} item{'s' * (items != 1)}, and a fit needs at least {FEWEST_ITEMS}")


def rounded(value: float, digits: int = 6) -> float:
    """To significant digits, so that a prior's text is short and does not depend on the order of the rows."""
    return float(f"{value:.{digits}g}")
