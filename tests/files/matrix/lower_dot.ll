; PASSES: matrix-lower
; REMARK: dot-product
; CHECK-NOT: llvm.matrix

define <1 x float> @any_order(<8 x float> %x, <8 x float> %y) {
  %d = call reassoc <1 x float> @llvm.matrix.multiply(<8 x float> %x, <8 x float> %y, i32 1, i32 8, i32 1)
  ret <1 x float> %d
}
; CHECK: call reassoc float @llvm.vector.reduce.fadd.v8f32(float -0.000000e+00,

define <1 x float> @in_order(<8 x float> %x, <8 x float> %y) {
  %d = call <1 x float> @llvm.matrix.multiply(<8 x float> %x, <8 x float> %y, i32 1, i32 8, i32 1) ; MISSED: dot_product no-reassoc
  ret <1 x float> %d
}
