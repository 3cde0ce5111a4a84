"""Wells that cooling walks past, each weighed by sequential Monte Carlo of its own.

If a well is narrow, the posterior moves into it all at once as λ falls, and chains from Q arrive
late or never. So the well gets its own reference: Q, narrowed around the well just enough for
cooling to lead in smoothly. The space is then shared out. Each point belongs to the run whose
reference has the highest density there, and is weighted by Q over that density. The weights are at
most 1, and no region is counted twice.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
from scipy import special

from ..._models.design import DenseDesign
from ..._models.laws import Law, LinearLaw, Normal
from ..._models.risk import FunctionRisk, Risk
from ..._support.typing import Array
from ..._support.workers import Workers
from ...measures._divergences import Depth
from ..solution import Settings
from ..wells import Landscape, hills
from .jumps import Jumps
from .mixture import Mixture, mix, ratio_error
from .moves import Chains, Moves
from .narrowing import N_PROBES, confines, local_references, log_z_of_cloud, small_cloud
from .stopping import Budget
from .tempering import Run, settle, temper
from .tuning import FROZEN, MIXED, NEGLIGIBLE
from .walk import AxisWalk, is_compiled

_MAX_WIDENINGS = 5  # each about doubles the width, or more


class Region(NamedTuple):
    """A run, and its mixture in Q's points. `reference` is a law of those points, flattened."""

    run: Run
    mixture: Mixture
    reference: Normal | None = None
    #: By how many nats its reference must be the densest, for a point to belong to the region.
    handicap: float = 0.0

    @property
    def last_points(self) -> Array:
        return self.mixture.points[-self.run.last.chains.risks.size :]

    def log_density(self, law: Law, points: Array) -> Array:
        if self.reference is None:
            return law.log_density(points)
        return self.reference.log_density_of_models(points.reshape(len(points), 1, -1))


def moves_for(risk: Risk, law: Law, threads: Workers) -> Moves:
    def in_parts(models: Array) -> Array:
        # The parts do not depend on the number of threads, so neither does the rounding.
        return np.concatenate(threads.run(risk, np.array_split(models, -(-len(models) // 128))))

    if risk.on_rows and is_compiled(risk.on_rows, law):
        return AxisWalk(risk.on_rows, cast(LinearLaw, law), threads)
    return Jumps(in_parts, law, risk.n_blocks, risk.cost)


@dataclass
class Survey:
    """The regions of a problem. The first is the run from Q."""

    risk: Risk
    law: Law
    goal: Depth
    settings: Settings
    threads: Workers
    landscape: Landscape
    regions: list[Region]
    _weighed: set[int] = field(default_factory=set)  # indices of wells

    def weigh_missed(self, wells: Array, floors: Array) -> float:
        """Give a region to each well that no run has sampled.

        Return about the least that the last log Z can be: what lies right around such a floor.
        """
        landscape, main, rng = self.landscape, self.regions[0], self.settings.rng
        beta, risks = main.run.last.beta, main.run.last.chains.risks
        is_sound = _is_sound(landscape, main.run)
        known, log_z = self.regions[0 if is_sound else 1 :], -np.inf
        n_weighed = len(self._weighed)
        level = max(risks.mean(axis=1).max() + NEGLIGIBLE / beta, _level_of_fall(main.run))

        def is_new(point: Array, floor: float) -> bool:
            return floor < level and all(_is_missed(landscape, point, floor, r) for r in known)

        for k, (well, floor) in enumerate(zip(wells, floors, strict=True)):
            if k in self._weighed or not is_new(well, floor):
                continue
            if _is_rough(landscape, main.run, wells, floors):
                break
            cloud = small_cloud(landscape, well, beta, rng)
            log_z = max(log_z, log_z_of_cloud(self.law, cloud, floor, beta))
            moves = moves_for(self.risk, self.law, self.threads)
            n_probes = 10 * N_PROBES * well.size  # to find the rim along each axis
            if n_probes * moves.cost > 4 * Budget.plan(self.settings.n_models, moves).work:
                break
            pilot = settle(moves, cloud, well, beta, len(risks), rng)
            if not is_new(pilot.points[0, -1], pilot.risks[0, -1]):  # a dip in a known well
                continue
            region = self._weigh(pilot)
            if is_sound:  # the border lies at most halfway to the well of the main run
                sides = region.last_points, main.last_points
                odds = [region.log_density(self.law, p) - self.law.log_density(p) for p in sides]
                region = region._replace(handicap=max(sum(map(np.median, odds)) / 2, 0.0))
            self.regions.append(region)
            known.append(region)
            self._weighed.add(k)
            if not region.run.has_mixed:  # other wells would fare no better
                break
        has_grown = len(self._weighed) > n_weighed and self.regions[-1].run.has_mixed
        if has_grown and not is_sound and self._run_around_wells():
            self.weigh_missed(wells, floors)  # that run may fall into the next lowest
        return log_z

    def _run_around_wells(self) -> bool:
        """Redo the run from Q, if its moves can be walled: a fall upsets every later stage."""
        moves = moves_for(self.risk, self.law, self.threads)
        if not isinstance(moves, Jumps):
            return False
        moves = _JumpsOnPoints(self._walled(self.regions[0]), self.law, moves.n_blocks, moves.cost)
        run = temper(self.risk, moves, self.goal, self.settings)
        self.regions[0] = Region(run, mix(run))
        return True

    def _weigh(self, pilot: Chains) -> Region:
        """Run until the well, and not its reference, is what confines the sample.

        A pilot may have seen only a short piece of a long well. A run sees more, so it
        serves as the next pilot.
        """
        draws = self.regions[0].run.stages[0].chains.flat_points
        for _ in range(_MAX_WIDENINGS + 1):
            region = self._lead_in(pilot)
            points, risks = region.last_points, region.run.last.chains.risks
            if not (region.reference and confines(region.reference, draws, points)):
                return region
            if not region.run.has_mixed:
                break
            pilot = Chains(points.reshape(*risks.shape, *points.shape[1:]), risks)
        return region._replace(run=region.run._replace(has_mixed=False))

    def _lead_in(self, pilot: Chains) -> Region:
        """Cool from ever narrower references, until a run leads smoothly to the pilot's well."""
        main, points, rng = self.regions[0].run, pilot.flat_points, self.settings.rng
        draws = main.stages[0].chains.flat_points
        for reference in local_references(self.landscape, draws, points, main.last.beta, rng):
            risk = self._risk_of_points(self.regions[0]._replace(reference=reference))
            moves = moves_for(risk, reference, self.threads)
            run = temper(risk, moves, self.goal, self.settings)
            mixture = mix(run)
            own = reference.to_models(mixture.points).reshape(-1, *points.shape[1:])
            region = Region(run, mixture._replace(points=own), reference)
            is_lost = _is_missed(self.landscape, points[-1], pilot.risks[-1, -1], region)
            if not is_lost and _is_sound(moves.risks, run):
                break
        return region

    def _risk_of_points(self, region: Region) -> Risk:
        """Return the risk of Q's flattened points, as the run of a new region should see it."""
        linear, law = self.risk.on_rows, self.law
        if linear and linear.n_blocks == 1 and isinstance(law, Normal):
            return replace(linear, design=DenseDesign(law.act_on_points(linear.design.dense())))
        return FunctionRisk(self._walled(region), work=self.risk.cost)

    def _walled(self, region: Region) -> Landscape:
        """Keep the chains out of what lies outside Q's support, or belongs to another well."""
        law, draws = self.law, self.regions[0].run.stages[0].chains

        def walled(points: Array) -> Array:
            points = points.reshape(-1, *draws.points.shape[2:])
            risks, own = self.landscape(points), region.log_density(law, points)
            for other in self.regions[1:]:
                risks[other.log_density(law, points) - other.handicap > own] = np.nan
            return np.where(np.isnan(risks), draws.risks.max(), risks)

        return walled


class _JumpsOnPoints(Jumps):
    """For a risk that takes Q's points, and not its models."""

    def risks(self, points: Array) -> Array:
        return self._risk(points)


def merge(law: Law, regions: list[Region]) -> tuple[Mixture, Array]:
    """Join regions into one sample of Q. Also return each one's share of Z at the largest β."""
    if len(regions) == 1:
        return regions[0].mixture, np.ones(1)
    floor = min(region.mixture.risks.min() for region in regions)
    betas = np.unique(np.concatenate([region.mixture.errors[0] for region in regions]))
    errors = np.zeros((len(regions), len(betas)))
    log_z, kept, handicaps = errors - np.inf, [], np.array([[r.handicap] for r in regions])
    for k, (run, (points, risks, log_mass, table), *_) in enumerate(regions):
        densities = np.stack([region.log_density(law, points) for region in regions])
        is_own = ((densities - handicaps).argmax(axis=0) == k) & (densities[0] > -np.inf)
        own_mass = np.where(is_own, log_mass + densities[0] - densities[k], -np.inf)
        kept.append((points[is_own], risks[is_own], own_mass[is_own]))
        for b, beta in enumerate(betas if is_own.any() else ()):
            tilt = -beta * (risks - floor)
            log_z[k, b] = special.logsumexp(own_mass + tilt)
            errors[k, b] = ratio_error(run, own_mass + tilt, log_mass + tilt)
        errors[k] = np.hypot(errors[k], np.interp(betas, *table))
    shares = special.softmax(log_z, axis=0)
    error = np.linalg.norm(shares * errors, axis=0)
    points, risks, log_mass = (np.concatenate(arrays) for arrays in zip(*kept, strict=True))
    # Only the upper half of the risks is scaled to make the total 1: the rest may be anchored.
    mass = np.exp(log_mass)
    is_upper = risks >= np.quantile(risks, 0.5, weights=mass, method="inverted_cdf")
    log_mass[is_upper] += np.log(max(1 - mass @ ~is_upper, 0.25) / (mass @ is_upper))
    upper = [special.softmax(log_mass - beta * (risks - floor)) @ is_upper for beta in betas]
    error = np.hypot(error, 2 * error[0] * np.array(upper))
    return Mixture(points, risks, log_mass, np.stack([betas, error])), shares[:, -1]


def _far_below(risks: Array, beta: float, next_beta: float) -> float:
    """Return a risk that is too low to be the floor of the well that holds most of a sample."""
    low, middle = np.quantile(risks, [0.01, 0.5], method="lower")
    # They lie some 2.3 deviations apart, and a sample lies above its floor by β times its variance.
    return low - (middle - low) * (2 + beta * (middle - low) / 4) - NEGLIGIBLE / 2 / next_beta


def _level_of_fall(run: Run) -> float:
    """Return the level below which a chain first fell into a well, or -inf if none did."""
    for before, after in pairwise(run.stages):
        level = _far_below(before.chains.risks, before.beta, after.beta)
        if before.ess >= FROZEN and after.chains.risks.min() < level:
            return level
    return -np.inf


def _is_sound(risk: Landscape, run: Run) -> bool:
    """Tell whether the chains neither fell into a well, nor were ever stuck in several."""
    for stage in (stage for stage in run.stages if stage.ess < MIXED):
        points, risks = (np.concatenate([part[:, 0], part[:, -1]]) for part in stage.chains)
        # Between two wells, the risk bulges above the chord.
        bulges = risk((points + points[risks.argmin()]) / 2) - (risks + risks.min()) / 2
        if (run.last.beta * bulges > NEGLIGIBLE).any():
            return False
    return _level_of_fall(run) == -np.inf


def _is_rough(risk: Landscape, run: Run, wells: Array, floors: Array) -> bool:
    """Tell whether chains froze in other dips, about as deep: then there are too many to weigh."""
    beta, (points, risks) = run.last.beta, run.last.chains
    heights = [
        hills(risk, points[:, -1], risks[:, -1], *w) for w in zip(wells, floors, strict=True)
    ]
    strays = risks[(beta * np.min(heights, axis=0) > NEGLIGIBLE) & (not run.has_mixed)]
    return len(strays) > 0 and floors[0] > _far_below(strays, beta, beta)


def _is_missed(risk: Landscape, point: Array, floor: float, region: Region) -> bool:
    """Tell whether a run's last records are all far above a well, or behind a hill."""
    beta, risks = region.run.last.beta, region.run.last.chains.risks.ravel()
    offsets = (region.last_points - point).reshape(len(risks), -1)
    nearest = np.vecdot(offsets, offsets).argsort()[:8]
    heights = hills(risk, region.last_points[nearest], risks[nearest], point, floor)
    return bool(floor < _far_below(risks, beta, beta) or (beta * heights > NEGLIGIBLE).all())
