; A module that uses %gs itself says so to the linker, and its probes leave that register alone.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s --implicit-check-not=__spectrace_wants_segment

define i32 @read(ptr addrspace(256) %address) {
  %value = load i32, ptr addrspace(256) %address
  ret i32 %value
}

; CHECK: @__spectrace_uses_segment = {{.*}}program-uses-gs.ll
; CHECK: store volatile i8 1, ptr %
