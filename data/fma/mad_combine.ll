; The fourteen shapes that LLVM's AMDGPU test of this name covers: ten with no flags, four chains.
; Try tahiti with denormals="flush" (mad) or contract="fast" (fma), and verde (neither).

; a*b + c
define float @add(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fadd float %p, %c
  ret float %r
}

; a*b + c and a*b + d
define float @add_twice(float %a, float %b, float %c, float %d, ptr addrspace(1) %out) {
  %p = fmul float %a, %b
  %r = fadd float %p, %c
  %s = fadd float %p, %d
  store float %s, ptr addrspace(1) %out
  ret float %r
}

; c + a*b
define float @add_commuted(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fadd float %c, %p
  ret float %r
}

; a*b - c
define float @sub(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fsub float %p, %c
  ret float %r
}

; a*b - c and a*b - d
define float @sub_twice(float %a, float %b, float %c, float %d, ptr addrspace(1) %out) {
  %p = fmul float %a, %b
  %r = fsub float %p, %c
  %s = fsub float %p, %d
  store float %s, ptr addrspace(1) %out
  ret float %r
}

; c - a*b
define float @sub_from(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %r = fsub float %c, %p
  ret float %r
}

; c - a*b and d - a*b
define float @sub_from_twice(float %a, float %b, float %c, float %d, ptr addrspace(1) %out) {
  %p = fmul float %a, %b
  %r = fsub float %c, %p
  %s = fsub float %d, %p
  store float %s, ptr addrspace(1) %out
  ret float %r
}

; -(a*b) - c
define float @negated(float %a, float %b, float %c) {
  %p = fmul float %a, %b
  %n = fneg float %p
  %r = fsub float %n, %c
  ret float %r
}

; -(a*b) - c and -(a*b) - d
define float @negated_twice(float %a, float %b, float %c, float %d, ptr addrspace(1) %out) {
  %p = fmul float %a, %b
  %n = fneg float %p
  %r = fsub float %n, %c
  %s = fsub float %n, %d
  store float %s, ptr addrspace(1) %out
  ret float %r
}

; -(a*b) - c and a*b - d
define float @negated_and_not(float %a, float %b, float %c, float %d, ptr addrspace(1) %out) {
  %p = fmul float %a, %b
  %n = fneg float %p
  %r = fsub float %n, %c
  %s = fsub float %p, %d
  store float %s, ptr addrspace(1) %out
  ret float %r
}

; fma(x, y, u*v) - z
define float @chain_sub(float %x, float %y, float %u, float %v, float %z) {
  %p = fmul reassoc contract float %u, %v
  %g = call reassoc contract float @llvm.fma.f32(float %x, float %y, float %p)
  %r = fsub reassoc contract float %g, %z
  ret float %r
}

; z - fma(x, y, u*v) has to stay: it lacks nsz
define float @chain_sub_from(float %x, float %y, float %u, float %v, float %z) {
  %p = fmul reassoc contract float %u, %v
  %g = call reassoc contract float @llvm.fma.f32(float %x, float %y, float %p)
  %r = fsub reassoc contract float %z, %g
  ret float %r
}

; fmuladd(x, y, u*v) - z
define float @loose_chain_sub(float %x, float %y, float %u, float %v, float %z) {
  %p = fmul reassoc contract float %u, %v
  %g = call reassoc contract float @llvm.fmuladd.f32(float %x, float %y, float %p)
  %r = fsub reassoc contract float %g, %z
  ret float %r
}

; z - fmuladd(x, y, u*v), with nsz
define float @loose_chain_sub_from(float %x, float %y, float %u, float %v, float %z) {
  %p = fmul reassoc contract float %u, %v
  %g = call reassoc contract float @llvm.fmuladd.f32(float %x, float %y, float %p)
  %r = fsub reassoc nsz contract float %z, %g
  ret float %r
}
