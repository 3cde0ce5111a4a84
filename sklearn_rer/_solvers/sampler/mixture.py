"""All stages of sequential Monte Carlo as one sample of Q, which is dense at low risks.

Together the records are a sample of the mixture of the stages' laws, whose density the evidence
gives. Weighted by Q over that density, they serve every λ down to the last (multiple importance
sampling with the balance heuristic).
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..._support.typing import Array
from .evidence import log_partitions
from .tempering import Run


class Mixture(NamedTuple):
    points: Array
    risks: Array
    log_mass: Array
    errors: Array  # increasing values of β, and the standard error of log Z at each


def mix(run: Run) -> Mixture:
    stages = run.stages
    betas = np.array([stage.beta for stage in stages])
    sizes = np.array([stage.total_ess for stage in stages])
    counts = np.array([stage.chains.risks.size for stage in stages])
    risks = np.concatenate([stage.chains.risks.ravel() for stage in stages])
    levels, level_of = np.unique(risks, return_inverse=True)
    excess, shares = levels - levels[0], np.repeat(sizes / counts, counts)
    log_z, variances = log_partitions(stages, run.measurements, levels[0])

    peak, density = np.full(len(levels), -np.inf), np.zeros(len(levels))
    for beta, log_norm in zip(betas, log_z, strict=True):
        peak = np.maximum(peak, -beta * excess - log_norm)
    for beta, log_norm, size in zip(betas, log_z, sizes, strict=True):
        density += size * np.exp(-beta * excess - log_norm - peak)
    # The mixture smooths the ladder of log Z a little. What that changes counts as error too.
    masses = np.bincount(level_of, shares) / density
    sums = [masses @ np.exp(-b * excess - z - peak) for b, z in zip(betas, log_z, strict=True)]
    changes = np.log(np.maximum(sums, 1e-300))
    log_mass = np.log(shares) - (peak + np.log(density))[level_of] - changes[0]
    errors = np.sqrt(variances + (changes - changes[0]) ** 2)

    # Errors are interpolated in β, but before the first stage they rise faster than a line.
    # The two sources there come from the same chains, so they add in full.
    parts = np.array([1 / 64, 1 / 4, 1 / 2])
    tilts = (log_mass - part * betas[1] * (risks - levels[0]) for part in parts)
    early = [ratio_error(run, tilt, log_mass) for tilt in tilts]
    table = np.insert([betas, errors], [1], [parts * betas[1], early + parts * errors[1]], 1)
    points = np.concatenate([stage.chains.flat_points for stage in stages])
    for k, own in enumerate(np.split(points, counts.cumsum()[:-1])):  # keep one copy, not two
        chains = stages[k].chains
        stages[k] = stages[k]._replace(
            chains=chains._replace(points=own.reshape(chains.points.shape))
        )
    return Mixture(points, risks, log_mass, table)


def ratio_error(run: Run, above: Array, below: Array) -> float:
    """Return the standard error of the log ratio of two sums over the records, given as logs.

    It leaves out the error of the stages' normalisers.
    """
    terms, n_chains = special.softmax(above) - special.softmax(below), len(run.stages[0].parents)
    lengths = np.repeat([stage.chains.risks.shape[1] for stage in run.stages], n_chains)
    by_chain = np.add.reduceat(terms, lengths.cumsum() - lengths).reshape(-1, n_chains)
    return float(np.sqrt(n_chains * by_chain.var(axis=1, ddof=1).sum()))
