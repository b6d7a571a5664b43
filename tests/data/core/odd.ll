; Valid IR that a reader could get wrong.
%T = type { float, %"a b" }
%"a b" = type <{ i8, [2 x i16] }>
%0 = type { i32 }
$pick = comdat any
@g = global %T zeroinitializer
@"odd name" = alias %T, ptr @g
module asm "# %T, !x !1"

declare void @take(ptr byval(%T) align 4 "key"="value", %T, ...)
declare i32 @personality(...)
declare void @llvm.write_register.i64(metadata, i64)
declare <vscale x 4 x float> @scaled(<vscale x 4 x float>, target("spirv.Event"))

define %T @pick(%T %T, ptr %"a b", float %"100%", i32 %0) section "s" comdat align 16 {
  %2 = alloca %T, i32 %0, align 8
  %3 = load %0, ptr %"a b"
  %4 = extractvalue %0 %3, 0
  %inner = extractvalue %T %T, 1, 1, 0
  %set = insertvalue %T %T, float %"100%", 0
  %at = getelementptr inbounds %T, ptr @g, <2 x i64> <i64 0, i64 1>, i32 1
  store ptr getelementptr inbounds inrange(-4, 8) (i8, ptr @g, i64 4), ptr %2
  store %T { float 1.0, %"a b" <{ i8 1, [2 x i16] [i16 2, i16 3] }> }, ptr %2
  store [3 x i8] c"%T ", ptr %2
  call void (ptr, %T, ...) @take(ptr byval(%T) align 4 "key"="value" %2, %T %set, i16 %inner) [ "deopt"(i32 %4, float %"100%") ]
  call void @llvm.write_register.i64(metadata !{!"rsp"}, i64 1)
  %next = va_arg ptr %2, double
  %back = fptrunc double %next to float
  %x = atomicrmw volatile fmax ptr %2, float %back syncscope("agent") monotonic
  %y = cmpxchg weak ptr %2, i32 %4, i32 %0 acq_rel monotonic
  %won = extractvalue { i32, i1 } %y, 1
  %r = select i1 %won, %T %set, %T %T
  ret %T %r
}

define void @funclets(ptr %p, <vscale x 4 x float> %v, target("spirv.Event") %e) personality ptr @personality {
entry:
  %w = shufflevector <vscale x 4 x float> %v, <vscale x 4 x float> poison, <vscale x 4 x i32> zeroinitializer
  %u = invoke <vscale x 4 x float> @scaled(<vscale x 4 x float> %w, target("spirv.Event") %e) to label %"the end" unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr %p, i32 64]
  call void %p() [ "funclet"(token %pad) ]
  catchret from %pad to label %"the end"
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
"the end":
  ret void
}

define void @0() {
  call void @"0"()
  ret void
}

define void @"0"() {
  ret void
}
