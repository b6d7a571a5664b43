; a*b + c with no flags: the product is rounded, and then the sum.
; Try contract="fast" on haswell, or denormals="flush" on gfx900.
define float @muladd(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  ret float %sum
}
