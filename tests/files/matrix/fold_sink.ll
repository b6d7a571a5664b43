; PASSES: matrix-fold

define <4 x float> @product(<4 x float> %a, <4 x float> %b) {
  %at = call <4 x float> @llvm.matrix.transpose(<4 x float> %a, i32 2, i32 2)
  %p = call fast <4 x float> @llvm.matrix.multiply(<4 x float> %at, <4 x float> %b, i32 2, i32 2, i32 2)
  %t = call <4 x float> @llvm.matrix.transpose(<4 x float> %p, i32 2, i32 2) ; FIRED: sink_transpose
  ret <4 x float> %t
}
; CHECK: @llvm.matrix.transpose.v4f32(<4 x float> %b,
; CHECK: %t = call fast <4 x float> @llvm.matrix.multiply

define <6 x float> @outer_product(<2 x float> %u, <3 x float> %v) {
  %p = call <6 x float> @llvm.matrix.multiply(<2 x float> %u, <3 x float> %v, i32 2, i32 1, i32 3)
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %p, i32 2, i32 3) ; FIRED: sink_transpose
  ret <6 x float> %t
}
; CHECK: (<3 x float> %v, <2 x float> %u, i32 3, i32 1, i32 2)

define <4 x float> @one_would_become_two(<4 x float> %a, <4 x float> %b) {
  %p = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %b, i32 2, i32 2, i32 2)
  %t = call <4 x float> @llvm.matrix.transpose(<4 x float> %p, i32 2, i32 2) ; MISSED: sink_transpose not-cheaper
  ret <4 x float> %t
}

define <6 x float> @shared_product(<2 x float> %u, <3 x float> %v, ptr %out) {
  %p = call <6 x float> @llvm.matrix.multiply(<2 x float> %u, <3 x float> %v, i32 2, i32 1, i32 3)
  store <6 x float> %p, ptr %out
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %p, i32 2, i32 3) ; MISSED: sink_transpose shared-product
  ret <6 x float> %t
}

define <6 x float> @shared_sum(<6 x float> %a, <6 x float> %b, ptr %out) {
  %s = fadd <6 x float> %a, %b
  store <6 x float> %s, ptr %out
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %s, i32 2, i32 3) ; MISSED: sink_transpose shared-value
  ret <6 x float> %t
}

define <6 x float> @reshaped(<2 x float> %u, <3 x float> %v) {
  %p = call <6 x float> @llvm.matrix.multiply(<2 x float> %u, <3 x float> %v, i32 2, i32 1, i32 3)
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %p, i32 3, i32 2) ; MISSED: sink_transpose shape-mismatch
  ret <6 x float> %t
}

define <6 x float> @other_block(<2 x float> %u, <3 x float> %v) {
  %p = call <6 x float> @llvm.matrix.multiply(<2 x float> %u, <3 x float> %v, i32 2, i32 1, i32 3)
  br label %next
next:
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %p, i32 2, i32 3) ; MISSED: sink_transpose other-block
  ret <6 x float> %t
}
