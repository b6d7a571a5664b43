; PASSES: fma
; TARGET: x86-64

define float @asked_for(float %a, float %b, float %c, float %d) {
  %r = call float @llvm.fma.f32(float %a, float %b, float %c)
  ret float %r
}

; REMARK: fma-is-a-call
; ASM: fmaf
