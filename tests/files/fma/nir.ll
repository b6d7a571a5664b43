; PASSES: fma<policy=nir>

define float @negated_abs(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = call float @llvm.fabs.f32(float %m)
  %o = fneg float %n
  %r = fadd contract float %o, %c  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %fabs = call float @llvm.fabs.f32(float %a)
; CHECK: %neg = fneg float %fabs
; CHECK: %r = call contract float @llvm.fma.f32(float %neg, float %fabs.1, float %c)

define float @abs_ends_a_negation(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %o = fneg float %m
  %n = call float @llvm.fabs.f32(float %o)
  %r = fadd contract float %n, %c  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call contract float @llvm.fma.f32(float %fabs, float %fabs.1, float %c)

define float @only_adds(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  %s = fadd contract float %m, %d
  store float %s, ptr %p
  %r = fadd contract float %m, %c  ; FIRED: fuse_add
  ret float %r
}

define float @stored(float %a, float %b, float %c, float %d, ptr %p) {
  %m = fmul contract float %a, %b
  store float %m, ptr %p
  %r = fadd contract float %m, %c  ; MISSED: non-add-user
  ret float %r
}

define float @an_fma_is_no_add(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %n = fmul contract float %c, %d
  %s = fadd contract float %m, %n  ; FIRED: fuse_add
  %r = fadd contract float %n, %s  ; MISSED: non-add-user
  ret float %r
}

define float @two_constants(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, 3.0
  %r = fadd contract float %m, 5.0  ; MISSED: two-constants
  ret float %r
}

define float @one_constant_twice(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, 3.0
  %r = fadd contract float %m, 3.0  ; FIRED: fuse_add
  ret float %r
}

define float @other_block(float %a, float %b, float %c, float %d) {
entry:
  %m = fmul contract float %a, %b
  br label %next
next:
  %r = fadd contract float %m, %c  ; FIRED: fuse_add
  ret float %r
}

define float @subtract(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fsub contract float %m, %c  ; FIRED: fuse_sub
  ret float %r
}
