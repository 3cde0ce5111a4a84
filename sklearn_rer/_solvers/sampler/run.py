"""From a problem to a sampled cloud: cool from Q, search for wells, and weigh those it missed."""

import numpy as np
from scipy import special

from ..._models.laws import Box, Joint, Law, LinearLaw
from ..._models.risk import Risk
from ..._support.pieces import row_pieces
from ..._support.typing import Array
from ..._support.workers import Workers, workers
from ...measures import RiskProfile
from ...measures._divergences import Depth
from ..minimisers import polish_in_support, relaxed_minimisers
from ..solution import REMEDY, Settings, Solution, finite_profile
from ..wells import find_wells, within_reach
from .mixture import Mixture, mix
from .moves import Moves, Stage
from .narrowing import log_z_of_cloud, small_cloud
from .regions import Region, Survey, merge, moves_for
from .stopping import Budget
from .tempering import settle, temper
from .tuning import MAX_ERROR, NEGLIGIBLE

_HINTING_ROWS = 20_000  # in the order of their hashes, so a fair sample
_FLAT = (
    "Every sampled model had the same risk, so better ones, if they exist, were missed. "
    "Use a risk that slopes towards them, or a reference that is nearer to them."
)
_MISSED = (
    "The sampler missed models that are far better than its own, and could not weigh them. Raise "
    "lam or n_models, centre and decorrelate the features with PCA, or use ReverseKLClassifier."
)
_UNMIXED = f"The sampler reached its effort limit before its chains had mixed. {REMEDY}"


# A huge risk times a large β is an infinite exponent, and so rightly a weight of 0.
@np.errstate(over="ignore")
def sample(risk: Risk, law: Law, goal: Depth, settings: Settings) -> Solution:
    if isinstance(law, Box) and not risk.on_rows:
        law = law.as_marginals()  # in normal scores, a posterior in a corner is no longer a spike
    with workers(settings.n_jobs) as threads:
        return _sample(risk, law, goal, settings, threads)


def _sample(risk: Risk, law: Law, goal: Depth, settings: Settings, threads: Workers) -> Solution:
    moves, rng = moves_for(risk, law, threads), settings.rng
    run = temper(risk, moves, goal, settings)
    regions, beta = [Region(run, mix(run))], run.last.beta
    needs_floor = goal.lowest_risk or beta > risk.cold_beta
    wells = hints = _hints(risk, law, regions[0].mixture, np.inf if needs_floor else beta)
    least_log_z = -np.inf
    if not risk.is_convex:
        n_draws = Budget.plan(settings.n_models, moves).n_searched(moves)
        draws = law.draw(n_draws, risk.n_blocks, rng)
        landscape = within_reach(moves.risks, law, np.vstack([draws, wells]))
        wells, floors = find_wells(landscape, draws, wells, rng, NEGLIGIBLE / beta)
        if goal.serves_gibbs:
            survey = Survey(risk, law, goal, settings, threads, landscape, regions)
            unseen = _log_z_unseen(risk, law, hints, floors[0], beta, rng)
            least_log_z = max(survey.weigh_missed(wells, floors), unseen)

    (models, risks, log_mass, errors), shares = merge(law, regions)
    coldest, found = regions[shares.argmax()].run.last, None
    if needs_floor:
        finalists = law.to_models(_finalists(risk, moves, run.last, wells, rng))
        found = finalists, risk(finalists)
    for some in row_pieces((len(models), models[0].size)):  # in place: there may be gigabytes
        models[some] = law.to_models(models[some])
    if risk.on_rows:
        _confirm_least(risk, models, risks)
    coverage = {"errors": errors, "min_lam": 1 / coldest.beta, "reaches_min_risk": goal.lowest_risk}
    profile, cloud = finite_profile(models, risks, log_mass, found, in_support=None, **coverage)
    if not goal.min_lam and coldest.chains.risks.max() == profile.min_risk:
        profile.min_lam = 0.0  # on the lowest level, a smaller λ changes nothing
    if special.logsumexp(log_mass - beta * risks) + NEGLIGIBLE < least_log_z:
        return Solution(profile, cloud, "sampling", _MISSED)
    return Solution(profile, cloud, "sampling", _shortfall(risk, goal, profile, regions, shares))


def _hints(risk: Risk, law: Law, mixture: Mixture, beta: float) -> Array:
    """Return the points to which the risk's relaxations lead, and the best point sampled."""
    linear, best = risk.on_rows, mixture.points[[mixture.risks.argmin()]]
    if linear and linear.start is not None and isinstance(law, LinearLaw):
        in_support = law.to_models(law.to_points(linear.start[None]))
        best = np.vstack([law.to_points(in_support), best])
    is_wanted = beta == np.inf or not risk.is_convex
    if not (is_wanted and linear and linear.relaxations() and isinstance(law, LinearLaw)):
        return best
    rows = linear if beta == np.inf else linear[:_HINTING_ROWS]
    return np.vstack([relaxed_minimisers(rows, law, beta), best])


def _log_z_unseen(
    risk: Risk, law: Law, hints: Array, floor: float, beta: float, rng: np.random.Generator
) -> float:
    """Return the log Z around a hint whose well is too thin for the search's single precision."""

    def exact(points: Array) -> Array:
        return risk(law.to_models(points))

    risks = exact(hints)
    if beta * (floor - risks.min()) < NEGLIGIBLE:
        return -np.inf
    cloud = small_cloud(exact, hints[risks.argmin()], beta, rng)
    return log_z_of_cloud(law, cloud, risks.min(), beta)


def _finalists(
    risk: Risk, moves: Moves, last: Stage, wells: Array, rng: np.random.Generator
) -> Array:
    """Return points that may beat the best one sampled."""
    if risk.on_rows and risk.on_rows.loss.is_scale_free:
        # A walk that never climbs, so that many minimisers share the vote.
        cloud = last.chains.flat_points
        points, risks = settle(moves, cloud, wells[0], 1e30, len(last.parents), rng)
        return np.concatenate([wells, points[risks == risks.min()]])
    if isinstance(moves.law, Joint):
        return wells
    return np.concatenate([wells, polish_in_support(risk, moves.law, wells[0])[None]])


def _shortfall(
    risk: Risk, goal: Depth, profile: RiskProfile, regions: list[Region], shares: Array
) -> str | None:
    if not risk.on_rows and not profile.is_separable:
        return _FLAT
    # A run need not have mixed if all of its share lies within the stated error.
    error, has_mixed = profile.errors[1, -1], np.array([r.run.has_mixed for r in regions])
    is_precise = not goal.serves_gibbs or error < MAX_ERROR
    return None if is_precise and has_mixed[shares >= min(error, shares.max())].all() else _UNMIXED


def _confirm_least(risk: Risk, models: Array, risks: Array) -> None:
    """Replace the lowest single-precision risks by exact ones, so that min_risk is a model's."""
    is_open = np.ones(len(risks), bool)
    while (lowest := is_open & (risks <= risks.min() * (1 + 1e-6))).any():
        risks[lowest] = risk(models[lowest])
        is_open &= ~lowest
