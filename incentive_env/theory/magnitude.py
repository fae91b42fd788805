"""Numbers that may lie beyond the range of floats, as floats and as text."""

import math

_LOG_RANGE = 700.0


def in_range(log: float) -> float | None:
    """exp(log), or None where a float would round it to zero or infinity. A true zero is 0."""
    return math.exp(log) if abs(log) < _LOG_RANGE or log == -math.inf else None


def log_text(log: float, digits: int = 4) -> str:
    """exp(log) as text, such as 0.03209, 1,848 or 2.5e-1234."""
    if -9 < log < 21 or log == -math.inf:
        return f"{float(f'{math.exp(log):.{digits}g}'):,.12g}"
    power, fraction = divmod(log / math.log(10), 1)
    if abs(power) > 10_000:
        return f"about 1e{int(power)}"
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{float(mantissa):g}e{int(power) + int(carry)}"


def count_text(count: int) -> str:
    return f"{count:,}" if count < 10**12 else log_text(math.log(count))
