"""The distribution of a sum of independent whole numbers, and expectations given each of its terms."""

import numpy as np
from scipy import fft

from incentive_env.support.arrays import Floats, Ints


class IndependentSum:
    """S = X_1 + ... + X_G, where `masses[g, x]` is P(X_g = x), and is zero from x = `lengths[g]` on.

    Terms are convolved in pairs, then the pairs in pairs, and so on. Most transforms are then short, and the cost
    grows with log G times the length of the sum, where one term after another would cost G times that length.
    """

    def __init__(self, masses: Floats, lengths: Ints) -> None:
        self._shape = masses.shape
        self._levels: list[tuple[np.ndarray, int]] = []
        while len(masses) > 1:
            if len(masses) % 2:
                masses, lengths = np.vstack([masses, np.eye(1, masses.shape[1])]), np.append(lengths, 1)
            lengths = lengths[::2] + lengths[1::2] - 1
            size = fft.next_fast_len(max(int(lengths.max()), masses.shape[1]), real=True)
            pairs = fft.rfft(masses, size).reshape(len(lengths), 2, -1)
            self._levels.append((pairs, size))
            masses = fft.irfft(pairs[:, 0] * pairs[:, 1], size)
        #: P(S = s), for s from 0 to its largest value.
        self.mass: Floats = masses[0, : lengths[0]]

    def given_each_term(self, score: Floats) -> Floats:
        """E[score[S] | X_g = x], shaped like `masses`. Entries beyond a term's length mean nothing."""
        expected = score[None, :]
        for pairs, size in reversed(self._levels):
            # Given one half of a pair, average over the other half.
            spectra = fft.rfft(expected[: len(pairs)], size)[:, None] * pairs[:, ::-1].conj()
            expected = fft.irfft(spectra, size).reshape(-1, size)
        return expected[: self._shape[0], : self._shape[1]]


def convolved_copies(mass: Floats, copies: int, others: Floats) -> Floats:
    """Each row of `others` [R, n], convolved with `mass` [n] `copies` times over."""
    length = (copies + 1) * (mass.size - 1) + 1
    size = fft.next_fast_len(length, real=True)
    return np.asarray(fft.irfft(fft.rfft(mass, size) ** copies * fft.rfft(others, size), size)[:, :length])
