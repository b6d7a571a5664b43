// One of each kind of operation whose generic form differs in more than the order of its words.
#map = affine_map<(d0)[s0] -> (d0 + s0)>
module {
  gpu.module @k {
    gpu.func @g(%arg0: memref<?x8xf32>, %arg1: vector<32xf4E2M1FN>, %arg2: f8E8M0FNU, %arg3: vector<8xi8>, %arg4: vector<8xi32>) workgroup(%arg5 : memref<64xf32, 3>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %thread_id_x = gpu.thread_id  x upper_bound 64
      %0 = gpu.lane_id
      %cst = arith.constant dense<1.000000e+00> : vector<4xf32>
      %true = arith.constant true
      %1 = arith.index_cast %thread_id_x : index to i32
      %2 = arith.addi %1, %1 overflow<nsw> : i32
      %3 = arith.divui %1, %1 exact : i32
      %4 = arith.cmpi slt, %1, %2 : i32
      %5 = amdgpu.raw_buffer_load {indexOffset = 1 : i32} %arg0[%1, %2] sgprOffset %1 : memref<?x8xf32>, i32, i32 -> f32
      %6 = arith.mulf %5, %5 fastmath<contract> : f32
      %7 = arith.cmpf olt, %5, %6 : f32
      %8 = arith.truncf %5 : f32 to f16
      %9 = arith.select %7, %5, %6 : f32
      %10 = amdgpu.raw_buffer_atomic_cmpswap %5, %6 -> %arg0[%1, %2] : f32 -> memref<?x8xf32>, i32, i32
      %11 = amdgpu.mfma 16x16x4 %5 * %5 + %cst blgp =  bcast_first_32 : f32, f32, vector<4xf32>
      %12 = amdgpu.scaled_mfma 16x16x128 (%arg2[0] * %arg1) * (%arg2[0] * %arg1) + %cst : f8E8M0FNU, vector<32xf4E2M1FN>, f8E8M0FNU, vector<32xf4E2M1FN>, vector<4xf32>
      %13 = amdgpu.wmma 16x16x16 %arg3 * %arg3 + %arg4 {clamp} : vector<8xi8>, vector<8xi8>, vector<8xi32>
      %c4_i64 = arith.constant 4 : i64
      %14 = amdgpu.fat_raw_buffer_cast %arg0 validBytes(%c4_i64) resetOffset : memref<?x8xf32> to memref<?x8xf32, #amdgpu.address_space<fat_raw_buffer>>
      %15 = vector.extract %11[%thread_id_x] : f32 from vector<4xf32>
      %16 = vector.insert %15, %11 [1] : f32 into vector<4xf32>
      %17 = vector.extract_strided_slice %16 {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
      %18 = vector.shuffle %16, %16 [0, 5] : vector<4xf32>, vector<4xf32>
      %19 = vector.reduction <add>, %16 : vector<4xf32> into f32
      %20 = vector.load %arg0[%thread_id_x, %thread_id_x] : memref<?x8xf32>, vector<4xf32>
      %21 = affine.apply #map(%thread_id_x)[%0]
      %22 = scf.for %arg6 = %thread_id_x to %0 step %21 iter_args(%arg7 = %5) -> (f32) {
        scf.if %4 {
          gpu.barrier
        }
        scf.yield %arg7 : f32
      }
      %alloc = memref.alloc() : memref<64xi8, 3>
      %view = memref.view %alloc[%thread_id_x][] : memref<64xi8, 3> to memref<4xf32, 3>
      %reinterpret_cast = memref.reinterpret_cast %arg0 to offset: [%thread_id_x], sizes: [4], strides: [1] : memref<?x8xf32> to memref<4xf32, strided<[1], offset: ?>>
      %subview = memref.subview %arg0[%thread_id_x, 0] [1, 4] [1, 1] : memref<?x8xf32> to memref<4xf32, strided<[1], offset: ?>>
      %shuffleResult, %valid = gpu.shuffle  xor %5, %1, %2 : f32
      amdgpu.sched_barrier allow = <valu|salu>
      rocdl.s.setprio 1
      cf.cond_br %4, ^bb1(%5 : f32), ^bb2
    ^bb1(%23: f32):  // pred: ^bb0
      cf.br ^bb2
    ^bb2:  // 2 preds: ^bb0, ^bb1
      gpu.return
    }
    func.func private @d(f32) -> f32
    func.func @e(%arg0: f32) -> f32 {
      %0 = call @d(%arg0) : (f32) -> f32
      return %0 : f32
    }
  }
}

