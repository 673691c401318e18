; An edge to a landing pad cannot be split, so `phi`s in the pad choose the slot, or the path register's value.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s --check-prefix=HIT
; RUN: %opt(path) -passes=spectrace | FileCheck %s --check-prefix=PATH

declare void @may_throw()
declare i32 @personality(...)

define void @two_calls() personality ptr @personality {
entry:
  invoke void @may_throw() to label %second unwind label %handler
second:
  invoke void @may_throw() to label %exit unwind label %handler
exit:
  ret void
handler:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

; HIT-LABEL: handler:
; HIT-NEXT: [[ADDEND:%.+]] = phi i64 [ 5, %second ], [ 3, %entry ]
; HIT: landingpad
; HIT: [[INDEX:%.+]] = add i64 {{%.+}}, [[ADDEND]]
; HIT-NEXT: @__spectrace_slots, i64 [[INDEX]]
; HIT: store volatile i8 1

; PATH-LABEL: handler:
; PATH-NEXT: [[ADDEND:%.+]] = phi i64 [ 1, %second ], [ 0, %entry ]
; PATH-NEXT: [[MASK:%.+]] = phi i64 [ 0, %second ], [ 0, %entry ]
; PATH: [[KEPT:%.+]] = and i64 {{%.+}}, [[MASK]]
; PATH-NEXT: [[NEW:%.+]] = add i64 [[KEPT]], [[ADDEND]]
; PATH-NEXT: store i64 [[NEW]], ptr %path
