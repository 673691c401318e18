; A loop with two entries has no header, but one of its edges still ends a path and starts the next.
; RUN: %opt(path) -passes=spectrace | %check-probes

define void @two_entries(i1 %start, i1 %again) {
entry:
  br i1 %start, label %left, label %right
left:
  br label %right
right:
  br i1 %again, label %left, label %exit
exit:
  ret void
}

; CHECK-LABEL: right.left_crit_edge:
; CHECK-NEXT: [[PATH:%.+]] = load i64, ptr %path
; CHECK-NEXT: @__spectrace_slots, i64 [[PATH]]
; CHECK: "incq %gs:$0"
; CHECK-NEXT: store i64 0, ptr %path
; CHECK-NEXT: br label %left
; CHECK-LABEL: exit:
; CHECK: @__spectrace_slots, i64 %
