"""The tuning constants of sequential Monte Carlo, each with its reason, and the step tuner.

ESS is the effective sample size: the number of independent draws that would be as precise.
"""

from ..._support.typing import Array

#: In nats. A share of exp(-7), a thousandth, lies well below the Monte Carlo error of a run.
NEGLIGIBLE = 7.0

#: The share of the ESS that survives reweighting to the next β. Bridges use both neighbours, so
#: they bear longer steps than the usual half.
KEPT_SHARE = 0.35
#: The least and the largest factor on β. The least ends a run whose weights are always uneven. The
#: largest gives chains time to notice a region that the sample does not hold yet.
GROWTH = (1.12, 4.0)
#: Cooling for the lowest risk ends when the risk's spread has shrunk by this factor.
CONDENSED = 1e-6

#: The ESS of each chain from which its mean shows its own error, and below which it hardly moved.
MIXED, FROZEN = 3.0, 1.5
#: The default ESS of the last stage. It gives votes an error of about 0.01.
DEFAULT_MODELS = 1200
#: The ESS of an earlier stage, as a share of the last one's: many of them serve each larger λ.
EARLIER_SHARE = 0.1
#: A run keeps every stage, so an earlier one must stay under about 15 MB whatever `n_models` is:
#: these cap the ESS of each chain, and chains × coefficients.
MAX_EARLIER_ESS, MAX_POPULATION = 8, 75_000
#: In visits of a row by the fastest kernel. A default run gives up after some seconds of one core.
WORK_PER_MODEL = 6e7
#: No step counts as less work, so that a small problem that cannot mix also gives up soon.
CHEAP_STEP = 40_000
#: A standard error of log Z from which a run is of no use.
MAX_ERROR = 5.0

#: More draws of the fit that anchors log Z would take much memory, for little gain.
MAX_ANCHOR_DRAWS = 200_000

#: Draws of Q, for each model, from which to search for wells. By default, all of them miss a basin
#: that holds a thousandth of Q once in 160,000 runs. Compiled sweeps need fewer, since they try a
#: point for each coefficient at every step, and so fall into such a basin by themselves.
SEARCH_DRAWS, SEARCH_DRAWS_BESIDE_SWEEPS = 10, 1.5

#: The best rate of acceptance for a random walk on a smooth risk. On a rough one, long steps that
#: seldom succeed cross more ground. Bold draws from a fit leave chains stuck in the fit's tails.
SMOOTH_RATE, ROUGH_RATE, FITTED_RATE = 0.23, 0.12, 0.46


def retuned(steps: Array, accepted: Array, proposed: Array | int, wanted: Array | float) -> Array:
    """Scale step lengths toward a rate of acceptance, and little if few were proposed."""
    rates = (accepted + 4 * wanted) / (proposed + 4)
    return steps * (rates / wanted).clip(0.25, 2.5)
