"""Elementary functions as polynomials. A loop that calls the C library cannot compile to vector instructions."""

import math

import numpy as np

from incentive_env.support.kernels import vector_kernel

F, I = np.float32, np.int32  # noqa: E741
_INVERSE_FACTORIALS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_INVERSE_ODD_NUMBERS = tuple(1 / odd for odd in range(33, 0, -2))


@vector_kernel
def exp(x: float) -> float:
    """e^x = 2^k e^r with r small, to about 14 digits. An x below -700 counts as -700."""
    x = max(x, -700.0)
    k = np.floor(x * (1 / math.log(2)) + 0.5)
    r, series = x - k * math.log(2), 0.0
    for coefficient in _INVERSE_FACTORIALS:
        series = series * r + coefficient
    return float(series * np.int64(np.int64(I(k) + 1023) << 52).view(np.float64))


@vector_kernel
def log32(value: np.float32) -> np.float32:
    """log(2^e m) = e log 2 + 2 atanh((m - 1) / (m + 1)), with m near 1."""
    bits = I(F(value).view(np.int32) - 0x3F3504F3)
    mantissa = I((bits & 0x7FFFFF) + 0x3F3504F3).view(np.float32)
    r = (mantissa - F(1)) / (mantissa + F(1))
    s = r * r
    return F(F(I(bits >> 23)) * F(math.log(2)) + r * (F(2) + s * (F(2 / 3) + s * (F(2 / 5) + s * F(2 / 7)))))


@vector_kernel
def log1p(x: float) -> float:
    """log(1 + x) = 2 atanh(x / (2 + x)), for x between 0 and 1."""
    r, series = x / (2 + x), 0.0
    for coefficient in _INVERSE_ODD_NUMBERS:
        series = series * (r * r) + coefficient
    return 2 * r * series
