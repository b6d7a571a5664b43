; Where the policies of fma disagree. Try fma<policy=...> with single-use, nir, tvm and aggressive.

; TVM fuses the right product and the others the left, so the results differ.
define float @two_products(float %a, float %b, float %c, float %d) {
  %left = fmul contract float %a, %b
  %right = fmul contract float %c, %d
  %sum = fadd contract float %left, %right
  ret float %sum
}

; single-use and TVM have no rule for a subtract.
define float @subtract(float %a, float %b, float %c) {
  %product = fmul contract float %a, %b
  %difference = fsub contract float %c, %product
  ret float %difference
}

; Only NIR looks through abs.
define float @absolute(float %a, float %b, float %c) {
  %product = fmul contract float %a, %b
  %size = call float @llvm.fabs.f32(float %product)
  %sum = fadd contract float %size, %c
  ret float %sum
}

; NIR, TVM and aggressive fuse a product that two adds share.
define float @shared(float %a, float %b, float %c, float %d) {
  %product = fmul contract float %a, %b
  %first = fadd contract float %product, %c
  %second = fadd contract float %product, %d
  %ratio = fdiv float %first, %second
  ret float %ratio
}

; A shader's (a * b).yxwz + c: the swizzle moves to both factors.
define <4 x float> @swizzled(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  %product = fmul contract <4 x float> %a, %b
  %yxwz = shufflevector <4 x float> %product, <4 x float> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 2>
  %sum = fadd contract <4 x float> %yxwz, %c
  ret <4 x float> %sum
}
