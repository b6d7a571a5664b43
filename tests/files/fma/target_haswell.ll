; PASSES: fma
; TARGET: haswell

define float @flags_are_those_of_both(float %a, float %b, float %c, float %d) {
  %m = fmul nnan nsz contract float %a, %b
  %r = fadd nnan ninf contract float %c, %m  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call nnan contract float @llvm.fma.f32(float %a, float %b, float %c)

define float @sub(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fsub contract float %m, %c  ; FIRED: fuse_sub
  ret float %r
}
; CHECK: %neg = fneg float %c
; CHECK: %r = call contract float @llvm.fma.f32(float %a, float %b, float %neg)

define float @sub_from(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fsub contract float %c, %m  ; FIRED: fuse_sub
  ret float %r
}
; CHECK: %neg = fneg float %a
; CHECK: %r = call contract float @llvm.fma.f32(float %neg, float %b, float %c)

define <4 x float> @vector(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  %m = fmul contract <4 x float> %a, %b
  %r = fadd contract <4 x float> %m, %c  ; FIRED: fuse_add
  ret <4 x float> %r
}
; CHECK: @llvm.fma.v4f32

define float @flag_on_one(float %a, float %b, float %c, float %d) {
  %m = fmul float %a, %b
  %r = fadd contract float %m, %c  ; MISSED: no-contract
  ret float %r
}

define float @shared(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  %s = fadd contract float %m, %d
  store float %s, ptr %p
  %r = fadd contract float %m, %c  ; MISSED: shared-mul
  ret float %r
}

define float @other_block(float %a, float %b, float %c, float %d) {
entry:
  %m = fmul contract float %a, %b
  br label %next
next:
  %r = fadd contract float %m, %c  ; MISSED: other-block
  ret float %r
}

define half @half(half %a, half %b, half %c) {
  %m = fmul contract half %a, %b
  %r = fadd contract half %m, %c  ; MISSED: not-native
  ret half %r
}

define fp128 @quad(fp128 %a) {
  %m = fmul contract fp128 %a, %a
  %r = fadd contract fp128 %m, %a  ; MISSED: no-fma
  ret fp128 %r
}

define float @widened(half %a, half %b, float %c) {
  %m = fmul contract half %a, %b
  %w = fpext half %m to float
  %r = fadd contract float %w, %c  ; MISSED: widen-between
  ret float %r
}

define float @narrowed(double %a, float %c) {
  %m = fmul contract double %a, %a
  %n = fptrunc double %m to float
  %r = fadd contract float %n, %c  ; MISSED: narrow-between
  ret float %r
}

define float @fenced(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = call float @llvm.arithmetic.fence.f32(float %m)
  %r = fadd contract float %n, %c  ; MISSED: fenced
  ret float %r
}

define float @memory(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  store float %m, ptr %p
  %n = load float, ptr %p
  %r = fadd contract float %n, %c  ; MISSED: through-memory
  ret float %r
}

define float @minus_one(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, -1.0
  %r = fadd contract float %m, %c  ; MISSED: trivial-factor
  ret float %r
}

define float @minus_zero(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fadd contract float %m, -0.0  ; MISSED: trivial-addend
  ret float %r
}

define float @plus_zero(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fadd contract float %m, 0.0  ; FIRED: fuse_add
  ret float %r
}

define float @constants(float %a, float %b, float %c, float %d) {
  %m = fmul contract float 3.0, 5.0
  %r = fadd contract float %m, %c  ; MISSED: trivial-product
  ret float %r
}

define float @chain_sub(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fsub reassoc contract float %g, %z  ; MISSED: no-chain-rule
  ret float %r
}

define float @distributed(float %a, float %b, float %c, float %d) {
  %s = fsub fast float 1.0, %a
  %r = fmul fast float %s, %b  ; FIRED: fuse_distributed
  ret float %r
}
; CHECK: %neg = fneg float %a
; CHECK: %r = call fast float @llvm.fma.f32(float %neg, float %b, float %b)

define float @distributed_without_reassoc(float %a, float %b, float %c, float %d) {
  %s = fadd ninf contract float %a, 1.0
  %r = fmul contract float %s, %b  ; MISSED: no-reassoc
  ret float %r
}

define float @distributed_shared(float %a, float %b, float %c, float %d, ptr %p) {
  %s = fadd fast float %a, 1.0
  store float %s, ptr %p
  %r = fmul fast float %s, %b  ; MISSED: shared-add
  ret float %r
}

define float @fmuladd(float %a, float %b, float %c, float %d) {
  %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)  ; FIRED: resolve_fmuladd
  ret float %r
}

define half @fmuladd_half(half %a) {
  %r = call half @llvm.fmuladd.f16(half %a, half %a, half %a)  ; FIRED: split_fmuladd
  ret half %r
}
