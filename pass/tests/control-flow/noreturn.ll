; A path is counted before a call that does not return, even if its block seems to go on.
; RUN: %opt(path) -passes=spectrace | %check-probes

declare void @abort() noreturn

define void @check(i1 %is_wrong) {
entry:
  br i1 %is_wrong, label %fail, label %exit
fail:
  call void @abort()
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: fail:
; CHECK-NEXT: @__spectrace_slots, i64 1)
; CHECK-NEXT: call void @abort()
; CHECK-LABEL: exit:
; CHECK: @__spectrace_slots, i64 %
