; PASSES: matrix-lower
; TARGET: skylake-avx512
; REMARK: flat-form
; CHECK-NOT: llvm.matrix
; ASM: zmm

define void @f(ptr %A, ptr %B, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call contract <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4) ; FIRED: lower_expression
  store <16 x float> %p, ptr %out, align 4
  ret void
}
; CHECK: fmul contract <16 x float>
; CHECK: call contract <16 x float> @llvm.fmuladd
