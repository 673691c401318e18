; Without optimization, flags are set through a pointer. LLVM's fast instruction selector gives up on a segment.
; RUN: %opt(hit) -passes='default<O0>' | FileCheck %s --implicit-check-not='addrspace(256)'

define i32 @sign(i1 %is_negative) {
entry:
  br i1 %is_negative, label %negative, label %positive
negative:
  ret i32 -1
positive:
  ret i32 1
}

; CHECK: __spectrace_attach_executable
; CHECK: [[DISTANCE:%.*]] = load i64
; CHECK: getelementptr {{.*}} @__spectrace_slots, i64 [[DISTANCE]]
; CHECK: negative:
; CHECK: store volatile i8 1, ptr %
; CHECK: positive:
; CHECK: store volatile i8 1, ptr %
