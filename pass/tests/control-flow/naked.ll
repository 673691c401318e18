; A naked function has no frame, so it gets no probe and no call of the runtime.
; RUN: %opt(hit) -passes=spectrace | %check-probes

define void @bare() naked {
  call void asm sideeffect "syscall; ret", ""()
  unreachable
}

define void @ordinary() {
  ret void
}

; CHECK-LABEL: define void @bare(
; CHECK-NEXT: "syscall; ret"
; CHECK-NEXT: unreachable
; CHECK-LABEL: define void @ordinary(
; CHECK: @__spectrace_slots, i64 1)
