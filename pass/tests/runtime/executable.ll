; An executable's probes go through %gs. Only a function that other code can call attaches the thread.
; RUN: %opt(branch) -passes=spectrace | %check-probes

define void @exported() {
  call void @local()
  ret void
}

define internal void @local() {
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 7, !"PIE Level", i32 2}

; CHECK: @__spectrace_wants_segment =
; CHECK-LABEL: define void @exported(
; CHECK-NEXT: __spectrace_attach
; CHECK-NEXT: "incq %gs:$0", {{.*}}@__spectrace_slots, i64 1)
; CHECK-LABEL: define internal void @local(
; CHECK-NEXT: "incq %gs:$0", {{.*}}@__spectrace_slots, i64 2)
