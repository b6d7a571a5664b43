"""Colours and type. JupyterLab strips `<style>` and `var(...)` from untrusted notebooks, so all
styles are inline, text keeps the theme's colour, and meaning is carried by translucent tints and
by marks. Blue and orange stand where red and green would, for those who cannot tell them apart.
"""

from typing import Literal

Tone = Literal["plain", "good", "bad", "warning", "muted"]

MONO = "font-family:Menlo,Consolas,'DejaVu Sans Mono',monospace;font-size:12px;line-height:1.5"
RULE = "rgba(128,128,128,0.35)"

TINTS: dict[Tone, str] = {
    "plain": "transparent",
    "good": "rgba(30,136,229,0.16)",
    "bad": "rgba(239,108,0,0.22)",
    "warning": "rgba(251,192,45,0.22)",
    "muted": "rgba(128,128,128,0.12)",
}
STRONG_TINTS: dict[Tone, str] = {"good": "rgba(30,136,229,0.38)", "bad": "rgba(239,108,0,0.42)"}
RICH_STYLES: dict[Tone, str] = {
    "plain": "",
    "good": "blue",
    "bad": "red",
    "warning": "yellow",
    "muted": "dim",
}

# Okabe and Ito's palette, with two greys; each shows on a white and on a dark page.
SERIES = (
    "#0072b2",
    "#56b4e9",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#d55e00",
    "#d6c92f",
    "#777777",
    "#aaaaaa",
)

VERDICT_TONES: dict[str, Tone] = {
    "identical": "good",
    "permitted": "warning",
    "miscompile": "bad",
    "unchecked": "muted",
}
