"""A piece of HTML drawn in Python, whose clicks, drags and keys come back as named actions."""

import json
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import traitlets

_HERE = Path(__file__).parent


class Pane(anywidget.AnyWidget):
    _esm = (_HERE / "pane.js").read_text(encoding="utf-8")
    _css = (_HERE / "pane.css").read_text(encoding="utf-8")

    html = traitlets.Unicode().tag(sync=True)

    def __init__(self, act: Callable[..., None]) -> None:
        super().__init__()

        def received(_: object, message: dict[str, Any], __: object) -> None:
            act(*message["action"])

        self.on_msg(received)


def action(*parts: object) -> str:
    """The attribute that makes an element send this; an input adds its value."""
    return f'data-action="{escape(json.dumps(parts))}"'


def button(
    label: str, *parts: object, pressed: bool | None = None, enabled: bool = True, hint: str = ""
) -> str:
    state = "" if pressed is None else f' aria-pressed="{str(pressed).lower()}"'
    state += f' title="{escape(hint)}" aria-label="{escape(hint)}"' if hint else ""
    state += "" if enabled else " disabled"
    key = escape(hint or label)
    return f'<button data-key="{key}" {action(*parts)}{state}>{escape(label)}</button>'


def select(label: str, options: Mapping[str, str], value: str, *parts: object) -> str:
    """`options` maps each value to its text."""
    listed = "".join(
        f'<option value="{escape(key)}"{" selected" * (key == value)}>{escape(text)}</option>'
        for key, text in options.items()
    )
    return _labelled(
        label, f'<select data-key="{escape(label)}" {action(*parts)}>{listed}</select>'
    )


def text_box(label: str, value: str, *parts: object, example: str = "", wide: bool = False) -> str:
    attributes = (
        f'value="{escape(value)}" placeholder="{escape(example)}" size="{60 if wide else 14}"'
    )
    return _labelled(label, f'<input data-key="{escape(label)}" {action(*parts)} {attributes}>')


def check_box(label: str, value: bool, *parts: object) -> str:
    box = f'<input type="checkbox" data-key="{escape(label)}" {action(*parts)}{" checked" * value}>'
    return f"<label>{box}{escape(label)}</label>"


def toolbar(*items: str) -> str:
    return f'<div class="wb-toolbar">{"".join(items)}</div>' if any(items) else ""


def _labelled(label: str, control: str) -> str:
    return f"<label>{escape(label)} {control}</label>"
