; PASSES: fma<policy=tvm>

define float @right_first(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = fmul contract float %c, %d
  %r = fadd contract float %m, %n  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %c, float %d, float %m)

define float @no_use_count(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  store float %m, ptr %p
  %r = fadd contract float %m, %c  ; FIRED: fuse_add
  ret float %r
}

define float @doubled(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fadd contract float %m, %m  ; FIRED: fuse_add
  ret float %r
}

define float @subtract(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fsub contract float %m, %c  ; MISSED: no-subtract-rule
  ret float %r
}

define <4 x float> @swizzled(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  %m = fmul contract <4 x float> %a, %b
  %n = shufflevector <4 x float> %m, <4 x float> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  %r = fadd contract <4 x float> %n, %c  ; MISSED: swizzle-between
  ret <4 x float> %r
}

define float @no_flags(float %a, float %b, float %c, float %d) {
  %m = fmul float %a, %b
  %r = fadd float %m, %c  ; MISSED: no-contract
  ret float %r
}
