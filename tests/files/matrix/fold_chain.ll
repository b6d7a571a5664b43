; PASSES: matrix-fold

define <4 x float> @floats(<16 x float> %a, <16 x float> %b, <4 x float> %x) {
  %p = call fast <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %q = call reassoc contract <4 x float> @llvm.matrix.multiply(<16 x float> %p, <4 x float> %x, i32 4, i32 4, i32 1) ; FIRED: reorder_chain
  ret <4 x float> %q
}
; CHECK: call reassoc contract <4 x float> @llvm.matrix.multiply.v4f32.v16f32.v4f32(<16 x float> %b, <4 x float> %x,

define <4 x i32> @integers(<16 x i32> %a, <16 x i32> %b, <4 x i32> %x) {
  %p = call <16 x i32> @llvm.matrix.multiply(<16 x i32> %a, <16 x i32> %b, i32 4, i32 4, i32 4)
  %q = call <4 x i32> @llvm.matrix.multiply(<16 x i32> %p, <4 x i32> %x, i32 4, i32 4, i32 1) ; FIRED: reorder_chain
  ret <4 x i32> %q
}

define <4 x float> @through_a_transpose(<16 x float> %a, <16 x float> %b, <4 x float> %x) {
  %p = call reassoc <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %t = call <16 x float> @llvm.matrix.transpose(<16 x float> %p, i32 4, i32 4)
  %q = call reassoc <4 x float> @llvm.matrix.multiply(<16 x float> %t, <4 x float> %x, i32 4, i32 4, i32 1) ; FIRED: reorder_chain
  ret <4 x float> %q
}

define <4 x float> @one_flag(<16 x float> %a, <16 x float> %b, <4 x float> %x) {
  %p = call <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %q = call reassoc <4 x float> @llvm.matrix.multiply(<16 x float> %p, <4 x float> %x, i32 4, i32 4, i32 1) ; MISSED: reorder_chain no-reassoc
  ret <4 x float> %q
}

define <4 x float> @shared(<16 x float> %a, <16 x float> %b, <4 x float> %x, ptr %out) {
  %p = call reassoc <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  store <16 x float> %p, ptr %out
  %q = call reassoc <4 x float> @llvm.matrix.multiply(<16 x float> %p, <4 x float> %x, i32 4, i32 4, i32 1) ; MISSED: reorder_chain shared-product
  ret <4 x float> %q
}

define <4 x float> @other_block(<16 x float> %a, <16 x float> %b, <4 x float> %x) {
  %p = call reassoc <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  br label %next
next:
  %q = call reassoc <4 x float> @llvm.matrix.multiply(<16 x float> %p, <4 x float> %x, i32 4, i32 4, i32 1) ; MISSED: reorder_chain other-block
  ret <4 x float> %q
}

define <8 x float> @reshaped(<16 x float> %a, <16 x float> %b, <2 x float> %x) {
  %p = call reassoc <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %q = call reassoc <8 x float> @llvm.matrix.multiply(<16 x float> %p, <2 x float> %x, i32 8, i32 2, i32 1) ; MISSED: reorder_chain shape-mismatch
  ret <8 x float> %q
}
