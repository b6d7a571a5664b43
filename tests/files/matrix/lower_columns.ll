; PASSES: matrix-lower
; TARGET: neoverse-v1
; REMARK: column-blocks
; CHECK-NOT: llvm.matrix
; CHECK-NOT: fmuladd

define void @f(ptr %A, ptr %B, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  store <16 x float> %p, ptr %out, align 4
  ret void
}
; CHECK: fmul <4 x float>
