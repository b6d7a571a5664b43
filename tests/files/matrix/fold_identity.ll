; PASSES: matrix-fold

define <6 x float> @right(<6 x float> %a) {
  %p = call nnan nsz <6 x float> @llvm.matrix.multiply(<6 x float> %a, <4 x float> <float 1.0, float 0.0, float 0.0, float 1.0>, i32 3, i32 2, i32 2) ; FIRED: drop_identity
  ret <6 x float> %p
}
; CHECK: ret <6 x float> %a

define <6 x i32> @integer_left(<6 x i32> %b) {
  %p = call <6 x i32> @llvm.matrix.multiply(<4 x i32> <i32 1, i32 0, i32 0, i32 1>, <6 x i32> %b, i32 2, i32 2, i32 3) ; FIRED: drop_identity
  ret <6 x i32> %p
}
; CHECK: ret <6 x i32> %b

define <6 x float> @infinities(<6 x float> %a) {
  %p = call nsz <6 x float> @llvm.matrix.multiply(<6 x float> %a, <4 x float> <float 1.0, float 0.0, float 0.0, float 1.0>, i32 3, i32 2, i32 2) ; MISSED: drop_identity no-nnan
  ret <6 x float> %p
}

define <6 x float> @signed_zeros(<6 x float> %a) {
  %p = call nnan <6 x float> @llvm.matrix.multiply(<6 x float> %a, <4 x float> <float 1.0, float 0.0, float 0.0, float 1.0>, i32 3, i32 2, i32 2) ; MISSED: drop_identity no-nsz
  ret <6 x float> %p
}

define <1 x float> @row_of_the_same_lanes(<4 x float> %x) {
  %p = call fast <1 x float> @llvm.matrix.multiply(<4 x float> <float 1.0, float 0.0, float 0.0, float 1.0>, <4 x float> %x, i32 1, i32 4, i32 1)
  ret <1 x float> %p
}
; CHECK: ret <1 x float> %p
