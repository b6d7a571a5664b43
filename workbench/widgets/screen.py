"""The order in which the screen is drawn: first the panes, then whatever takes longer.

A change dims every result at once. Each is drawn by whichever thread works it out, and is
bright again only then.
"""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from workbench.passes.llvm import all_names
from workbench.pipeline.opening import choices
from workbench.support.errors import SourceError, WorkbenchError
from workbench.support.garbage_collector import collector_paused
from workbench.views.document import Block, Document, Folded, Paragraph
from workbench.views.pipeline.counts import ir_bars, machine_bars
from workbench.widgets import answers, bars, cycles, own_passes
from workbench.widgets.code_panes import Code, assembly_pane, diff_pane
from workbench.widgets.elements import button
from workbench.widgets.installer import Installer, error_box
from workbench.widgets.jobs import Job, Jobs, Superseded
from workbench.widgets.layout import Layout
from workbench.widgets.links import links_of
from workbench.widgets.model import Look, Model
from workbench.widgets.pane import Pane
from workbench.widgets.pass_row import bare_row, pass_options, pass_row
from workbench.widgets.results import Results
from workbench.widgets.scene import Scene
from workbench.widgets.state import State
from workbench.widgets.still import failed_picture, still_picture
from workbench.widgets.tabs import TABS
from workbench.widgets.tabs.panel import Live, Panel, saying

_FIRST_PICTURE_SECONDS = 0.3  # how long the panes have the processor to themselves
_HEAD_START_SECONDS = 0.003  # for the IR to reach LLVM, before the diff takes the interpreter
_QUIET_SECONDS = 0.15  # after a keystroke, before slow work starts
_LARGEST_STILL_TAB = 200_000  # characters


class Screen(Layout):
    def __init__(self, model: Model, act: Callable[..., None]) -> None:
        super().__init__(act)
        self.model, self.known, self.jobs = model, Results(), Jobs()
        self.installer = Installer(self.notice, self._start_over)
        self.still = Document(Paragraph("The workbench had no result yet.", "muted"))
        self.scene: Scene | None = None  # the last one with a result
        self.last_drawn: tuple[State, Look] | None = None

    def scene_of(self, state: State, look: Look) -> Scene:
        """It raises what is wrong with the state."""
        trace = self.known.get(("trace", state), state.trace)
        return Scene(state, look, trace, self.model.pinned, self.known)

    def forget(self) -> None:
        """The same state may now give another result."""
        self.known, self.last_drawn = Results(), None

    def refresh(self, failure: Exception | None = None) -> None:
        """Draw it all again. `failure` is that of the last action, if it had one."""
        with self.jobs.lock:
            model = self.model
            state, look = model.state, model.look
            drawing = _Drawing(self, state, look, failure, is_typing=model.typing)
            job = self.jobs.start(drawing.run, (state, self.known))
            self._dim(state, look)  # while LLVM reads the text; the job cannot draw before
        job.drawn.wait(_FIRST_PICTURE_SECONDS)
        with contextlib.suppress(Superseded), job.drawing():
            self._show_controls(is_drawn=job.drawn.is_set())

    def _start_over(self) -> None:
        with self.jobs.lock:
            self.forget()
        self.refresh()

    def _dim(self, state: State, look: Look) -> None:
        def subject(state: State, look: Look) -> object:
            return state, look.step, look.part, look.function

        before, self.last_drawn = self.last_drawn, (state, look)
        is_other = before is None or subject(*before) != subject(state, look)
        for pane in self.results if is_other else [self.panel]:
            pane.stale = True
        if is_other:
            self.editor.links, self.editor.problem = {}, {}
        if before is None or before[1].tab != look.tab:
            self.tabs.html, self.panel.html = bars.tab_bar(TABS, look.tab), ""
            self.charts.layout.display = None if TABS[look.tab].has_charts else "none"
            self.show_lanes(None)
        self.status.html = bars.WORKING

    def _show_controls(self, *, is_drawn: bool) -> None:
        model, state = self.model, self.model.state
        self.controls.show_state(model)
        self.buttons.html, self.source_title.html = bars.buttons(model), bars.source_title(model)
        self.editor.show(state)
        # Without this, a pass that never ends could not be removed.
        if not (is_drawn or model.typing or state.is_built) and state.entries is not None:
            self.passes.html = bare_row(state.entries, model.look)


class _Drawing:
    """One moment of the model on its way to the screen."""

    def __init__(
        self, screen: Screen, state: State, look: Look, failure: Exception | None, is_typing: bool
    ) -> None:
        self.screen, self.state, self.look = screen, state, look
        self.failure, self.is_typing = failure, is_typing
        self.answers: dict[Pane, answers.Answer] = {}
        self.tab: Block | None = None
        self.charts: list[Block] = []
        self.assembly = Code("")

    def run(self, job: Job) -> None:
        self.job, screen = job, self.screen
        try:
            status = self._draw()
        except KeyboardInterrupt:
            if screen.known.slot("trace", self.state).result is None:
                self._draw_failure(WorkbenchError("Stopped before the passes had finished."))
            status = ""
        except Exception as error:
            job.errors.append(error)
            status = ""
        job.drawn.set()
        job.join()
        with job.drawing():
            if job.errors:
                screen.banner.html, status = error_box(job.errors[0]), "Some results are missing"
            if job.is_stopped or not status:
                status = "Stopped. " + button("Go on", "again")
            screen.status.html = bars.idle(status)

    def _draw(self) -> str:
        """Returns the text for the status line."""
        screen, job = self.screen, self.job
        try:
            # LLVM compiles in its own process while garbage is collected and the diff is drawn.
            with collector_paused():
                scene = screen.scene_of(self.state, self.look)
                compiling = job.fork(self._draw_assembly, scene)
                compiling.join(_HEAD_START_SECONDS)
        except WorkbenchError as error:
            self._draw_failure(error)
            return "The dimmed results are from before the mistake"
        diff = diff_pane(scene)
        self._put(screen.diff, diff.html)
        compiling.join(_FIRST_PICTURE_SECONDS / 2)
        self._draw_passes(scene)
        job.drawn.set()
        job.pause(_QUIET_SECONDS if self.is_typing else 0)
        job.fork(self._draw_tab, scene)
        job.fork(self._draw_verdicts, scene)
        job.fork(self._draw_links, scene, diff, compiling)
        self._draw_menus(scene)
        self._answer(screen.changed, answers.what_changed(scene))
        self._draw_costs(scene)
        job.join(job.fork(self._draw_cycles, scene))
        if not job.errors and not job.is_stopped:
            self._keep(self._still(scene))
        if scene.is_quick or scene.is_text_dump:
            return "Results are up to date"
        return "Large module: " + button("check and count", "see", "thorough", True)

    def _draw_assembly(self, scene: Scene) -> None:
        self.assembly = assembly_pane(scene)
        self._put(self.screen.assembly, self.assembly.html)

    def _draw_passes(self, scene: Scene) -> None:
        screen, entries = self.screen, scene.entries
        with self.job.drawing():
            screen.scene, screen.model.last_listed = scene, entries
            screen.banner.html = error_box(self.failure) if self.failure else ""
            screen.options.html = pass_options(entries, self.look)
        if not self.is_typing:  # its badges would come and go with each key
            self._put(screen.passes, pass_row(scene))

    def _draw_menus(self, scene: Scene | None) -> None:
        state, controls, text = self.state, self.screen.controls, self.state.text()
        key = "choices", text, state.part
        offered = self.screen.known.get(key, lambda: choices(text, state.part))
        llvms = all_names()
        with self.job.drawing():
            controls.offer_passes(list(own_passes.in_notebook()), llvms)
            controls.show_choices(state, offered)
            if scene:
                module = None if scene.is_text_dump else scene.trace.start
                controls.show_functions(module, scene.function, state.matrix_layout)

    def _draw_links(self, scene: Scene, diff: Code, compiling: threading.Thread) -> None:
        compiling.join(_FIRST_PICTURE_SECONDS)
        if compiling.is_alive():
            self._put_links(links_of(scene, diff, Code("")))
            compiling.join()
        self._put_links(links_of(scene, diff, self.assembly))

    def _draw_verdicts(self, scene: Scene) -> None:
        for step in scene.steps if scene.is_quick else ():
            if scene.is_judged(step) and not scene.is_checked(step):
                scene.verdict(step, None)
                if not self.is_typing:
                    self._put(self.screen.passes, pass_row(scene))
        self._answer(self.screen.numbers, answers.whether_numbers_moved(scene))
        for step in scene.trace.steps if scene.is_quick else ():
            if scene.is_judged(step):
                scene.verdict(step, None)
        self._put(self.screen.passes, pass_row(scene))

    def _draw_costs(self, scene: Scene) -> None:
        self._answer(self.screen.cost, answers.what_it_costs(scene))
        trace, function = scene.trace, scene.function
        if not scene.is_dump:
            self.charts.append(ir_bars(trace, function))
        if scene.is_quick and not scene.is_dump:
            self.charts.append(scene.get("bars", lambda: machine_bars(trace, function), function))
        self._put(self.screen.charts, Document(*self.charts).html() if self.charts else "")

    def _draw_cycles(self, scene: Scene) -> None:
        """They stay out of the still picture, which is the same with and without llvm-mca."""
        screen = self.screen
        if scene.is_quick:
            self._put(screen.cost, answers.with_cycles(scene, self.answers[screen.cost]).html())
        if scene.is_quick and self.charts:
            self._put(screen.charts, Document(*self.charts).html() + cycles.chart(scene))

    def _draw_tab(self, scene: Scene, *, stale: bool = False) -> None:
        screen, job = self.screen, self.job

        def show(panel: Panel) -> None:
            html = panel.html()
            with contextlib.suppress(Superseded), job.drawing():
                screen.panel.show(html, stale=stale)
                screen.show_lanes(panel.lanes)

        live = Live(show, lambda: not job.superseded.is_set(), lambda: job.is_stopped)
        try:
            panel = TABS[self.look.tab].draw(scene, live)
        except WorkbenchError as error:
            panel = Panel(controls=error_box(error))
        self.tab = panel.view
        show(panel)

    def _draw_failure(self, error: WorkbenchError) -> None:
        screen, state, look = self.screen, self.state, self.look
        with self.job.drawing():
            kept = "Your text and settings are kept."
            screen.banner.html = error_box(self.failure or error, kept)
            if isinstance(error, SourceError) and error.file == state.title:
                place = {"line": error.line, "column": error.column}
                screen.editor.problem = place | {"cause": error.cause}
            entries = screen.model.last_listed if state.entries is None else state.entries
            entries = () if state.is_built else entries
            if not (self.is_typing and screen.passes.html):  # a shorter row would move the editor
                screen.passes.show(bare_row(entries, look))
            screen.options.html = pass_options(entries, look)
            earlier, is_blank = screen.scene, not screen.panel.html
        self.job.drawn.set()
        self._keep(failed_picture(state.text(), str(error)))
        self._draw_menus(None)
        if earlier and is_blank and not TABS[look.tab].is_long:
            self._draw_tab(replace(earlier, look=replace(earlier.look, tab=look.tab)), stale=True)
        elif is_blank:
            self._put(screen.panel, saying("This waits until the mistake is mended.").html())

    def _still(self, scene: Scene) -> Document:
        screen = self.screen
        said = [self.answers[each] for each in (screen.changed, screen.numbers, screen.cost)]
        tab = self.tab if self.tab and len(self.tab.html()) < _LARGEST_STILL_TAB else None
        below = [Folded(self.look.tab, tab, open=True)] if tab else []
        return still_picture(scene, said, [*below, *self.charts])

    def _keep(self, still: Document) -> None:
        bundle = {"text/html": still.html(), "text/plain": still.text()}
        with self.job.drawing():
            self.screen.still, self.screen.editor.still = still, bundle

    def _answer(self, pane: Pane, answer: answers.Answer) -> None:
        self.answers[pane] = answer
        self._put(pane, answer.html())

    def _put_links(self, links: dict[str, Any]) -> None:
        with self.job.drawing():
            self.screen.editor.links = links

    def _put(self, pane: Pane, html: str) -> None:
        with self.job.drawing():
            pane.show(html)
