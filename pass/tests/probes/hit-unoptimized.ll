; Without optimization, flags are set through a pointer that one function of the module finds. LLVM's fast instruction
; selector gives up on a segment, on assembly and on a thread-local.
; RUN: %opt(hit) -passes='default<O0>' | FileCheck %s --implicit-check-not='addrspace(256)' --implicit-check-not='sideeffect'
; A library's code does the same.
; RUN: (cat %s; echo '!llvm.module.flags = !{!0} !0 = !{i32 8, !"PIC Level", i32 2}') > shared.ll
; RUN: opt -S -load-pass-plugin=%plugin(hit) shared.ll -passes='default<O0>' | FileCheck %s --check-prefix=SHARED

define i32 @sign(i1 %is_negative) "target-cpu"="x86-64" {
entry:
  %saved = alloca i1
  store i1 %is_negative, ptr %saved
  br i1 %is_negative, label %negative, label %positive
negative:
  ret i32 -1
positive:
  ret i32 1
}

; CHECK: store i1 %is_negative
; CHECK-NEXT: call ptr @__spectrace_find_slots()
; CHECK: negative:
; CHECK: store volatile i8 1, ptr %
; CHECK: positive:
; CHECK: store volatile i8 1, ptr %

; CHECK: define internal ptr @__spectrace_find_slots() [[ATTRIBUTES:#[0-9]+]]
; CHECK: asm sideeffect {{.*}}__spectrace_attach_executable
; CHECK: [[DISTANCE:%.*]] = load i64
; CHECK: [[SLOTS:%.*]] = getelementptr {{.*}} @__spectrace_slots, i64 [[DISTANCE]]
; CHECK: ret ptr [[SLOTS]]
; CHECK: attributes [[ATTRIBUTES]] = { disable_sanitizer_instrumentation {{.*}} uwtable "target-cpu"="x86-64" }

; SHARED: define i32 @sign
; SHARED-NOT: threadlocal
; SHARED: call ptr @__spectrace_find_slots()
; SHARED-NOT: threadlocal
; SHARED: define internal ptr @__spectrace_find_slots()
; SHARED: __spectrace_find_thread
