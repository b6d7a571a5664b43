; PASSES: fma
; TARGET: gfx942

define float @flushing(float %a, float %b, float %c, float %d) "denormal-fp-math-f32"="preserve-sign" {
  %r = call contract float @llvm.amdgcn.fmad.ftz.f32(float %a, float %b, float %c)  ; FIRED: split_mad
  ret float %r
}
; CHECK: %product = fmul float %a, %b
; CHECK: %r = fadd float %product, %c

define float @keeping(float %a, float %b, float %c, float %d) {
  %r = call contract float @llvm.amdgcn.fmad.ftz.f32(float %a, float %b, float %c)  ; MISSED: mad-needs-flush
  ret float %r
}
