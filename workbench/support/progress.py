"""Showing long work as it goes. Work that ends within a second shows nothing."""

import functools
import sys
import time
import uuid
from collections.abc import Callable
from typing import Generic, Literal, Protocol, TypeVar

from workbench.support.errors import WorkbenchError
from workbench.support.notebook import shell

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.25
_LINE_WIDTH = 79


class PartialResult(Protocol):
    interrupted: bool

    @property
    def status(self) -> str: ...
    def _repr_html_(self) -> str: ...


P = TypeVar("P", bound=PartialResult)

Callback = Callable[[P], object] | Literal[False] | None


class Progress(Generic[P]):
    """Passes each partial result to the user's callback or, with None, draws it."""

    def __init__(self, callback: Callback[P], snapshot: Callable[[], P]) -> None:
        if not (callback is None or callback is False or callable(callback)):
            raise WorkbenchError(f"progress wants a function, False or None, not {callback!r}")
        self._callback, self._snapshot = callback, snapshot
        self._due = time.monotonic() + _QUIET_SECONDS
        self._display, self._drawn = {"display_id": uuid.uuid4().hex}, False

    def close(self) -> None:
        if self._drawn:
            self._draw(None)

    def update(self) -> None:
        if self._callback is None:
            if (start := time.monotonic()) >= self._due:
                self._draw(self._snapshot())
                # A large grid is slow to draw; that must stay a small part of the work.
                self._due = start + max(_REDRAW_SECONDS, 20 * (time.monotonic() - start))
        elif self._callback is not False:
            self._callback(self._snapshot())

    def warn_if_interrupted(self, result: P) -> None:
        """The result may never be displayed, and must not pass for a whole one."""
        if self._callback is None and result.interrupted:
            print(result.status, file=sys.stderr)

    def _draw(self, partial: P | None) -> None:
        """None wipes it, so that a saved notebook does not depend on timing."""
        status = partial.status if partial else ""
        is_first, self._drawn = not self._drawn, True  # an interrupt may come at any point below
        if hasattr(shell(), "kernel"):
            publish = functools.partial(shell().display_pub.publish, transient=self._display)
            if is_first:
                publish({})
            bundle = {"text/plain": status, "text/html": partial._repr_html_()} if partial else {}
            publish(bundle, update=True)
        elif sys.stderr.isatty():  # a log or a pipe gets nothing
            print(f"\r{status[:_LINE_WIDTH]:{_LINE_WIDTH}}\r", end="", file=sys.stderr, flush=True)
