; An initializer gets no probes, so its failed assertion first calls an empty function that has one.
; RUN: %opt(hit) -passes=spectrace | %check-probes

declare void @__assert_fail(ptr, ptr, i32, ptr) noreturn

define internal void @__cxx_global_var_init() {
  call void @__assert_fail(ptr null, ptr null, i32 7, ptr null)
  unreachable
}

; CHECK-LABEL: define internal void @__cxx_global_var_init(
; CHECK-NEXT: call preserve_mostcc void [[MARKER:@.+]]()
; CHECK-NEXT: call void @__assert_fail(
; CHECK: define internal preserve_mostcc void [[MARKER]]()
; CHECK: @__spectrace_slots, i64 1)
