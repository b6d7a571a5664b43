// TARGET: gfx90a wave64
// Every element of A is 2^-24, the smallest f16 denormal, and every element of B is 1024.
// Each result should be 16 * 2^-14 = 2^-10, as it is on gfx908 and gfx942.
// gfx90a's 16-bit MFMAs flush denormal inputs whatever the mode, so there it is 0.
gpu.module @kernels {
  gpu.func @tiny_times_large(%out: memref<64x4xf32, 1>) kernel {
    %tiny = arith.constant dense<0x0001> : vector<4xf16>
    %large = arith.constant dense<1024.0> : vector<4xf16>
    %zero = arith.constant dense<0.0> : vector<4xf32>
    %c0 = arith.constant 0 : index
    %lane = gpu.thread_id x
    %d = amdgpu.mfma 16x16x16 %tiny * %large + %zero blgp = none
           : vector<4xf16>, vector<4xf16>, vector<4xf32>
    vector.store %d, %out[%lane, %c0] : memref<64x4xf32, 1>, vector<4xf32>
    gpu.return
  }
}
