; PASSES: as-kernel
; TARGET: gfx1100
define internal fastcc void @copy(ptr %to, ptr noalias %from, float %scale) {
  %x = load float, ptr %from
  store float %x, ptr %to
  ret void
}
; CHECK: define amdgpu_kernel void @copy(ptr noalias %to, ptr noalias %from, float %scale) "amdgpu-flat-work-group-size"="32,32" "target-cpu"="gfx1100"
; ASM: .amdhsa_kernel copy

define amdgpu_kernel void @kernel(ptr %p) {
  ret void
}
; REMARK: already-kernel

define float @gives(ptr %p) {
  ret float 0.0
}
; REMARK: returns-value

define void @scalars(float %x) {
  ret void
}
; REMARK: no-pointers

define void @copied(ptr addrspace(5) byval(float) %p) {
  ret void
}
; REMARK: kernel-arguments

define void @counts(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 monotonic
  call void @called(ptr %p)
  ret void
}
; REMARK: side-effects

define void @called(ptr %p) {
  ret void
}
; REMARK: has-callers
; CHECK: define void @called(ptr %p)
