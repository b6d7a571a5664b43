; Integer multiply-add is exact, so it needs no flag. Try neoverse-v1, sm_80 and tahiti.

define i32 @scalar(i32 %a, i32 %b, i32 %c) {
  %product = mul i32 %a, %b
  %sum = add i32 %product, %c
  ret i32 %sum
}

define <4 x i32> @vector(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c) {
  %product = mul <4 x i32> %a, %b
  %sum = add <4 x i32> %product, %c
  ret <4 x i32> %sum
}

; Both factors are known to fit 24 bits.
define i32 @narrow(i32 %a, i32 %b, i32 %c) {
  %a24 = and i32 %a, 16777215
  %b24 = and i32 %b, 16777215
  %product = mul i32 %a24, %b24
  %sum = add i32 %product, %c
  ret i32 %sum
}

; The scalar is widened and then broadcast: swap-broadcast-cast turns that round.
define <8 x i16> @widening(<8 x i8> %a, i8 %b, <8 x i16> %c) {
  %wide.a = sext <8 x i8> %a to <8 x i16>
  %wide.b = sext i8 %b to i16
  %first = insertelement <8 x i16> poison, i16 %wide.b, i64 0
  %all = shufflevector <8 x i16> %first, <8 x i16> poison, <8 x i32> zeroinitializer
  %product = mul <8 x i16> %wide.a, %all
  %sum = add <8 x i16> %product, %c
  ret <8 x i16> %sum
}
