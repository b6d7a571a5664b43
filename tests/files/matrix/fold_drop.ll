; PASSES: matrix-fold

define <6 x float> @cancel(<6 x float> %a) {
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 2, i32 3)
  %u = call <6 x float> @llvm.matrix.transpose(<6 x float> %t, i32 3, i32 2) ; FIRED: cancel_transposes
  ret <6 x float> %u
}
; CHECK: ret <6 x float> %a

define <6 x float> @reshaped(<6 x float> %a) {
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 2, i32 3)
  %u = call <6 x float> @llvm.matrix.transpose(<6 x float> %t, i32 2, i32 3) ; MISSED: cancel_transposes shape-mismatch
  ret <6 x float> %u
}

define <6 x float> @row(<6 x float> %row) {
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %row, i32 1, i32 6) ; FIRED: drop_vector_transpose
  ret <6 x float> %t
}
; CHECK: ret <6 x float> %row

define <6 x float> @splat(float %s) {
  %one = insertelement <6 x float> poison, float %s, i64 0
  %all = shufflevector <6 x float> %one, <6 x float> poison, <6 x i32> zeroinitializer
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %all, i32 2, i32 3) ; FIRED: drop_splat_transpose
  ret <6 x float> %t
}
; CHECK: ret <6 x float> %all

define <6 x i32> @constant() {
  %t = call <6 x i32> @llvm.matrix.transpose(<6 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6>, i32 2, i32 3) ; FIRED: transpose_constant
  ret <6 x i32> %t
}
; CHECK: <i32 1, i32 3, i32 5, i32 2, i32 4, i32 6>
