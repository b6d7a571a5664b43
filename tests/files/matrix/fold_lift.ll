; PASSES: matrix-fold

define <4 x float> @product(<6 x float> %a, <6 x float> %b) {
  %at = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 3, i32 2)
  %bt = call <6 x float> @llvm.matrix.transpose(<6 x float> %b, i32 2, i32 3)
  %p = call contract <4 x float> @llvm.matrix.multiply(<6 x float> %at, <6 x float> %bt, i32 2, i32 3, i32 2) ; FIRED: lift_transposes
  ret <4 x float> %p
}
; CHECK: call contract <4 x float> @llvm.matrix.multiply.v4f32.v6f32.v6f32(<6 x float> %b, <6 x float> %a, i32 2, i32 3, i32 2)

define <6 x i32> @difference(<6 x i32> %a, <6 x i32> %b) {
  %at = call <6 x i32> @llvm.matrix.transpose(<6 x i32> %a, i32 3, i32 2)
  %bt = call <6 x i32> @llvm.matrix.transpose(<6 x i32> %b, i32 3, i32 2)
  %d = sub nsw <6 x i32> %at, %bt ; FIRED: lift_transposes
  ret <6 x i32> %d
}
; CHECK: sub nsw <6 x i32> %a, %b
; CHECK: i32 3, i32 2)

define <6 x float> @scaled_and_negated(<6 x float> %a, <6 x float> %b) {
  %at = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 3, i32 2)
  %bt = call <6 x float> @llvm.matrix.transpose(<6 x float> %b, i32 3, i32 2)
  %n = fneg <6 x float> %at
  %s = fmul <6 x float> %bt, splat (float 2.0)
  %r = fadd nnan <6 x float> %n, %s ; FIRED: lift_transposes
  ret <6 x float> %r
}
; CHECK: fneg <6 x float> %a
; CHECK: fadd nnan

define <64 x float> @larger_result(<16 x float> %a, <16 x float> %b) {
  %at = call <16 x float> @llvm.matrix.transpose(<16 x float> %a, i32 2, i32 8)
  %bt = call <16 x float> @llvm.matrix.transpose(<16 x float> %b, i32 8, i32 2)
  %p = call <64 x float> @llvm.matrix.multiply(<16 x float> %at, <16 x float> %bt, i32 8, i32 2, i32 8) ; MISSED: lift_transposes not-cheaper
  ret <64 x float> %p
}

define <6 x float> @two_shapes(<6 x float> %a, <6 x float> %b) {
  %at = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 3, i32 2)
  %bt = call <6 x float> @llvm.matrix.transpose(<6 x float> %b, i32 2, i32 3)
  %r = fadd <6 x float> %at, %bt ; MISSED: lift_transposes shape-mismatch
  ret <6 x float> %r
}

define <6 x float> @needed_anyway(<6 x float> %a, <6 x float> %b, ptr %p) {
  %at = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 3, i32 2)
  %bt = call <6 x float> @llvm.matrix.transpose(<6 x float> %b, i32 3, i32 2)
  store <6 x float> %at, ptr %p
  %r = fadd <6 x float> %at, %bt ; MISSED: lift_transposes shared-transpose
  ret <6 x float> %r
}
