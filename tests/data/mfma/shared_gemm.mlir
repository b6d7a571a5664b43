// In the shape that IREE's Wave emits: D (32x16) = A (32x32) * transpose(Bt (16x32)).
// Two wavefronts stage Bt in shared memory; each computes 16 rows.
#row = affine_map<()[s0] -> (s0 mod 16 + (s0 floordiv 64) * 16)>
#depth = affine_map<(d0)[s0] -> (d0 * 16 + ((s0 mod 64) floordiv 16) * 4)>
#flat = affine_map<()[s0] -> (s0 * 4 - (s0 floordiv 8) * 32)>
#result = affine_map<(d0)[s0] -> (((s0 floordiv 16) * 4 + d0) * 16 + s0 mod 16)>
#translation = #iree_codegen.translation_info<pipeline = None workgroup_size = [128, 1, 1] subgroup_size = 64>
!shared = memref<16x36xf16, #gpu.address_space<workgroup>>
module attributes {transform.with_named_sequence} {
  stream.executable private @product {
    stream.executable.export public @product workgroups() -> (index, index, index) {
      %c1 = arith.constant 1 : index
      stream.return %c1, %c1, %c1 : index, index, index
    }
    builtin.module {
      func.func @product(%arg0: !stream.binding, %arg1: !stream.binding, %arg2: !stream.binding) attributes {translation_info = #translation} {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        %c4 = arith.constant 4 : index
        %c8 = arith.constant 8 : index
        %c16 = arith.constant 16 : index
        %c512 = arith.constant 512 : index
        %bytes = arith.constant 2048 : i32
        %c-8192_i14 = arith.constant -8192 : i14
        %zero = arith.constant dense<0.000000e+00> : vector<4xf32>
        %none = arith.constant dense<0.000000e+00> : vector<4xf16>
        %all = arith.constant dense<true> : vector<4xi1>
        %t = gpu.thread_id  x upper_bound 128
        %alloc = memref.alloc() : memref<1168xi8, #gpu.address_space<workgroup>>
        %view = memref.view %alloc[%c16][] : memref<1168xi8, #gpu.address_space<workgroup>> to !shared
        %0 = stream.binding.subspan %arg0[%c0] : !stream.binding -> memref<32x32xf16, strided<[32, 1], offset: ?>>
        %1 = stream.binding.subspan %arg1[%c0] : !stream.binding -> memref<f16>
        %2 = memref.reinterpret_cast %1 to offset: [0], sizes: [16, 32], strides: [32, 1] : memref<f16> to memref<16x32xf16, strided<[32, 1]>>
        %3 = arith.divsi %t, %c8 : index
        %4 = affine.apply #flat()[%t]
        %5 = vector.load %2[%3, %4] : memref<16x32xf16, strided<[32, 1]>>, vector<4xf16>
        vector.maskedstore %view[%3, %4], %all, %5 : !shared, vector<4xi1>, vector<4xf16>
        amdgpu.lds_barrier
        %6 = affine.apply #row()[%t]
        %7 = arith.remsi %t, %c16 : index
        %8:2 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %zero, %arg5 = %c0) -> (vector<4xf32>, index) {
          %k = affine.apply #depth(%arg5)[%t]
          %a = vector.load %0[%6, %k] : memref<32x32xf16, strided<[32, 1], offset: ?>>, vector<4xf16>
          %b = vector.maskedload %view[%7, %k], %all, %none : !shared, vector<4xi1>, vector<4xf16> into vector<4xf16>
          amdgpu.sched_barrier allow = <valu|salu>
          %d = amdgpu.mfma %a * %b + %arg4 {blocks = 1 : i32, k = 16 : i32, m = 16 : i32, n = 16 : i32} blgp =  none : vector<4xf16>, vector<4xf16>, vector<4xf32>
          %next = arith.addi %arg5, %c1 overflow<nsw, nuw> : index
          scf.yield %d, %next : vector<4xf32>, index
        }
        %9 = stream.binding.subspan %arg2[%c0] : !stream.binding -> memref<32x16xf32, strided<[16, 1], offset: ?>>
        %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %9 : memref<32x16xf32, strided<[16, 1], offset: ?>> -> memref<f32>, index, index, index, index, index
        %10 = memref.reinterpret_cast %9 to offset: [%offset], sizes: [%c512], strides: [1] : memref<32x16xf32, strided<[16, 1], offset: ?>> to memref<?xf32, strided<[1], offset: ?>>
        %11 = amdgpu.fat_raw_buffer_cast %10 validBytes(%bytes) cacheSwizzleStride(%c-8192_i14) resetOffset : memref<?xf32, strided<[1], offset: ?>> to memref<?xf32, #amdgpu.address_space<fat_raw_buffer>>
        scf.for %i = %c0 to %c4 step %c1 {
          %at = affine.apply #result(%i)[%t]
          %x = vector.extractelement %8#0[%i : index] : vector<4xf32>
          %y = vector.splat %x : vector<1xf32>
          vector.store %y, %11[%at] : memref<?xf32, #amdgpu.address_space<fat_raw_buffer>>, vector<1xf32>
        }
        return
      }
    }
  }
  func.func @launch(%arg0: tensor<32x32xf16>, %arg1: tensor<16x32xf16>, %arg2: tensor<32x16xf32>) -> tensor<32x16xf32> {
    %0 = flow.dispatch @product::@product(%arg0, %arg1, %arg2) : (tensor<32x32xf16>, tensor<16x32xf16>, tensor<32x16xf32>) -> %arg2
    return %0 : tensor<32x16xf32>
  }
}
