"""The float multiplies, adds and multiply-adds in assembly, told apart by how they round."""

import re
from collections import Counter

from workbench.llvm.assembly import Assembly, kind_of_line

_MAD = re.compile(r"v_(mad|mac|madak|madmk)_(legacy_|mix\w*_)?f(16|32)")
_FMA = re.compile(r"vfn?m(add|sub)|b?fn?m(add|sub|l[as]|ad\b|sb\b)|fma\.|[sv]_(pk_|dual_)?fma")
_FMA_CALL = re.compile(r"\t(?:callq?|jmp|bl?|tail)\s+_?(fma[fl]?)\b")
_SCALAR_UNIT = re.compile(r"s_(mul|add|sub)_f\d")
# RDNA 3 issues two instructions from one line.
_SECOND_OF_PAIR = re.compile(r" :: (\w+)")


def float_arithmetic(assembly: Assembly) -> Counter[tuple[str, str]]:
    """How many there are of each form and mnemonic. The forms are those of `form_of`."""
    return Counter(
        found for _, mnemonic, line in assembly.instructions() for found in forms_in(mnemonic, line)
    )


def forms_in(mnemonic: str, line: str) -> list[tuple[str, str]]:
    if call := _FMA_CALL.match(line):
        return [("fma", f"call {call[1]}")]
    mnemonics = (mnemonic, *_SECOND_OF_PAIR.findall(line))
    return [(form, each) for each in mnemonics if (form := form_of(each))]


def form_of(mnemonic: str) -> str | None:
    """fma (one rounding), mad (two, and it flushes), matrix, multiply, add, or None."""
    if _MAD.match(mnemonic):
        return "mad"
    if _FMA.match(mnemonic):
        return "fma"
    kind = kind_of_line(f"v{mnemonic[1:]}" if _SCALAR_UNIT.match(mnemonic) else mnemonic, "")
    return kind if kind in ("matrix", "multiply", "add") else None
