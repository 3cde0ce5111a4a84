"""All stages, reweighted as one mixture into a sample of Q that is dense at low risks."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..._support.typing import Array
from .evidence import Measurement, log_partitions
from .stage import Stage


class Mixture(NamedTuple):
    points: Array
    risks: Array
    log_mass: Array
    errors: Array  # β at each stage, and the standard error of log Z there


def mix(stages: list[Stage], anchors: list[Measurement]) -> Mixture:
    """Give each record its mass under Q: its share of the mixture over the mixture's density."""
    betas = np.array([stage.beta for stage in stages])
    sizes = np.array([stage.effective_size for stage in stages])
    counts = np.array([stage.chains.risks.size for stage in stages])
    risks = np.concatenate([stage.chains.risks.ravel() for stage in stages])
    levels, level_of = np.unique(risks, return_inverse=True)
    log_z, variances = log_partitions(stages, anchors, levels[0])

    exponents = -betas[:, None] * (levels - levels[0]) - log_z[:, None]
    log_density = special.logsumexp(exponents + np.log(sizes)[:, None], axis=0)
    shares = np.repeat(sizes / counts, counts)
    # The mixture smooths the ladder of log Z a little. What that changes counts as error too.
    changes = special.logsumexp(exponents + np.log(np.bincount(level_of, shares)) - log_density, 1)
    return Mixture(
        np.concatenate([stage.chains.flat_points for stage in stages]),
        risks,
        np.log(shares) - log_density[level_of],
        np.stack([betas, np.sqrt(variances + (changes - changes[0]) ** 2)]),
    )
