; The pass reads the kinds of value and type that inkwell, or even LLVM's C API, has no name for.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s
; RUN: %opt(trace) -passes=spectrace | FileCheck %s

@alias = alias void (), ptr @callee
@indirect = ifunc void (), ptr @resolver
@numbers = constant { i128, fp128, <2 x i32> } { i128 -1, fp128 0xL1, <2 x i32> splat (i32 1) }

declare void @callee_of(ptr)
declare target("opaque") @make()

define void @callee() {
  ret void
}

define ptr @resolver() {
  ret ptr @callee
}

define void @unusual(<2 x ptr> %pairs) {
  %token = call token @llvm.experimental.convergence.anchor()
  %opaque = call target("opaque") @make()
  %register = call i64 @llvm.read_register.i64(metadata !{!"rsp"})
  %fields = getelementptr { i8, i32 }, <2 x ptr> %pairs, i32 0, <2 x i32> splat (i32 1)
  call void @callee_of(ptr no_cfi @callee)
  call void @callee_of(ptr dso_local_equivalent @callee)
  ret void
}

; CHECK-LABEL: define void @unusual(
; CHECK: @__spectrace_slots
