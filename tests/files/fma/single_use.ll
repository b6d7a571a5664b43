; PASSES: fma<policy=single-use>

define float @left_first(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = fmul contract float %c, %d
  %r = fadd contract float %m, %n  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %a, float %b, float %n)

define float @first_is_shared(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  %n = fmul contract float %c, %d
  store float %m, ptr %p
  %r = fadd contract float %m, %n  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %c, float %d, float %m)

define float @subtract(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fsub contract float %m, %c  ; MISSED: no-subtract-rule
  ret float %r
}

define float @shared(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  %s = fadd contract float %m, %d
  store float %s, ptr %p
  %r = fadd contract float %m, %c  ; MISSED: shared-mul
  ret float %r
}

define float @doubled(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fadd contract float %m, %m  ; MISSED: same-operands
  ret float %r
}

define float @negated(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = fneg float %m
  %r = fadd contract float %n, %c  ; MISSED: negate-between
  ret float %r
}

define float @absolute(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = call float @llvm.fabs.f32(float %m)
  %r = fadd contract float %n, %c  ; MISSED: abs-between
  ret float %r
}

define float @clamped_product(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %low = call float @llvm.maxnum.f32(float %m, float 0.0)
  %n = call float @llvm.minnum.f32(float %low, float 1.0)
  %r = fadd contract float %n, %c  ; MISSED: clamp-between
  ret float %r
}

define float @clamped_sum(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %s = fadd contract float %m, %c  ; FIRED: fuse_add
  %r = call float @llvm.maxnum.f32(float %s, float 0.0)
  ret float %r
}
; CHECK: %r = call float @llvm.maxnum.f32(float %s,

define <4 x float> @swizzles_compose(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  %x = shufflevector <4 x float> %a, <4 x float> poison, <4 x i32> <i32 1, i32 2, i32 3, i32 0>
  %m = fmul contract <4 x float> %x, %b
  %n = shufflevector <4 x float> %m, <4 x float> poison, <4 x i32> <i32 2, i32 2, i32 0, i32 1>
  %s = fadd contract <4 x float> %n, %c  ; FIRED: fuse_add
  %r = shufflevector <4 x float> %s, <4 x float> %c, <4 x i32> <i32 0, i32 5, i32 2, i32 7>
  ret <4 x float> %r
}
; CHECK: <4 x float> %a, <4 x float> poison, <4 x i32> <i32 3, i32 3, i32 1, i32 2>
; CHECK: <4 x float> %b, <4 x float> poison, <4 x i32> <i32 2, i32 2, i32 0, i32 1>
; CHECK: %r = shufflevector <4 x float> %s, <4 x float> %c

define <4 x float> @masked_product(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  %m = fmul contract <4 x float> %a, %b
  %n = shufflevector <4 x float> %m, <4 x float> %c, <4 x i32> <i32 0, i32 5, i32 2, i32 7>
  %r = fadd contract <4 x float> %n, %c  ; MISSED: merge-between
  ret <4 x float> %r
}

define float @one_lane(<4 x float> %a, <4 x float> %b, float %c) {
  %m = fmul contract <4 x float> %a, %b
  %n = extractelement <4 x float> %m, i64 2
  %r = fadd contract float %n, %c  ; FIRED: fuse_add
  ret float %r
}
