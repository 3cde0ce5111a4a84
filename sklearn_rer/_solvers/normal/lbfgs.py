"""Limited-memory BFGS for several problems at once, each with a diagonal preconditioner.

scipy's takes one problem and no preconditioner, and on a million unknowns its own work exceeds
that of the function. This is the compact form of Byrd, Nocedal and Schnabel (1994).
"""

from collections.abc import Callable

import numpy as np

from ..._support.typing import Array

#: From points (n, size) and the indices of their problems to values, gradients and preconditioners.
type Function = Callable[[Array, Array], tuple[Array, Array, Array]]

_MEMORY = 6
_MAX_CALLS = 100
_LONGEST_STEP = 3.0  # in the preconditioner's units, for any one unknown
_SUFFICIENT_DECREASE = 1e-4
_USUAL_VALUE = 500.0  # the tolerance grows with values beyond it


def minimise(
    function: Function, points: Array, tolerance: float, reaches: Array | float = 1.0
) -> tuple[Array, Array]:
    """Return the minimisers and minima. A problem stops on its own, once a step promises less.

    `reaches` are factors on the longest step of each unknown.
    """
    n, size = points.shape
    points = points.copy()
    values, gradients, scales = function(points, np.arange(n))
    # Single precision halves the memory, and these only propose a direction.
    steps, changes = np.zeros((2, n, _MEMORY, size), np.float32)
    curvatures = np.tile(np.eye(_MEMORY), (n, 1, 1))  # steps @ changes.T, for no later step
    gains, lengths, is_open = np.ones(n), np.ones(n), np.ones(n, bool)
    for call in range(_MAX_CALLS):
        first = np.linalg.solve(curvatures, steps @ _column(gradients))
        descents = scales * (gradients - (_row(first) @ changes)[:, 0])
        descents *= gains[:, None]
        second = curvatures.diagonal(0, 1, 2)[..., None] * first - changes @ _column(descents)
        descents += (_row(np.linalg.solve(curvatures.mT, second)) @ steps)[:, 0]
        promised = np.vecdot(gradients, descents)
        is_open &= lengths * promised > (call > 1) * tolerance * (1 + abs(values) / _USUAL_VALUE)
        some = np.flatnonzero(is_open)
        if not len(some):
            break
        step = descents[some]
        reach = np.sqrt(((step / reaches) ** 2 / scales[some]).max(axis=1))
        length = lengths[some] * _LONGEST_STEP / np.maximum(reach, _LONGEST_STEP)
        step *= -length[:, None]
        new_values, new_gradients, new_scales = function(points[some] + step, some)

        is_better = new_values <= values[some] - _SUFFICIENT_DECREASE * length * promised[some]
        lengths[some] = np.where(is_better, 1, lengths[some] / 4)
        slot = call % _MEMORY
        for index in np.flatnonzero(is_better):
            problem = some[index]
            change = new_gradients[index] - gradients[problem]
            points[problem] += step[index]
            values[problem], gradients[problem] = new_values[index], new_gradients[index]
            scales[problem] = new_scales[index]
            if (curvature := step[index] @ change) > 1e-6 * length[index] * promised[problem]:
                gains[problem] = curvature / (change**2 @ scales[problem])
                steps[problem, slot], changes[problem, slot] = step[index], change
                curvatures[problem, slot] = 0
                curvatures[problem, :, slot] = steps[problem] @ changes[problem, slot]
                curvatures[problem, slot, slot] = curvature
    return points, values


def _column(vectors: Array) -> Array:
    return vectors.astype(np.float32)[..., None]


def _row(columns: Array) -> Array:
    return columns.astype(np.float32).mT
