; PASSES: fma
; CONTRACT: off
; BACKEND_FUSION: false
define float @f(float %a, float %b, float %c) strictfp {
  %r = call float @llvm.experimental.constrained.fmuladd.f32(float %a, float %b, float %c, metadata !"round.tonearest", metadata !"fpexcept.strict") strictfp
  ret float %r
}
; REMARK: constrained-fmuladd
; REMARK: backend-fused
; ASM: vfmadd
