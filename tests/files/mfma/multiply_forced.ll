; PASSES: matrix-to-mfma<instruction=32x32x8>
; TARGET: gfx942
define amdgpu_kernel void @floats(ptr noalias %a, ptr noalias %out) {
  %x = load <4 x float>, ptr %a
  %d = call fast <4 x float> @llvm.matrix.multiply(<4 x float> %x, <4 x float> %x, i32 2, i32 2, i32 2)  ; MISSED: forced-instruction
  store <4 x float> %d, ptr %out
  ret void
}

define amdgpu_kernel void @halves(ptr noalias %a, ptr noalias %out) {
  %n = load <4 x half>, ptr %a
  %x = fpext <4 x half> %n to <4 x float>
  %d = call fast <4 x float> @llvm.matrix.multiply(<4 x float> %x, <4 x float> %x, i32 2, i32 2, i32 2)  ; FIRED: multiply_to_tiles
  store <4 x float> %d, ptr %out
  ret void
}

; CHECK: @amdgpu.mfma.32x32x8.v4f16
; CHECK: convergent
