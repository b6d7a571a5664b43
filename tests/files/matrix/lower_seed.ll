; PASSES: matrix-lower
; REMARK: seeded
; CHECK-NOT: llvm.matrix
; CHECK-NOT: fadd fast
; CHECK-NOT: fsub
; CHECK-NOT: fmul fast

define void @plus(ptr %A, ptr %B, ptr %C, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call fast <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %c = load <16 x float>, ptr %C, align 4
  %s = fadd fast <16 x float> %p, %c
  store <16 x float> %s, ptr %out, align 4
  ret void
}

define void @minus_product(ptr %A, ptr %B, ptr %C, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call fast <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %c = load <16 x float>, ptr %C, align 4
  %s = fsub fast <16 x float> %c, %p
  store <16 x float> %s, ptr %out, align 4
  ret void
}

define void @minus_c(ptr %A, ptr %B, ptr %C, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call fast <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %c = load <16 x float>, ptr %C, align 4
  %s = fsub fast <16 x float> %p, %c
  store <16 x float> %s, ptr %out, align 4
  ret void
}

define void @unflagged_add(ptr %A, ptr %B, ptr %C, ptr %out) {
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %p = call reassoc <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  %c = load <16 x float>, ptr %C, align 4
  %s = fadd <16 x float> %c, %p ; MISSED: seed_accumulator no-reassoc
  store <16 x float> %s, ptr %out, align 4
  ret void
}
