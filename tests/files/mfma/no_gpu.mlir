// PASSES: select-mfma, lower-buffers
// TARGET: haswell
func.func @f(%m: memref<8xf32>, %i: i32, %c: vector<4xf32>) -> vector<4xf32> {
  %a = amdgpu.raw_buffer_load %m[%i] : memref<8xf32>, i32 -> f32  // MISSED: no-buffers
  %d = amdgpu.mfma 16x16x4 %a * %a + %c blgp = none : f32, f32, vector<4xf32>  // MISSED: no-matrix-cores
  return %d : vector<4xf32>
}
