"""The divergences that have a name."""

from ..._support.checks import check_choice
from .._base_profile import Depth
from .base import Divergence
from .chi_squared import ChiSquared
from .hellinger import Hellinger
from .jeffreys import Jeffreys
from .jensen_shannon import JensenShannon
from .kl import KL
from .reverse_kl import ReverseKL

__all__ = ["DIVERGENCES", "Depth", "is_gibbs", "resolve_divergence"]

DIVERGENCES: dict[str, Divergence] = {
    kind.name: kind() for kind in (KL, ReverseKL, Jeffreys, JensenShannon, Hellinger, ChiSquared)
}


def is_gibbs(divergence: Divergence) -> bool:
    """Tell whether the solution is Type-I's, which some solvers alone can give."""
    return isinstance(divergence, KL)


def resolve_divergence(divergence: object, argument: str = "divergence") -> Divergence:
    """Return the divergence of this name, or the object itself. "gibbs" also names "kl"."""
    if isinstance(divergence, Divergence):
        return divergence
    if isinstance(divergence, type) and issubclass(divergence, Divergence):
        raise ValueError(f"{argument} must be an instance: write {divergence.__name__}().")
    if isinstance(divergence, str) and divergence == "gibbs":
        divergence = "kl"
    return DIVERGENCES[check_choice(argument, divergence, DIVERGENCES)]
