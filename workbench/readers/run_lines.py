"""The RUN lines of LLVM's tests. They are read for their settings, and never run."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from workbench.readers.llvm.spellings import amd_chip_in

_RUN = re.compile(r"^[ \t]*(?:;+|//+)[ \t]*RUN:(.*)", re.M)
_DEFINE = re.compile(r"^[ \t]*(?:;+|//+)[ \t]*(?:RE)?DEFINE:\s*(%\{[\w:-]+\})\s*=(.*)", re.M)
_TEST_ARGS = re.compile(r"^[ \t]*;+[ \t]*TEST-ARGS:(.*)", re.M)
_SUBSTITUTION = re.compile(r"%\{[\w:-]+\}")
_WORD = re.compile(r"""(?:[^\s"'|&;]|"[^"]*"|'[^']*')+|[|&;]+""")
_TOOL = re.compile(r"(?:.*[/\\])?%?(llc|opt|lli|mlir-opt|\w+-opt)(?:-\d+|\.exe)?")
_PASS_OPTION = re.compile(r"(?<![-\w])(?:chip|chipset|arch|triple|target)=([-\w.:]+)")
_NVIDIA_OPTION = re.compile(r"\bchip=(sm_\w+)")
_TAKES_A_VALUE = re.compile(
    r"m(triple|cpu|attr|arch)|fp-contract|denormal-.*|matrix-default-layout"
)


class RunLine(NamedTuple):
    line: int
    command: str
    tools: tuple[str, ...]
    options: Mapping[str, str]  # without their dashes; a switch has the empty string


def disabled_inputs(text: str) -> list[str]:
    """Of "poison" and "undef", those that a test of Alive2's says no input is."""
    arguments = " ".join(_TEST_ARGS.findall(text)) if "TEST-ARGS" in text else ""
    return [word for word in ("poison", "undef") if f"-disable-{word}-input" in arguments]


def run_lines(text: str) -> list[RunLine]:
    """Those that call one of LLVM's compilers; the rest only prepare or compare files."""
    if "RUN:" not in text:
        return []
    definitions: dict[str, str] = {}
    found, command, first, number, position = [], "", 0, 1, 0
    for each in sorted([*_RUN.finditer(text), *_DEFINE.finditer(text)], key=re.Match.start):
        number, position = number + text.count("\n", position, each.start()), each.start()
        if each.re is _DEFINE:
            definitions[each[1]] = each[2].strip()
            continue
        first = first if command else number
        command += " " + each[1].strip()
        if command.endswith("\\"):
            command = command[:-1]
            continue
        for _ in range(3):  # a definition may use others
            command = _SUBSTITUTION.sub(lambda use: definitions.get(use[0], use[0]), command[:9999])
        found.append(_read(first, " ".join(command.split())))
        command = ""
    return [each for each in found if each.tools]


def without_run_lines(text: str) -> str:
    return _RUN.sub("", text)


def _read(number: int, command: str) -> RunLine:
    words = [re.sub(r"[\"']", "", word) for word in _WORD.findall(command)]
    tools, options, in_tool = [], dict[str, str](), False
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word[:1] in ("|", "&", ";"):
            in_tool = False
        elif not in_tool and (tool := _TOOL.fullmatch(word)):
            if "llc" in tools:  # llc gives no IR, so this tool belongs to another command
                break
            tools.append(tool[1])
            in_tool = True
        elif in_tool and (chip := _chip_in_pass_options(word)):
            options["mcpu"] = chip
        elif in_tool and word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            value = following if not equals and _TAKES_A_VALUE.fullmatch(name) else value
            is_added = name == "mattr" and name in options
            options[name] = f"{options[name]},{value}" if is_added else value
    return RunLine(number, command, tuple(tools), options)


def _chip_in_pass_options(word: str) -> str | None:
    """Of `--convert-amdgpu-to-rocdl=chipset=gfx90a`, and of its later spellings."""
    if nvidia := _NVIDIA_OPTION.search(word):
        return nvidia[1]
    return next(filter(None, map(amd_chip_in, _PASS_OPTION.findall(word))), None)
