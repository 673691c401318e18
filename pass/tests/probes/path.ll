; A register numbers the four paths from 0 to 3, and the return adds to that path's counter.
; RUN: %opt(path) -passes=spectrace | %check-probes

define void @two_choices(i1 %first, i1 %second) {
entry:
  br i1 %first, label %a, label %middle
a:
  br label %middle
middle:
  br i1 %second, label %b, label %exit
b:
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: entry.middle_crit_edge:
; CHECK-NEXT: store i64 0, ptr %path
; CHECK-LABEL: {{^}}a:
; CHECK-NEXT: store i64 1, ptr %path
; CHECK-LABEL: {{^}}b:
; CHECK-NEXT: [[OLD:%.+]] = load i64, ptr %path
; CHECK-NEXT: [[NEW:%.+]] = add i64 [[OLD]], 2
; CHECK-NEXT: store i64 [[NEW]], ptr %path
; CHECK-LABEL: exit:
; CHECK-NEXT: [[PATH:%.+]] = load i64, ptr %path
; CHECK-NEXT: [[ROW:%.+]] = getelementptr [8 x i8], ptr @__spectrace_slots, i64 [[PATH]]
; CHECK-NEXT: [[COUNTER:%.+]] = getelementptr [8 x i8], ptr [[ROW]], i64 1
; CHECK-NEXT: "incq %gs:$0", {{.*}} [[COUNTER]])
