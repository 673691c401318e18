; Flow is not conserved at a call that returns twice, so the edge after it needs a counter of its own.
; RUN: %opt(branch) -passes=spectrace | %check-probes

declare i32 @setjmp(ptr) nounwind willreturn returns_twice
declare i32 @once(ptr) nounwind willreturn

define void @returns_once(ptr %buffer) {
entry:
  call i32 @once(ptr %buffer)
  br label %exit
exit:
  ret void
}

define void @returns_twice(ptr %buffer) {
entry:
  call i32 @setjmp(ptr %buffer)
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: define void @returns_once(
; CHECK: @__spectrace_slots, i64 1)
; CHECK-LABEL: define void @returns_twice(
; CHECK: @__spectrace_slots, i64 2)
; CHECK: exit:
; CHECK-NEXT: @__spectrace_slots, i64 3)
