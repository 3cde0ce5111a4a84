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
    errors: Array  # increasing values of β, and the standard error of log Z at each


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
    log_mass = np.log(shares) - log_density[level_of]
    points = np.concatenate([stage.chains.flat_points for stage in stages])
    if betas[0]:  # a ladder that climbs, whose masses rest on its anchor
        errors = np.sqrt(variances + changes**2)
        return Mixture(points, risks, log_mass, np.stack([betas, errors])[:, ::-1])

    errors = np.sqrt(variances + (changes - changes[0]) ** 2)
    # Errors are interpolated in β, but before the first stage they rise faster than a line.
    # The two sources there come from the same chains, so they add in full.
    parts = np.array([1 / 64, 1 / 4, 1 / 2])
    early = [_early_error(stages, risks - levels[0], log_mass, part * betas[1]) for part in parts]
    table = np.insert([betas, errors], [1], [parts * betas[1], early + parts * errors[1]], 1)
    return Mixture(points, risks, log_mass - changes[0], table)


def _early_error(stages: list[Stage], excess: Array, log_mass: Array, beta: float) -> float:
    """Return the standard error of log E_Q exp(-β·risk), were the stages' normalisers known."""
    terms = special.softmax(log_mass - beta * excess) - special.softmax(log_mass)
    by_stage = np.split(terms, np.cumsum([stage.chains.risks.size for stage in stages[:-1]]))
    n_chains = len(stages[0].parents)
    by_chain = [part.reshape(n_chains, -1).sum(axis=1) for part in by_stage]
    return float(np.sqrt(n_chains * np.var(by_chain, axis=1, ddof=1).sum()))
