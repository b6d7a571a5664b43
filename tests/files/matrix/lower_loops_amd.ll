; PASSES: matrix-lower
; TARGET: gfx942
; REMARK: loops
; CHECK-NOT: llvm.matrix
; CHECK: alloca [256 x float], align 4, addrspace(5)
; ASM: scratch_store

define void @f(ptr addrspace(1) %A, ptr addrspace(1) %B, ptr addrspace(1) %out) {
  %a = load <256 x float>, ptr addrspace(1) %A, align 4
  %b = load <256 x float>, ptr addrspace(1) %B, align 4
  %p = call <256 x float> @llvm.matrix.multiply(<256 x float> %a, <256 x float> %b, i32 16, i32 16, i32 16)
  store <256 x float> %p, ptr addrspace(1) %out, align 4
  ret void
}
