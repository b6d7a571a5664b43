"""`Workbench`: the screen as a notebook sees it."""

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from workbench.loading.load import example
from workbench.passes.llvm import all_names
from workbench.pipeline.registry import PassLike
from workbench.pipeline.trace import Trace
from workbench.support import notebook
from workbench.support.errors import WorkbenchError, unknown_name
from workbench.views.document import Document
from workbench.views.pipeline.reproduce import as_command
from workbench.widgets import drafts, own_passes
from workbench.widgets.actions import perform
from workbench.widgets.model import Model
from workbench.widgets.pane import ScreenBox
from workbench.widgets.screen import Screen
from workbench.widgets.state import State, entries_of, source_fields
from workbench.widgets.tabs import TABS


def _setting(name: str) -> Any:
    def get(self: "Workbench") -> object:
        return getattr(self._model.state, name)

    return property(get, lambda self, value: self._act("set", name, value))


class Workbench(ScreenBox):
    """Live controls on a program: anything that `load` takes.

    `source`, `passes`, `target`, `denormals`, `contract`, `backend_fusion`, `flags` and `tab` can
    be read and set. A mistake raises nothing: it shows on the screen, and in `error`.
    """

    target = _setting("target")
    denormals = _setting("denormals")
    contract = _setting("contract")
    backend_fusion = _setting("backend_fusion")
    flags = _setting("flags")

    def __init__(
        self,
        source: object = None,
        passes: PassLike | Iterable[PassLike] | None = None,
        *,
        target: str | None = None,
        denormals: str | None = None,
        contract: str | None = None,
        backend_fusion: bool = True,
        flags: str | None = None,
        tab: str = "Why",
    ) -> None:
        fields = source_fields(example("muladd") if source is None else source)
        # What is left at its default does not overrule the settings of a trace given as the source.
        given: dict[str, Any] = {
            "entries": entries_of(passes),
            "target": target,
            "denormals": denormals,
            "contract": contract,
            "backend_fusion": None if backend_fusion else False,
            "flags": flags,
        }
        self._model = Model(State(**fields | {k: v for k, v in given.items() if v is not None}))
        self._model.see(tab=_tab_named(tab))
        self._screen = Screen(self._model, functools.partial(self._act, is_from_page=True))
        super().__init__(self._screen.children)
        self.add_class("wb-bench")
        self._variables, self._digests = own_passes.in_notebook(), self._digests_now()
        if shell := notebook.shell():
            _after_each_cell(shell, self._follow_variables)
        self._origin, self._has_draft = drafts.origin_of(self._model.state), False
        self._stored: object = None
        self._screen.editor.introduce(self.model_id, self._origin)
        self._act("restore", notebook.cell_metadata().get("workbench"))

    @property
    def source(self) -> str:
        """The text in the editor. Set it to anything that `load` takes."""
        return self._model.state.text()

    @source.setter
    def source(self, source: object) -> None:
        self._act("open", source)

    @property
    def passes(self) -> list[PassLike]:
        """Those that are switched on, in order."""
        return self._model.state.passes()

    @passes.setter
    def passes(self, passes: PassLike | Iterable[PassLike] | None) -> None:
        self._act("set", "passes", passes)

    @property
    def tab(self) -> str:
        return self._model.look.tab

    @tab.setter
    def tab(self, name: str) -> None:
        self._act("see", "tab", _tab_named(name))

    @property
    def trace(self) -> Trace:
        """The result of the present settings. It raises `error`, if there is one."""
        return self._screen.scene_of(self._model.state, self._model.look).trace

    @property
    def error(self) -> WorkbenchError | None:
        try:
            _ = self.trace
        except WorkbenchError as error:
            return error
        return None

    def pin(self) -> None:
        """Keep the present result as A, for the Compare tab."""
        if self.error is None:
            self._act("pin")

    def undo(self) -> None:
        self._act("undo")

    def redo(self) -> None:
        self._act("redo")

    def wait(self) -> None:
        """Return when the slow parts of the screen have been filled in."""
        self._screen.jobs.wait()

    def as_python(self) -> str:
        """A cell that gives `trace` again."""
        return own_passes.as_cell(self.trace)

    def as_command(self) -> str:
        """The `workbench opt` line that does the same."""
        return as_command(self.trace)

    def _static_view(self) -> Document:
        """In an open notebook the page brings it up to date; elsewhere it must be final."""
        if not notebook.is_watched():
            self.wait()
        return self._screen.still

    def _act(self, *action: Any, is_from_page: bool = False) -> None:
        """Every change comes through here. Jupyter would swallow an exception from a callback."""
        screen, model, failure = self._screen, self._model, None
        if action == ("stop",):
            screen.jobs.stop()
            return
        with screen.jobs.lock:
            try:
                if action[0] == "restore":
                    self._restore(*action[1:])
                else:
                    perform(screen, *action)
            except Exception as error:
                failure = error
        screen.refresh(failure)
        if is_from_page and action[0] not in ("see", "line"):
            self._has_draft, screen.editor.draft = True, drafts.draft_of(model)

    def _restore(self, stored: object, is_unsent: bool = False) -> None:
        """The page may know a later draft than the one that came with the cell."""
        if is_unsent or (stored != self._stored and not self._has_draft):
            self._stored = stored
            drafts.restore(self._model, self._origin, stored)

    def _follow_variables(self) -> None:
        """After a cell, which may have defined a pass, or changed what one depends on."""
        screen, model = self._screen, self._model
        before, now, state = self._variables, own_passes.in_notebook(), model.state
        with screen.jobs.lock:
            if now != before:
                self._variables = now
                screen.controls.offer_passes(list(now), all_names())
                model.renew_passes(lambda given: own_passes.renewed(given, before, now))
            digests, self._digests = self._digests, self._digests_now()
            is_outdated = not self._digests.items() <= digests.items()
            if is_outdated:
                screen.forget()
        if is_outdated or model.state != state:
            screen.refresh()

    def _digests_now(self) -> dict[object, object]:
        return {each: own_passes.digest_of(each) for each in self._model.own_passes()}


def _tab_named(name: str) -> str:
    if str(name).title() not in TABS:
        raise unknown_name("tab", name, TABS)
    return name.title()


def _after_each_cell(shell: Any, method: Callable[[], None]) -> None:
    """Call the method after each cell, without keeping its object alive."""
    weak = weakref.WeakMethod(method)

    def call(_: object) -> None:
        if alive := weak():
            alive()
        else:
            shell.events.unregister("post_run_cell", call)

    shell.events.register("post_run_cell", call)
