"""Telling C, C++, HIP, CUDA and OpenCL from IR, and from each other. clang reads them."""

import os
import re
from collections.abc import Sequence

from workbench.ir.core import C_FAMILY
from workbench.readers import text as texts
from workbench.support.errors import unknown_name

_SUFFIXES = {".c": "c", ".i": "c", ".hip": "hip", ".cu": "cuda", ".cuh": "cuda", ".cl": "opencl"}
_SUFFIXES |= dict.fromkeys((".cc", ".cpp", ".cxx", ".c++", ".hpp", ".hh", ".ii"), "c++")
_SPELLINGS = {name: name for name in C_FAMILY} | {"cl": "opencl", "cpp": "c++", "cu": "cuda"}
COMMENTS_AND_STRINGS = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""", re.S
)
_KERNEL = re.compile(r"\b__(?:global|device)__\b")
_AMD = re.compile(r"\bhip[/A-Z_]|amdgcn")
_NVIDIA = re.compile(r"\bcuda|__nvvm|_sync\(")
_OPENCL = re.compile(r"\b(?:__kernel|kernel\s+void|get_(?:global|local)_id)\b")
_CXX = re.compile(
    r"::|\btemplate\s*<|\b(?:class|namespace|using|constexpr|auto|operator)\s|\w_cast\s*<"
    r'|#\s*include\s*<\w+>|\bextern\s*""|[(,]\s*(?:const\s+)?(?:float|double|int)\s*&'
)


def language_of(name: str, text: str) -> str | None:
    """None if the text is none of them. A file's suffix says most, and its text the rest."""
    suffix = os.path.splitext(name)[1]
    named = "c++" if suffix == ".C" else _SUFFIXES.get(suffix.lower())
    if named not in (None, "c++"):
        return named
    if not named and suffix.lower() != ".h" and not texts.is_c(text):
        return None
    code = COMMENTS_AND_STRINGS.sub(lambda found: '""' if found[0][0] == '"' else " ", text)
    if _KERNEL.search(code):  # HIP is mostly kept in .cpp files
        return "cuda" if _NVIDIA.search(code) and not _AMD.search(text) else "hip"
    if named:
        return named
    if _OPENCL.search(code):
        return "opencl"
    has_bool = "stdbool" not in code and re.search(r"\bbool\b", code)
    return "c++" if has_bool or _CXX.search(code) else "c"


def chosen_language(flags: Sequence[str]) -> tuple[str | None, tuple[str, ...]]:
    """What `-x` names, and the other flags."""
    language, others, words = None, list[str](), iter(flags)
    for word in words:
        if word.startswith("-x") and others[-1:] != ["-mllvm"]:
            name = word[2:] or next(words, "")
            if name not in _SPELLINGS:
                raise unknown_name("language", name, C_FAMILY)
            language = _SPELLINGS[name]
        else:
            others.append(word)
    return language, tuple(others)
