// PASSES: select-mfma
// TARGET: gfx942
// What is declined or undefined cannot be simulated.
// VERDICT: unchecked
func.func @packing(%a: vector<8xi8>, %h: vector<4xbf16>, %c: vector<4xi32>, %f: vector<4xf32>) -> (vector<4xi32>, vector<4xf32>) {
  %d = amdgpu.mfma 16x16x32 %a * %a + %c blgp = none : vector<8xi8>, vector<8xi8>, vector<4xi32>  // FIRED: select_mfma
  %e = amdgpu.mfma 16x16x16 %h * %h + %f {reducePrecision, cbsz = 1 : i32} blgp = none : vector<4xbf16>, vector<4xbf16>, vector<4xf32>
  return %d, %e : vector<4xi32>, vector<4xf32>
}
// CHECK: %d.a = bitcast <8 x i8> %a to i64
// CHECK: @llvm.amdgcn.mfma.i32.16x16x32.i8(i64 %d.a, i64 %d.b, <4 x i32> %c, i32 0, i32 0, i32 0)
// CHECK: %e.a = bitcast <4 x bfloat> %h to <4 x i16>
// REMARK: ignored-attribute
// REMARK: undefined-modifier

func.func @refusals(%h: vector<4xf16>, %b: vector<4xbf16>, %w: vector<8xf16>, %o: vector<8xf8E5M2>,
                    %x: f64, %y: vector<4xf64>, %c: vector<4xf32>) {
  %shape = amdgpu.mfma 16x16x32 %w * %w + %c blgp = none : vector<8xf16>, vector<8xf16>, vector<4xf32>  // MISSED: no-such-shape
  %length = amdgpu.mfma 16x16x16 %w * %w + %c blgp = none : vector<8xf16>, vector<8xf16>, vector<4xf32>  // MISSED: vector-length
  %types = amdgpu.mfma 16x16x16 %h * %h + %h blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf16>  // MISSED: no-such-types
  %mixed = amdgpu.mfma 16x16x16 %h * %b + %c blgp = none : vector<4xf16>, vector<4xbf16>, vector<4xf32>  // MISSED: mixed-types
  %family = amdgpu.mfma 16x16x32 %o * %o + %c blgp = none : vector<8xf8E5M2>, vector<8xf8E5M2>, vector<4xf32>  // MISSED: fp8-family
  %kind = amdgpu.wmma 16x16x16 %h * %h + %c : vector<4xf16>, vector<4xf16>, vector<4xf32>  // MISSED: wrong-kind
  %minus = amdgpu.mfma 16x16x16 %h * %h + %c {negateA} blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>  // MISSED: no-negation
  %moved = amdgpu.mfma 16x16x4 %x * %x + %y blgp = rotate_16_right : f64, f64, vector<4xf64>  // MISSED: no-broadcast
  %abid = amdgpu.mfma 4x4x4 %h * %h + %c {blocks = 16 : i32, abid = 1 : i32} blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>  // MISSED: bad-abid
  return
}
