; PASSES: as-kernel, matrix-to-mfma
; TARGET: haswell
define void @f(ptr %a, ptr %out) {
  %x = load <4 x float>, ptr %a
  %d = call fast <4 x float> @llvm.matrix.multiply(<4 x float> %x, <4 x float> %x, i32 2, i32 2, i32 2)  ; MISSED: no-matrix-cores
  store <4 x float> %d, ptr %out
  ret void
}
; REMARK: not-amdgpu
