; PASSES: matrix-lower
; CHECK-NOT: llvm.matrix
; CHECK-NOT: fmul

define void @f(<4 x float> %a, ptr %out) {
  %unused = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %a, i32 2, i32 2, i32 2) ; FIRED: erase_dead_intrinsic
  ret void
never:
  %t = call <4 x float> @llvm.matrix.transpose(<4 x float> %a, i32 2, i32 2) ; FIRED: erase_dead_intrinsic
  store <4 x float> %t, ptr %out, align 4
  ret void
}
