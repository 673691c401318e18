; Markers that depend on a call's result cannot move before it. The call becomes a tail call once 512 are open.
; RUN: %opt(branch) -passes='default<O2>' | FileCheck %s

declare i1 @rest_is_sorted(ptr)

define i1 @is_sorted(ptr %list) {
entry:
  %rest = call i1 @rest_is_sorted(ptr %list)
  br i1 %rest, label %yes, label %no
yes:
  ret i1 true
no:
  ret i1 false
}

; CHECK: [[IS_DEEP:%.+]] = icmp uge i64 {{%.+}}, 512
; CHECK-NEXT: br i1 [[IS_DEEP]], label %[[DEEP:[0-9]+]]
; CHECK: {{^}}[[DEEP]]:
; CHECK-NEXT: call void @__spectrace_skip_return()
; CHECK-NEXT: [[RESULT:%.+]] = tail call i1 @rest_is_sorted(ptr %list)
; CHECK-NEXT: ret i1 [[RESULT]]
; CHECK: %rest = tail call i1 @rest_is_sorted(ptr %list)
; CHECK: br i1 %rest, label %yes, label %no
