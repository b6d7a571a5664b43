; PASSES: fma
; TARGET: gfx900
; DENORMALS: flush

define float @no_flags(float %a, float %b, float %c, float %d) {
  %m = fmul float %a, %b
  %r = fadd float %m, %c  ; FIRED: fuse_add
  ret float %r
}
; CHECK: %r = call float @llvm.amdgcn.fmad.ftz.f32(float %a, float %b, float %c)

define <2 x float> @each_lane(<2 x float> %a, <2 x float> %c) {
  %m = fmul <2 x float> %a, <float 2.0, float 3.0>
  %r = fadd <2 x float> %m, %c  ; FIRED: fuse_add
  ret <2 x float> %r
}
; CHECK: float 2.000000e+00, float %lane
; CHECK: float 3.000000e+00, float %lane

define <2 x half> @packed_half(<2 x half> %a) {
  %m = fmul contract <2 x half> %a, %a
  %r = fadd contract <2 x half> %m, %a  ; MISSED: no-fma-when-flushing
  ret <2 x half> %r
}

define double @double(double %a) {
  %m = fmul double %a, %a
  %r = fadd double %m, %a  ; MISSED: no-contract
  ret double %r
}

define float @an_fma_stays_one(float %a, float %b, float %c, float %d, float %z) {
  %m = fmul reassoc contract float %a, %b
  %g = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %m)
  %r = fsub reassoc contract float %g, %z  ; FIRED: fuse_chain
  ret float %r
}
; CHECK: @llvm.amdgcn.fmad.ftz.f32(float %a, float %b, float %neg)
; CHECK: %r = call reassoc contract float @llvm.fma.f32(float %c, float %d, float %ftz)

define float @widened(half %a, half %b, float %c) {
  %m = fmul contract half %a, %b
  %w = fpext half %m to float
  %r = fadd contract float %w, %c  ; FIRED: fuse_add
  ret float %r
}

define float @widened_without_flags(half %a, half %b, float %c) {
  %m = fmul half %a, %b
  %w = fpext half %m to float
  %r = fadd float %w, %c  ; MISSED: no-contract
  ret float %r
}
