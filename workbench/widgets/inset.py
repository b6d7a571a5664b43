"""The place for a widget that belongs to one tab."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import ipywidgets

_T = TypeVar("_T")


class Inset:
    """The widget is kept while it is hidden, so what the user chose in it is kept too."""

    def __init__(self) -> None:
        self.box = ipywidgets.VBox()
        self._subject: object = None
        self._lock = threading.Lock()

    def show(self, subject: _T | None, make: Callable[[_T], Any]) -> None:
        with self._lock:
            if subject != self._subject:
                for old in self.box.children:
                    old.close()
                self._subject = subject
                self.box.children = [] if subject is None else [make(subject)]
