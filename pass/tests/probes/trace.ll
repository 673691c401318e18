; A `trace` probe appends an event. The cursor stays in a register, and is spilled and reloaded around a call.
; RUN: %opt(trace) -passes=spectrace | %check-probes

declare void @unknown()

define void @caller() {
entry:
  call void @unknown()
  br label %exit
exit:
  ret void
}

; CHECK: @__spectrace_wants_ring =
; CHECK-LABEL: entry:
; CHECK-NOT: alloca
; CHECK: [[EVENT:%.+]] = call { i64, i64 } asm sideeffect "leal {{.*}}@__spectrace_slots, i64 1)
; CHECK-NEXT: [[CURSOR:%.+]] = extractvalue { i64, i64 } [[EVENT]], 0
; CHECK: store volatile i64 [[CURSOR]]
; CHECK-NEXT: call void @unknown()
; CHECK: [[RELOADED:%.+]] = load i64
; CHECK: exit:
; CHECK-NEXT: asm sideeffect "leal {{.*}}@__spectrace_slots, i64 2), i64 [[RELOADED]])
; CHECK: store volatile i64
; CHECK-NEXT: ret void
