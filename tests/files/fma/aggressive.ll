; PASSES: fma<policy=aggressive>

define float @stored(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  store float %m, ptr %p
  %r = fadd contract float %m, %c  ; FIRED: fuse_add
  ret float %r
}

define float @fewer_uses_first(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  %n = fmul contract float %c, %d
  store float %m, ptr %p
  %r = fadd contract float %m, %n  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %c, float %d, float %m)

define float @old_negation(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = fsub float -0.0, %m
  %r = fsub contract float %n, %c  ; FIRED: fuse_sub
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %neg, float %b, float %neg.1)

define float @widened(half %a, half %b, float %c) {
  %m = fmul contract half %a, %b
  %w = fpext half %m to float
  %r = fadd contract float %w, %c  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %wide, float %wide.1, float %c)

define float @widened_without_flags(half %a, half %b, float %c) {
  %m = fmul half %a, %b
  %w = fpext half %m to float
  %r = fadd float %w, %c  ; MISSED: no-contract
  ret float %r
}

define float @chain(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fadd reassoc contract float %g, %z  ; FIRED: fuse_chain
  ret float %r
}
; CHECK: @llvm.fma.f32(float %a, float %b, float %z)
; CHECK: %r = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %fma)

define float @chain_without_reassoc(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fadd contract float %g, %z  ; MISSED: no-reassoc
  ret float %r
}

define float @chain_of_a_strict_fma(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fadd reassoc contract float %g, %z  ; MISSED: no-reassoc
  ret float %r
}

define float @chain_without_nsz(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fsub reassoc contract float %z, %g  ; MISSED: no-nsz
  ret float %r
}

define float @chain_with_nsz(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fsub reassoc nsz contract float %z, %g  ; FIRED: fuse_chain
  ret float %r
}

define float @widened_chain(half %a, half %b, float %c, float %z) {
  %m = fmul reassoc contract half %a, %b
  %w = fpext half %m to float
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %c, float %w)
  %r = fadd reassoc contract float %g, %z  ; FIRED: fuse_chain
  ret float %r
}

define float @absolute(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = call float @llvm.fabs.f32(float %m)
  %r = fadd contract float %n, %c  ; MISSED: abs-between
  ret float %r
}
