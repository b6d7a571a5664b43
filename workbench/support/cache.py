"""The cache for whatever holds snapshots. Each use has a number of entries; all share a size.

A value states its size in lines of IR by having a `line_count`, and must hash by identity.
"""

import functools
import threading
import weakref
from collections.abc import Callable, Collection
from typing import Any, ParamSpec, TypeVar, cast

from workbench.support import limits

_P = ParamSpec("_P")
_T = TypeVar("_T")

_DEPTH = 2  # a list of steps, a step, its snapshots
_LONG = 32  # a longer collection is taken to hold one kind of thing
_PLAIN = {str, int, float, bool, frozenset, type(None)}  # most of what a key is made of

_caches: weakref.WeakSet[Any] = weakref.WeakSet()
_sizes: dict[weakref.ref[Any], int] = {}  # of the living snapshots that the caches have met
_lock = threading.RLock()


def snapshot_cache(entries: int) -> Callable[[Callable[_P, _T]], Callable[_P, _T]]:
    """`functools.lru_cache`, which alone would keep that many snapshots however large they are."""

    def decorate(function: Callable[_P, _T]) -> Callable[_P, _T]:
        @functools.lru_cache(entries)
        @functools.wraps(function, updated=())
        def cached(*arguments: Any, **keywords: Any) -> _T:
            result = function(*arguments, **keywords)
            _admit(_snapshots_in((result, *arguments, *keywords.values()), _DEPTH))
            return result

        with _lock:
            _caches.add(cached)
        return cast("Callable[_P, _T]", cached)

    return decorate


def _admit(snapshots: list[Any]) -> None:
    """Empty every cache if the living snapshots that they have met are too large together."""
    with _lock:
        if all(weakref.ref(each) in _sizes for each in snapshots):
            return
        sizes = {weakref.ref(each, _forget): each.line_count for each in snapshots}
        _sizes.update(sizes)
        if sum(_sizes.copy().values()) > limits.MAX_CACHED_LINES:
            _sizes.clear()
            _sizes.update(sizes)
            for cache in _caches:
                cache.cache_clear()


def _forget(dead: weakref.ref[Any]) -> None:
    _sizes.pop(dead, None)


def _snapshots_in(values: Collection[Any], depth: int) -> list[Any]:
    """Those among the values, and among their items and attributes down to that depth."""
    found = []
    for value in values:
        if type(value) in _PLAIN:
            pass
        elif hasattr(type(value), "line_count"):
            found.append(value)
        elif depth:
            found += _snapshots_in(_parts_of(value), depth - 1)
        if not found and len(values) > _LONG:
            break
    return found


def _parts_of(value: object) -> Collection[Any]:
    if isinstance(value, tuple | list):
        return value
    # A copy, because another thread may add a cached property meanwhile.
    return list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
