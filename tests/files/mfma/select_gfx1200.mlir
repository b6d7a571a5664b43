// PASSES: select-mfma
// TARGET: gfx1200
// What is declined or undefined cannot be simulated.
// VERDICT: unchecked
func.func @flags(%u: vector<8xui8>, %s: vector<8xsi8>, %h: vector<8xf16>, %q: vector<4xf16>, %c: vector<8xi32>) -> vector<8xi32> {
  %d = amdgpu.wmma 16x16x16 %u * %u + %c {clamp} : vector<8xui8>, vector<8xui8>, vector<8xi32>  // FIRED: select_wmma
  %sign = amdgpu.wmma 16x16x16 %s * %s + %c {unsignedB} : vector<8xsi8>, vector<8xsi8>, vector<8xi32>  // MISSED: sign-conflict
  %clamp = amdgpu.wmma 16x16x16 %h * %h + %h {clamp} : vector<8xf16>, vector<8xf16>, vector<8xf16>  // MISSED: integer-flags
  %high = amdgpu.wmma 16x16x16 %h * %h + %h {subwordOffset = 1 : i32} : vector<8xf16>, vector<8xf16>, vector<8xf16>  // MISSED: subword-offset
  %wide = amdgpu.wmma 16x16x16 %q * %q + %q : vector<4xf16>, vector<4xf16>, vector<4xf16>  // MISSED: wave-size
  return %d : vector<8xi32>
}
// CHECK: (i1 false, <2 x i32> %d.a, i1 false, <2 x i32> %d.b, <8 x i32> %c, i1 true)
// REMARK: unsigned-by-type
