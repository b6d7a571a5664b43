; Every flag is there, and still no fma comes out: x * -1 + -1 is a single subtract.
define half @minus_one_half(half %x) {
  %product = fmul contract half %x, -1.0
  %sum = fadd contract half %product, -1.0
  ret half %sum
}
