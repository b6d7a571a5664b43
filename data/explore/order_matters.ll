; On haswell a product is fused only if an add is its one use, so the order of passes decides.
;   dce must come before fma: the dead %unused is a second use of %ab.
;   cse must come after fma:  it would merge %ab and %ab.again into one product with two uses.
; Run as cse, fma, dce, nothing is fused. Run as dce, fma, cse, both sums are.
define float @order_matters(float %a, float %b, float %c, float %d) {
  %ab = fmul contract float %a, %b
  %unused = fdiv contract float %ab, %d
  %x = fadd contract float %ab, %c
  %ab.again = fmul contract float %a, %b
  %y = fadd contract float %ab.again, %d
  %ratio = fdiv contract float %x, %y
  %ratio.again = fdiv contract float %x, %y
  %r = fmul contract float %ratio, %ratio.again
  ret float %r
}
