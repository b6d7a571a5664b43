; PASSES: dce
declare float @unknown(float)
declare float @harmless(float) nounwind willreturn memory(none)

define float @chain(float %a, ptr %p) {
  %m = fmul float %a, %a
  %s = fadd float %m, %a  ; FIRED: dce
  %plain = load float, ptr %p  ; FIRED: dce
  %kept = load volatile float, ptr %p  ; MISSED: has-effects
  %u = call float @unknown(float %a)  ; MISSED: has-effects
  %h = call float @harmless(float %a)  ; FIRED: dce
  %only_rmw = fneg float %a
  %old = atomicrmw fadd ptr %p, float %only_rmw seq_cst  ; MISSED: has-effects
  ret float %a
}

define void @cycle(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %unused = phi float [ 0.0, %entry ], [ %grown, %loop ]
  %grown = fadd float %unused, 1.0  ; FIRED: dce
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; CHECK: %only_rmw = fneg
; CHECK-NOT: %m =
; CHECK-NOT: %unused
