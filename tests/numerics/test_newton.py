"""The damped Newton method, against SciPy's solvers."""

import numpy as np
import pytest
from scipy.optimize import nnls

from incentive_env.numerics.newton import DampedNewton, QuadraticModel


@pytest.mark.parametrize("seed", range(20))
def test_the_best_step_is_the_bounded_least_squares_solution(seed):
    rng = np.random.default_rng(seed)
    matrix, wanted, lowest = rng.normal(size=(9, 8)), rng.normal(size=9), -rng.random(8) * (rng.random(8) < 0.5)
    model = QuadraticModel(-matrix.T @ wanted, matrix.T @ matrix, lowest)
    assert model.best_step() == pytest.approx(lowest + nnls(matrix, wanted - matrix @ lowest)[0], abs=1e-9)
    assert (model.quick_step() >= lowest).all()


@pytest.mark.parametrize("solve", [QuadraticModel.best_step, QuadraticModel.quick_step])
def test_damping_reaches_a_minimum_that_plain_newton_overshoots(solve):
    centre = np.array([3.0, -2.0])

    def height(point):
        return np.log(np.cosh(point - centre)).sum()

    newton, point = DampedNewton(1e-2, 1e-12, solve=solve), np.array([9.0, 4.0])
    for _ in range(40):
        model = QuadraticModel(np.tanh(point - centre), np.diag(np.cosh(point - centre) ** -2), -point)
        point, _ = newton.descend(
            model, lambda step, at=point: (at + step, height(at + step) - height(at)), 12, 50, 1e-14
        )
    assert point == pytest.approx([3, 0])
