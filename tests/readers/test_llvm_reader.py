"""Any valid IR loads and prints back whole, and every use in it is seen."""

import pickle
import random
import re
import shutil
import struct
from dataclasses import replace

import pytest

import workbench as wb
from tests.helpers.tools import DATA, ROOT, reference, run_tool
from workbench.ir.constants import from_lanes
from workbench.ir.printer import local_names, print_function, print_instruction
from workbench.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, parse_type
from workbench.readers.llvm.instruction import read_form
from workbench.tools.llvm import call


def as_llvm_prints(text):
    return re.sub(r" *; (preds|ModuleID).*", "", call("normalise", text).value)


def assert_read_whole(text):
    module = wb.load(text)
    assert as_llvm_prints(str(module)) == as_llvm_prints(text)
    assert_every_use_is_seen(module)


def assert_every_use_is_seen(module):
    """Rename each value through its id: a use that the reader missed then names nothing."""
    text = str(module)
    for function in module.definitions:
        names, values = local_names(function), function.values()
        renamed = names | {i.id: f"%renamed{i.id}" for i in function.instructions() if i.name}
        for inst in function.instructions():
            # Each use states the type of its value, which checks the reader's result types.
            bare = print_instruction(inst._replace(name=""), names, metadata=False)
            for slot, operand in zip(
                read_form(bare, module.types).slots, inst.operands, strict=True
            ):
                assert operand not in values or values[operand].type == slot.type, bare
        blocks = tuple(
            block._replace(
                instructions=tuple(i._replace(name=renamed[i.id]) for i in block.instructions)
            )
            for block in function.blocks
        )
        old, new = print_function(function), print_function(replace(function, blocks=blocks))
        text = text.replace(old, new)
    call("verify", text)


def test_odd_but_valid_ir():
    assert_read_whole((DATA / "core" / "odd.ll").read_text())


@pytest.mark.parametrize(
    "flags", ["-O0", "-O2", "-O0 -g", "-O2 -g -ffast-math", "-O1 -frounding-math"]
)
def test_clang_output(flags):
    source, target = DATA / "core" / "varied.cpp", "--target=x86_64-linux-gnu"
    text = run_tool("clang-22", target, "-w", "-S", "-emit-llvm", *flags.split(), source, "-o", "-")
    assert_read_whole(text)


@pytest.mark.parametrize("flags", ["-Copt-level=0 -g", "-Copt-level=3"])
def test_rustc_output(flags):
    if not shutil.which("rustc"):
        pytest.skip("rustc is not installed")
    source = """
        pub fn dot(a: &[f32], b: &[f32]) -> f32 { a.iter().zip(b).map(|(x, y)| x * y).sum() }
        pub fn shout(v: Vec<u128>) -> String { format!("{:?} 100%", v.get(3).map(|x| x / 7)) }
    """
    arguments = ["-", "--crate-type=lib", "--emit=llvm-ir=-", *flags.split()]
    assert_read_whole(run_tool("rustc", *arguments, input=source))


def test_bitcode(tmp_path):
    path = tmp_path / "odd.bc"
    run_tool("llvm-as-22", DATA / "core" / "odd.ll", "-o", path)
    bodies = [
        str(wb.load(each)).partition("%0 = type")[2] for each in (path, DATA / "core" / "odd.ll")
    ]
    assert bodies[0] == bodies[1] != ""


def test_a_type_stays_itself_through_pickling_and_the_cache_filling_up():
    first = parse_type("<3 x { i7 }>")
    for bits in range(1, 5_000):
        parse_type(f"i{bits}")
    assert parse_type("<3 x { i7 }>") == first == pickle.loads(pickle.dumps(first))


def test_typed_pointers():
    module = wb.load("define float @f(float* %p) {\n %v = load float, float* %p\n ret float %v\n}")
    assert "%v = load float, ptr %p" in str(module)


def test_the_examples():
    for path in (ROOT / "data").rglob("*.ll"):
        assert_read_whole(path.read_text(encoding="utf-8"))


def test_other_compilers_output():
    paths = [*reference("real").glob("*.ll"), *reference().glob("*/cases/*.ll")]
    assert len(paths) > 30
    for path in paths:
        text = path.read_text(encoding="utf-8")
        if path.name.startswith("triton"):  # which LLVM 22 cannot read as it is
            trace = wb.run(path, [])
            if path.stem.endswith("gfx942"):
                assert trace.target.name == "gfx942"
                assert "s_endpgm" in trace.asm
            else:
                assert trace.target.name == "sm_80"
                assert ".target sm_80" in trace.asm and "mma.sync" in trace.asm
            assert str(trace.module).count("\n  ") == text.count("\n  ")
            text = str(trace.module)
        assert_read_whole(text)


@pytest.mark.parametrize("type", [HALF, BFLOAT, FLOAT, DOUBLE], ids=str)
def test_constants_are_spelt_as_llvm_spells_them(type):
    rng, form = random.Random(0), type.format
    patterns = [rng.getrandbits(type.bits) for _ in range(200)]
    patterns += [0, 1, form.sign_bit, form.infinity, form.infinity + 1, form.infinity - 1]
    patterns += [form.encode(x) for x in (0.1, 1.5, 1e10, 123456.0, 1234567.0, 2.0**-20)]
    text = "".join(
        f"@g{i} = global {type} bitcast (i{type.bits} {bits} to {type})\n"
        for i, bits in enumerate(patterns)
    )
    for bits, variable in zip(patterns, wb.load(text).globals, strict=True):
        spelt = variable.initializer
        assert from_lanes(type, [bits]) == spelt
        assert spelt.lanes == (bits,)


def bits_of(type, literal):
    (variable,) = wb.load(f"@g = global {type} {literal}\n").globals
    return variable.initializer.text


@pytest.mark.parametrize(
    ("type", "literal", "expected"),
    [
        ("float", "f0x3FB8AA3B", "0x3FF7154760000000"),
        (
            "float",
            "0.1",
            "0x" + struct.pack(">d", *struct.unpack("f", struct.pack("f", 0.1))).hex().upper(),
        ),
        ("half", "9.997550e-02", "0xH2E66"),
        ("half", "-inf", "0xHFC00"),
        ("bfloat", "+qnan", "0xR7FC0"),
        ("half", "+nan(0x1)", "0xH7E01"),
        ("half", "-snan(0x1)", "0xHFC01"),
        ("float", "+snan(0x1)", "0x7FF0000020000000"),
        ("double", "0x1.8p3", "1.200000e+01"),
        ("float", "-0x0.0p+0", "-0.000000e+00"),
        # Just above a tie: through a double it would round to the even neighbour, 1.0.
        ("half", "1.00048828125000000000000001", "0xH3C01"),
        ("x86_fp80", "1.5", "0xK3FFFC000000000000000"),
        ("fp128", "-2.0", "0xL0000000000000000C000000000000000"),
    ],
)
def test_later_float_literals(type, literal, expected):
    assert bits_of(type, literal) == expected


def test_later_literals_in_every_place_and_not_in_strings():
    module = wb.load("""
        @s = constant [9 x i8] c"float 0.1"
        define <2 x half> @f(half %x, i1 %c) {
        float:
          br label %a
        a:
          %p = phi half [ 0.1, %float ], [ +inf, %a ]
          %v1.5 = fcmp olt half %p, -inf  ; half 0.3
          br i1 %v1.5, label %a, label %b
        b:
          %r = fadd <2 x half> splat (half 0.1), <half f0x3C00, half 0x1p-24>
          ret <2 x half> %r
        }""")
    for expected in (
        'c"float 0.1"',
        "[ 0xH2E66, %float ], [ 0xH7C00, %a ]",
        "%p, 0xHFC00",
        "half 0xH0001>",
    ):
        assert expected in str(module)


@pytest.mark.parametrize("literal", ["f0x3C00", "+snan(0x0)", "+nan(0x400000)", "1.0e39"])
def test_a_literal_that_does_not_fit_its_type(literal):
    with pytest.raises(wb.WorkbenchError, match=r"<input>:1:19: .*float"):
        bits_of("float", literal)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("preservesign", '"denormal-fp-math"="preserve-sign,preserve-sign"'),
        ("float: preservesign|ieee", '"denormal-fp-math-f32"="preserve-sign,ieee"'),
        (
            "dynamic|positivezero, float: ieee",
            '"denormal-fp-math"="dynamic,positive-zero" "denormal-fp-math-f32"="ieee,ieee"',
        ),
    ],
)
def test_the_later_denormal_attribute(written, expected):
    module = wb.load(
        f"define void @f() #0 {{ ret void }}\nattributes #0 = {{ denormal_fpenv({written}) }}"
    )
    assert f"{{ {expected} }}" in str(module)


@pytest.mark.parametrize(
    ("version", "chip"),
    [("9.42", "gfx942"), ("9.0a", "gfx90a"), ("11.00", "gfx1100"), ("12.01", "gfx1201")],
)
def test_later_triples_name_the_chip(version, chip):
    module = wb.load(
        f'target triple = "amdgpu{version}-amd-amdhsa"\ndefine void @f() {{ ret void }}'
    )
    for again in (module, wb.load(str(module))):
        assert f"--{chip}" in wb.run(again, []).asm


def test_the_32_bit_record_count_of_earlier_llvm():
    name = "ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1)"
    text = f"""define void @f(ptr addrspace(1) %0, i32 %1) {{
          %3 = call {name} %0, i16 0, i32 -2, i32 159744)
          %4 = call {name} %0, i16 0, i32 %1, i32 159744)
          ret void
        }}
        declare {name} readnone, i16, i32, i32)"""
    printed = str(wb.load(text))
    assert "i16 0, i64 4294967294, i32 159744" in printed
    assert "zext i32 %1 to i64" in printed


def test_a_line_that_was_read_before_follows_its_own_types_and_attributes():
    text = """%pair = type {{ {member}, i8 }}
        define void @f(%pair %p) {{
          %first = extractvalue %pair %p, 0
          call void @g() #0
          ret void
        }}
        declare void @g()
        attributes #0 = {{ {attribute} }}"""
    for member, attribute in [("float", "cold"), ("double", "cold"), ("double", "nounwind")]:
        module = wb.load(text.format(member=member, attribute=attribute))
        first, called, _ = module.by_name["f"].instructions()
        assert (str(first.type), str(called.details.call.attributes)) == (member, attribute)


def test_an_edited_text_is_read_whole():
    lines = ["  %a = fadd float %x, 1.0", "  %b = fmul float %a, %x", "  %c = fsub float %x, %y"]
    for parameters, order in [("xy", (0, 1)), ("yx", (2, 0, 1)), ("xy", (0, 2, 1))]:
        header = ", ".join(f"float %{name}" for name in parameters)
        body = "\n".join(lines[index] for index in order)
        assert_read_whole(f"define float @f({header}) {{\n{body}\n  ret float %b\n}}")
