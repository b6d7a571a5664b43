"""The Lanes tab: the lane map of a matrix instruction in the result."""

import threading

import ipywidgets

from workbench.pipeline.lane_map import LaneMap
from workbench.pipeline.matrix_cores import lane_maps
from workbench.views.document import Paragraph
from workbench.widgets.lanes import LanePicker
from workbench.widgets.pane import select, toolbar
from workbench.widgets.scene import Scene

_NONE = (
    "The result has no matrix instruction that {target} runs. Try the example gemm_tile_f16, or "
    "half_tile on gfx942 with as-kernel, matrix-to-mfma and select-mfma."
)


class LanesTab:
    def __init__(self) -> None:
        self.box = ipywidgets.VBox(layout={"display": "none"})
        self._shown: LaneMap | None = None
        self._lock = threading.Lock()

    def draw(self, scene: Scene) -> None:
        maps = lane_maps(scene.trace.module, scene.trace.target)
        titles = {each.title: each for each in maps}
        chosen = titles.get(scene.look.lanes) or next(iter(maps), None)
        if chosen is None:
            scene.show(Paragraph(_NONE.format(target=scene.trace.target)).html())
        else:
            choice = select("Instruction", {t: t for t in titles}, chosen.title, "see", "lanes")
            scene.show(toolbar(choice * (len(maps) > 1)))
        with self._lock:
            if chosen != self._shown:
                for old in self.box.children:
                    old.close()
                self._shown, self.box.children = chosen, [LanePicker(chosen)] if chosen else []
