; A coroutine that is yet to be split may resume in another thread, so each of its probes attaches the thread.
; RUN: %opt(hit) -passes=spectrace | %check-probes

declare void @suspend()

define void @coroutine() presplitcoroutine {
entry:
  call void @suspend()
  br label %resumed
resumed:
  ret void
}

define void @ordinary() {
entry:
  call void @suspend()
  br label %next
next:
  ret void
}

; CHECK-LABEL: define void @coroutine(
; CHECK: @__spectrace_slots, i64 1)
; CHECK: resumed:
; CHECK-NEXT: __spectrace_attach
; CHECK-NEXT: @__spectrace_slots, i64 2)
; CHECK-LABEL: define void @ordinary(
; CHECK: @__spectrace_slots, i64 3)
; CHECK: next:
; CHECK-NEXT: @__spectrace_slots, i64 4)
