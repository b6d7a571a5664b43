// PASSES: lower-buffers
// TARGET: gfx90a
#fat = #amdgpu.address_space<fat_raw_buffer>
func.func @lowered(%m: memref<8xf32, strided<[1], offset: 2>>, %one: memref<f32>, %i: i32, %s: i14) {
  %back = amdgpu.raw_buffer_load {indexOffset = -1 : i32, boundsCheck = false} %m[%i] : memref<8xf32, strided<[1], offset: 2>>, i32 -> f32  // FIRED: lower_access
  amdgpu.raw_buffer_store %back -> %one[] : f32 -> memref<f32>
  %fat = amdgpu.fat_raw_buffer_cast %m cacheSwizzleStride(%s) : memref<8xf32, strided<[1], offset: 2>> to memref<8xf32, strided<[1], offset: 2>, #fat>  // FIRED: lower_cast
  return
}
// CHECK: %index = add i32 %i, -1
// CHECK: (ptr %one, i16 0, i64 4, i32 159744)
// CHECK: (ptr %m, i16 0, i64 40, i32 159744)
// REMARK: negative-offset
// REMARK: always-checked
// REMARK: no-swizzle
// REMARK: offset-counted

func.func @refused(%m: memref<64xi8>, %nibbles: memref<64xf4E2M1FN>, %huge: memref<1073741824xf32>,
                   %shared: memref<8xf32, 3>, %reversed: memref<8xf32, strided<[-1], offset: 7>>,
                   %window: memref<4x2xf32, strided<[1, 1]>>, %i: i32, %v: f32) {
  %three = amdgpu.raw_buffer_load %m[%i] : memref<64xi8>, i32 -> vector<3xi8>  // MISSED: access-width
  %odd = amdgpu.raw_buffer_load %m[%i] : memref<64xi8>, i32 -> vector<3xf16>  // MISSED: access-width
  %long = amdgpu.raw_buffer_load %m[%i] : memref<64xi8>, i32 -> vector<8xf32>  // MISSED: access-width
  %small = amdgpu.raw_buffer_load %nibbles[%i] : memref<64xf4E2M1FN>, i32 -> vector<8xf4E2M1FN>  // MISSED: sub-byte-elements
  %wraps = amdgpu.raw_buffer_load %huge[%i] : memref<1073741824xf32>, i32 -> f32  // MISSED: buffer-too-large
  %lds = amdgpu.raw_buffer_load %shared[%i] : memref<8xf32, 3>, i32 -> f32  // MISSED: address-space
  %before = amdgpu.raw_buffer_load %reversed[%i] : memref<8xf32, strided<[-1], offset: 7>>, i32 -> f32  // MISSED: negative-stride
  %slides = amdgpu.raw_buffer_load %window[%i, %i] : memref<4x2xf32, strided<[1, 1]>>, i32, i32 -> f32  // MISSED: overlapping-strides
  %old = amdgpu.raw_buffer_atomic_fmax %v -> %m[%i] : f32 -> memref<64xi8>, i32  // MISSED: no-such-atomic
  return
}
