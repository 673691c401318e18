; A path is counted before a call that does not return.
; RUN: %opt(path) -passes=spectrace | %check-probes

declare void @abort() noreturn

define void @check(i1 %is_wrong) {
entry:
  br i1 %is_wrong, label %fail, label %exit
fail:
  call void @abort()
  unreachable
exit:
  ret void
}

; CHECK-LABEL: fail:
; CHECK-NEXT: @__spectrace_slots, i64 2)
; CHECK-NEXT: call void @abort()
; CHECK-LABEL: exit:
; CHECK-NEXT: @__spectrace_slots, i64 1)
