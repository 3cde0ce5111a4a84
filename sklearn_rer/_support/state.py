"""What a pickle holds: public classes at their public paths, a format number, and plain values.

A private object inside a public one is a *part*. It is stored as a dict of its attributes under a
tag, so its class may move or change its name. The tags and the attributes' names are the format.
"""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

FORMAT = 2
_FORMAT_KEY, _TAG_KEY = "__format__", "__part__"

type State = dict[str, Any]

#: By format, what turns an object's state into that of the next format.
upgrades: dict[int, Callable[[Any, State], State]] = {}
_parts: dict[str, type] = {}
_tags: dict[type, str] = {}


def stored[Class: type](module: str) -> Callable[[Class], Class]:
    """Mark a public class of this public module. Cached properties are not stored."""

    def mark(cls: Any) -> Any:
        # doctest looks for a method's examples only in the module that the method names.
        for member in vars(cls).values():
            function = getattr(member, "__func__", member)
            if inspect.isfunction(function) and function.__module__ == cls.__module__:
                function.__module__ = module
        del cls.__firstlineno__  # inspect would look for that line in the public module
        cls.__module__ = module
        if not issubclass(cls, tuple):
            cls.__getstate__, cls.__setstate__ = _get_state, _set_state
        return cls

    return mark


def part[Class: type](tag: str) -> Callable[[Class], Class]:
    """Mark a private class whose instances are attributes of stored objects, or of other parts."""

    def mark(cls: Class) -> Class:
        _parts[tag], _tags[cls] = cls, tag
        return cls

    return mark


def _get_state(self: Any) -> State:
    return _pack(self) | {_FORMAT_KEY: FORMAT}


def _set_state(self: Any, state: State) -> None:
    state = dict(state)
    found = state.pop(_FORMAT_KEY, 1)
    if found > FORMAT:
        raise ValueError(
            f"This {type(self).__name__} was stored in format {found}, and this release of "
            f"sklearn_rer reads formats up to {FORMAT}. Upgrade sklearn_rer to load it."
        )
    for older in range(found, FORMAT):
        state = upgrades[older](self, state)
    _unpack(self, state)


def _pack(owner: Any) -> State:
    return {
        name: _pack(value) | {_TAG_KEY: _tags[type(value)]} if type(value) in _tags else value
        for name, value in vars(owner).items()
        if not isinstance(getattr(type(owner), name, None), cached_property)
    }


def _unpack(owner: Any, state: State) -> Any:
    """Fill the owner's attributes, then call its `_restore` if it has one."""
    for name, value in state.items():
        if isinstance(value, dict) and _TAG_KEY in value:
            value = dict(value)
            value = _unpack(object.__new__(_parts[value.pop(_TAG_KEY)]), value)
        vars(owner)[name] = value
    if hasattr(type(owner), "_restore"):
        owner._restore()
    return owner
