; PASSES: matrix-lower
; CHECK-NOT: llvm.matrix

define void @f(ptr %A, ptr %out, i64 %n) {
  %a = call <9 x float> @llvm.matrix.column.major.load(ptr align 32 %A, i64 5, i1 true, i32 3, i32 3)
  call void @llvm.matrix.column.major.store(<9 x float> %a, ptr align 16 %out, i64 %n, i1 true, i32 3, i32 3)
  ret void
}
; CHECK: load volatile <3 x float>, ptr %A, align 32
; CHECK: load volatile <3 x float>
; CHECK: align 4
; CHECK: load volatile <3 x float>
; CHECK: align 8
; CHECK: store volatile <3 x float>
; CHECK: ptr %out, align 16
; CHECK: store volatile <3 x float>
; CHECK: align 4
; CHECK: store volatile <3 x float>
; CHECK: align 4
