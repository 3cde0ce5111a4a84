"""Clones whose randomness we control."""

from typing import Any

from sklearn.base import clone


def seed_names(estimator: Any, *, keep_own: bool = False) -> list[str]:
    """List the ``random_state`` parameters, nested ones too."""
    return [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (value is None or not keep_own)
    ]


def reseeded(estimator: Any, names: list[str], seed: int) -> Any:
    """Clone, and give each of the named parameters its own seed."""
    return clone(estimator).set_params(**{name: int(seed) + n for n, name in enumerate(names)})


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone, and seed whatever the user left unseeded."""
    return reseeded(estimator, seed_names(estimator, keep_own=True), seed)
