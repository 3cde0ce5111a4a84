"""A one-line progress bar on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_WIDTH = 30


def progress(items: Iterable[T], total: int, label: str, *, show: bool = True) -> Iterator[T]:
    """Yield the items and redraw the bar as each arrives."""
    for done, item in enumerate(items, start=1):
        if show:
            bar = "#" * (_WIDTH * done // total)
            end = "\n" if done == total else ""
            print(f"\r{label} [{bar:<{_WIDTH}}] {done}/{total}", end=end, file=sys.stderr)
        yield item
