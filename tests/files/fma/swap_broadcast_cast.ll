; PASSES: swap-broadcast-cast

define <4 x float> @doubles(half %x) {
  %wide = fpext half %x to float
  %first = insertelement <4 x float> poison, float %wide, i64 0
  %r = shufflevector <4 x float> %first, <4 x float> poison, <4 x i32> zeroinitializer  ; FIRED: swap_cast
  ret <4 x float> %r
}
; CHECK: %r = fpext <4 x half> %splat to <4 x float>

define <4 x float> @other_kind(i16 %x) {
  %wide = sitofp i16 %x to float
  %first = insertelement <4 x float> poison, float %wide, i64 0
  %r = shufflevector <4 x float> %first, <4 x float> poison, <4 x i32> zeroinitializer  ; FIRED: swap_cast
  ret <4 x float> %r
}

define <4 x i32> @wider_integer(i8 %x) {
  %wide = zext i8 %x to i32
  %first = insertelement <4 x i32> poison, i32 %wide, i64 0
  %r = shufflevector <4 x i32> %first, <4 x i32> poison, <4 x i32> zeroinitializer  ; FIRED: swap_cast
  ret <4 x i32> %r
}

define <4 x double> @float_times_four(half %x) {
  %wide = fpext half %x to double
  %first = insertelement <4 x double> poison, double %wide, i64 0
  %r = shufflevector <4 x double> %first, <4 x double> poison, <4 x i32> zeroinitializer  ; MISSED: not-widening
  ret <4 x double> %r
}

define <4 x i16> @narrower(i32 %x) {
  %wide = trunc i32 %x to i16
  %first = insertelement <4 x i16> poison, i16 %wide, i64 0
  %r = shufflevector <4 x i16> %first, <4 x i16> poison, <4 x i32> zeroinitializer  ; MISSED: not-widening
  ret <4 x i16> %r
}
