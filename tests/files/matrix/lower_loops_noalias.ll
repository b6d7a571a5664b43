; PASSES: matrix-lower
; REMARK: loops
; CHECK-NOT: llvm.matrix
; CHECK-NOT: alloca

define void @f(ptr %A, ptr %B, ptr noalias %out) {
  %a = load <576 x float>, ptr %A, align 4
  %b = load <576 x float>, ptr %B, align 4
  %p = call <576 x float> @llvm.matrix.multiply(<576 x float> %a, <576 x float> %b, i32 24, i32 24, i32 24)
  store <576 x float> %p, ptr %out, align 4
  ret void
}
