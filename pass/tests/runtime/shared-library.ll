; Code for a shared library leaves %gs to the executable, and finds its slots through a pointer.
; RUN: %opt(branch) -passes=spectrace | %check-probes --implicit-check-not=%gs

define void @exported() {
entry:
  br label %body
body:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}

; CHECK: @__spectrace_keeps_views =
; CHECK: load volatile i8, ptr @__spectrace_is_ready
; CHECK: callq __spectrace_find_thread
; CHECK: call ptr @llvm.threadlocal.address.p0(ptr @__spectrace_thread)
; CHECK: phi ptr
; CHECK: [[DISTANCE:%.+]] = load i64
; CHECK-NEXT: @__spectrace_slots, i64 [[DISTANCE]]
; CHECK: "incq $0"
