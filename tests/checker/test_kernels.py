"""Kernels: all their ids, their barriers, and the chip's own flushing."""

import pytest

import workbench as wb
from tests.helpers.pairs import changed, define, sampled
from tests.helpers.tools import reference


def kernel(body, rest="", header=""):
    signature = f"amdgpu_kernel void (ptr addrspace(1) %p, ptr addrspace(1) %q) {header}"
    return 'target triple = "amdgcn-amd-amdhsa"\n' + define(signature, f"{body}; ret void", rest)


@pytest.mark.parametrize("axis", "xyz")
@pytest.mark.parametrize("id", ["workitem", "workgroup"])
def test_every_id_varies(id, axis):
    before = kernel(
        f"%i = call i32 @llvm.amdgcn.{id}.id.{axis}();"
        "%g = getelementptr i32, ptr addrspace(1) %p, i32 %i; store i32 7, ptr addrspace(1) %g"
    )
    assert changed(before, "%p, i32 %i", "%p, i32 0").kind == "miscompile"
    assert changed(before, "i32 7,", "i32 7, ").method == "same-instructions"


BARRIER = "call void @llvm.amdgcn.s.barrier()"
EXCHANGE = (
    "%i = call i32 @llvm.amdgcn.workitem.id.x();"
    "%own = getelementptr i32, ptr addrspace(3) @s, i32 %i; store i32 %i, ptr addrspace(3) %own;"
    f"{BARRIER}; %j = lshr i32 %i, SHIFT; %other = getelementptr i32, ptr addrspace(3) @s, i32 %j;"
    "%v = load i32, ptr addrspace(3) %other;"
    "%g = getelementptr i32, ptr addrspace(1) %p, i32 %i; store i32 %v, ptr addrspace(1) %g"
)
SHARED = "@s = internal addrspace(3) global [256 x i32] poison"


@pytest.mark.parametrize(
    ("shift", "sizes", "kind"),
    [
        (1, "", "miscompile"),
        (1, "256,256", "miscompile"),
        (1, "1,64", "identical"),
        (0, "", "identical"),
    ],
)
def test_a_barrier_may_go_only_if_no_wavefront_waits_for_another(shift, sizes, kind):
    header = sizes and f'"amdgpu-flat-work-group-size"="{sizes}"'
    before = kernel(EXCHANGE.replace("SHIFT", str(shift)), SHARED, header)
    assert changed(before, BARRIER, "").kind == kind


@pytest.mark.parametrize(("sizes", "kind"), [("1,64", "miscompile"), ("1,256", "identical")])
def test_every_work_group_that_was_accepted_still_is(sizes, kind):
    before = kernel(EXCHANGE.replace("SHIFT", "0"), SHARED, '"amdgpu-flat-work-group-size"="1,128"')
    assert changed(before, "1,128", sizes).kind == kind


def test_a_kernel_may_work_in_place():
    start = (
        "%i = call i32 @llvm.amdgcn.workitem.id.x();"
        "%x = getelementptr i32, ptr addrspace(1) %p, i32 %i;"
        "%y = getelementptr i32, ptr addrspace(1) %q, i32 %i"
    )
    load, clear = "%v = load i32, ptr addrspace(1) %x", "store i32 0, ptr addrspace(1) %y"
    early, late = (
        kernel(f"{start}; {each}; store i32 %v, ptr addrspace(1) %y")
        for each in (f"{load}; {clear}", f"{clear}; {load}")
    )
    assert sampled(early, late).kind == "miscompile"


def test_the_thread_whose_result_changed_is_followed():
    verdict = wb.run(reference("faults/saxpy_kernel.ll")).steps[-1].verdict
    followed, example = verdict.trace(), verdict.example
    assert example.place == f"%y[{followed.thread.removeprefix('thread ')}]"
    assert [side.lanes() for side in followed.parting[:2]] == [[example.before], [example.after]]


@pytest.mark.parametrize(
    ("target", "denormals", "kind"),
    [
        ("gfx90a", None, "miscompile"),
        ("gfx90a", "flush", "permitted"),
        ("gfx942", None, "permitted"),
    ],
)
def test_no_flag_lets_a_matrix_instruction_flush(target, denormals, kind):
    shapes = {"A": (4, 4), "B": (4, 4)}
    source = wb.kernel("A @ B", shapes=shapes, dtype="f16", flags="reassoc contract")
    passes = ["as-kernel", "matrix-to-mfma", "select-mfma"]
    lowered = wb.run(source, passes, target="gfx90a", denormals="flush")
    versions = lowered.steps[1].after, lowered.module
    assert sampled(*versions, target=target, denormals=denormals or "keep").kind == kind


@pytest.mark.slow
def test_a_gemm_that_is_wrong_from_its_second_round():
    right, stuck = (reference(f"real/triton_gemm_relu_{x}gfx942.ll") for x in ("", "stuck_"))
    assert sampled(right, stuck).kind == "miscompile"
    differences = wb.compare(wb.run(right, []), wb.run(stuck, [])).differences
    assert [each.cause for each in differences] == ["other"]
    assert "more than rounding" in differences[0].text


IDS = "%x = call i32 @llvm.amdgcn.workitem.id.x(); %y = call i32 @llvm.amdgcn.workitem.id.y();"


@pytest.mark.parametrize("side", [8, 16, 32])
def test_a_work_group_has_the_shape_of_its_tile(side):
    tile = f"[{side} x [{side} x i32]]"
    before = kernel(
        f"{IDS} %own = getelementptr {tile}, ptr addrspace(3) @s, i32 0, i32 %y, i32 %x;"
        f"store i32 %x, ptr addrspace(3) %own; {BARRIER};"
        f"%other = getelementptr {tile}, ptr addrspace(3) @s, i32 0, i32 %x, i32 %y;"
        "%v = load i32, ptr addrspace(3) %other; %w = mul i32 %v, 2;"
        f"%g = getelementptr {tile}, ptr addrspace(1) %p, i32 0, i32 %y, i32 %x;"
        "store i32 %w, ptr addrspace(1) %g",
        f"@s = internal addrspace(3) global {tile} poison",
    )
    verdict = changed(before, "mul i32 %v, 2", "shl i32 %v, 1")
    assert verdict.kind == "identical" and f"of {side * side:,} threads" in verdict.notes[0]
    assert changed(before, "%w = mul i32 %v, 2", "%u = and i32 %v, 3\n%w = mul i32 %u, 2").kind == (
        "miscompile"
    )


def test_indices_that_come_from_memory():
    before = kernel(
        "%i = call i32 @llvm.amdgcn.workitem.id.x();"
        "%a = getelementptr i32, ptr addrspace(1) %p, i32 %i; %k = load i32, ptr addrspace(1) %a;"
        "%c = icmp sgt i32 %k, 300; br i1 %c, label %far, label %end;"
        "far: %g = getelementptr i32, ptr addrspace(1) %q, i32 %k; %w = mul i32 %k, 2;"
        "store i32 %w, ptr addrspace(1) %g; br label %end; end: %z = add i32 0, 0"
    )
    assert changed(before, "mul i32 %k, 2", "shl i32 %k, 1").kind == "identical"
    assert changed(before, "%q, i32 %k", "%q, i32 %i").kind == "miscompile"
    with_id = before.replace("mul i32 %k, 2", "mul i32 %i, 2")
    assert changed(with_id, "mul i32 %i, 2", "mul i32 0, 2").kind == "miscompile"


def test_pointers_that_come_from_memory():
    before = kernel(
        "%b = call i32 @llvm.amdgcn.workgroup.id.x(); %i = call i32 @llvm.amdgcn.workitem.id.x();"
        "%a = getelementptr ptr, ptr addrspace(1) %p, i32 %b; %row = load ptr, ptr addrspace(1) %a;"
        "%g = getelementptr i32, ptr %row, i32 %i; %w = mul i32 %i, 2; store i32 %w, ptr %g"
    )
    assert changed(before, "mul i32 %i, 2", "shl i32 %i, 1").kind == "identical"
    verdict = changed(before, "%p, i32 %b", "%p, i32 0")
    assert verdict.kind == "miscompile" and "one thread (work-group 1, thread" in str(verdict)


@pytest.mark.parametrize(("space", "kind"), [(4, "identical"), (1, "miscompile")])
def test_a_read_of_constant_memory_is_no_effect(space, kind):
    before = kernel(
        f"%v = load i32, ptr addrspace({space}) @k; store i32 %v, ptr addrspace(1) %p",
        f"@k = external addrspace({space}) global i32",
    )
    assert changed(before, "%q)", "%q) memory(argmem: write)").kind == kind


def test_rounding_that_only_one_thread_sees_is_reported():
    pair = (
        "%s = fmul float %v, %v; %n = fneg float %s;"
        "%m = fmul contract float %v, %v; %w = fadd contract float %m, %n"
    )
    before = kernel(
        "%i = call i32 @llvm.amdgcn.workitem.id.x();"
        "%a = getelementptr i32, ptr addrspace(1) %p, i32 %i; %k = load i32, ptr addrspace(1) %a;"
        "%c = icmp sgt i32 %k, 300; br i1 %c, label %far, label %end;"
        "far: %g = getelementptr float, ptr addrspace(1) %q, i32 %k;"
        f"%v = load float, ptr addrspace(1) %g; {pair};"
        "store float %w, ptr addrspace(1) %g; br label %end; end: %z = add i32 0, 0"
    )
    fused = "call contract float @llvm.fma.f32(float %v, float %v, float %n)"
    assert changed(before, "fadd contract float %m, %n", fused).kind == "permitted"
