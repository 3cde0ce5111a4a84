"""rate_distortion against Blahut-Arimoto in numpy, both to a certified gap of 1e-9.

Blahut-Arimoto can need hours. It is stopped once it has taken PATIENCE times as long as we did,
so a ratio marked ">" and the geometric mean understate the lead.
"""

import time

import numpy as np
from _common import best_seconds, report
from threadpoolctl import threadpool_limits

from sklearn_rer.compression import rate_distortion

SHAPES = [(20, 5_000), (50, 20_000), (200, 50_000)]
SLOPES = [1, 5, 30, 300]
PATIENCE = 30


def blahut_arimoto(distortion, source, slope, seconds):
    """Return the least value of rate + slope * distortion that it found, and its gap."""
    deadline = time.perf_counter() + seconds
    least = distortion.min(axis=1)
    A = np.exp(-slope * (distortion - least[:, None]))
    q = np.full(A.shape[1], 1 / A.shape[1])
    while True:
        Z = A @ q
        c = (source / Z) @ A
        gap = np.log(c.max())
        if gap <= 1e-9 or time.perf_counter() > deadline:
            return source @ (slope * least - np.log(Z)), gap
        q *= c
        np.maximum(q, 1e-150, out=q)  # subnormal numbers would slow it down


def compare(shape, slope, rng):
    distortion, source = rng.random(shape), rng.dirichlet(np.full(shape[0], 5.0))
    point = rate_distortion(distortion, source, slope=slope)
    ours = best_seconds(lambda: rate_distortion(distortion, source, slope=slope), repeats=2)
    start = time.perf_counter()
    value, gap = blahut_arimoto(distortion, source, slope, PATIENCE * ours)
    ratio = (time.perf_counter() - start) / ours
    assert -1e-9 <= value - (point.rate + slope * point.distortion) <= gap + 1e-9
    print(
        f"{shape[0]:>3} x {shape[1]:<6} slope {slope:<3}  {1000 * ours:6.1f} ms, "
        f"gap {point.gap:.0e}; "
        f"Blahut-Arimoto {'>' if gap > 1e-9 else ' '}{ratio:.0f}x, gap {gap:.0e}",
        flush=True,
    )
    return ratio


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        ratios = [compare(shape, slope, rng) for shape in SHAPES for slope in SLOPES]
    mean = np.exp(np.mean(np.log(ratios)))
    report("rate_distortion against Blahut-Arimoto", f"at least {mean:.0f}x", "5x", mean >= 5)
