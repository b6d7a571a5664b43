; PASSES: matrix-lower
; TARGET: neoverse-v1
; REMARK: transpose-folded
; REMARK: transpose-lowered
; CHECK-NOT: llvm.matrix
; CHECK-NOT: float> undef

define void @f(ptr %A, ptr %B, ptr %out, ptr %bt) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %t = call <16 x float> @llvm.matrix.transpose(<16 x float> %b, i32 4, i32 4)
  store <16 x float> %t, ptr %bt, align 4
  %p = call <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %t, i32 4, i32 4, i32 4)
  store <16 x float> %p, ptr %out, align 4
  ret void
}
