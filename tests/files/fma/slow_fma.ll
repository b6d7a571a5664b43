; PASSES: fma
; TARGET: verde

define float @pair(float %a, float %b, float %c, float %d) {
  %m = fmul contract float %a, %b
  %r = fadd contract float %m, %c  ; MISSED: slow-fma
  ret float %r
}

define float @asked_for(float %a, float %b, float %c, float %d) {
  %r = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %r
}

; REMARK: fma-is-slow
