// PASSES: select-mfma
// TARGET: gfx950
// What is declined or undefined cannot be simulated.
// VERDICT: unchecked
!a = vector<32xf6E2M3FN>
!c = vector<4xf32>
func.func @scales(%a: !a, %c: !c, %one: f8E8M0FNU, %four: vector<4xf8E8M0FNU>, %byte: i8) -> !c {
  %d = amdgpu.scaled_mfma 16x16x128 (%four[3] * %a) * (%one[0] * %a) + %c : vector<4xf8E8M0FNU>, !a, f8E8M0FNU, !a, !c  // FIRED: select_scaled_mfma
  %padding = amdgpu.scaled_mfma 16x16x128 (%one[1] * %a) * (%one[0] * %a) + %c : f8E8M0FNU, !a, f8E8M0FNU, !a, !c  // MISSED: scale-index
  %integer = amdgpu.scaled_mfma 16x16x128 (%byte[0] * %a) * (%one[0] * %a) + %c : i8, !a, f8E8M0FNU, !a, !c  // MISSED: scale-type
  return %d : !c
}
// CHECK: bitcast <32 x i6> %a to <6 x i32>
// CHECK: %scale.a = bitcast <4 x i8> %four to i32
// CHECK: %scale.b = zext i8 %one to i32
// CHECK: i32 2, i32 2, i32 3, i32 %scale.a, i32 0, i32 %scale.b)
