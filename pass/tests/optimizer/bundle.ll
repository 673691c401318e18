; The markers that inlining leaves together cost one probe, in a new slot. A call that may not return ends the bundle.
; RUN: %opt(branch) -passes='default<O2>' | %check-probes

declare void @unknown()

define internal void @leaf() alwaysinline {
  ret void
}

define void @caller() {
  call void @leaf()
  call void @leaf()
  notail call void @unknown()
  call void @leaf()
  ret void
}

; CHECK-LABEL: define void @caller(
; CHECK: @__spectrace_slots, i64 3)
; CHECK-NEXT: call void @unknown()
; CHECK-NEXT: @__spectrace_slots, i64 1)
; CHECK-NEXT: ret void
