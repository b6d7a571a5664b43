; PASSES: cse
define void @f(float %a, float %b, ptr %p, i1 %c) {
entry:
  %x = fmul float %a, %b
  %swapped = fmul float %b, %a  ; FIRED: cse
  %flagged = fmul nnan float %a, %b
  %plus_zero = fadd float %a, 0.0
  %minus_zero = fadd float %a, -0.0
  %first = load float, ptr %p
  store float %swapped, ptr %p
  %second = load float, ptr %p
  br i1 %c, label %left, label %right
left:
  %below = fmul float %a, %b  ; FIRED: cse
  %d = fsub float %a, %b
  br label %right
right:
  %not_dominated = fsub float %a, %b
  %reversed = fsub float %b, %a
  ret void
}
; CHECK: %flagged =
; CHECK: %minus_zero =
; CHECK: store float %x
; CHECK: %second =
; CHECK: %not_dominated =
; CHECK: %reversed =
