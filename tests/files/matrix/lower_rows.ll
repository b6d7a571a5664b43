; PASSES: matrix-lower<form=rows>
; TARGET: neoverse-v1
; REMARK: row-blocks
; CHECK-NOT: llvm.matrix

define void @f(ptr %A, ptr %B, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  store <16 x float> %p, ptr %out, align 4
  ret void
}
