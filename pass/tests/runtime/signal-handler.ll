; A function that the kernel called as a handler calls itself between two calls of the runtime. Its stack slots stay
; in the entry block.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s

define void @handler(i32 %signal) {
  %next = add i32 %signal, 1
  %late = alloca i32
  ret void
}

define void @other(i64 %number) {
  ret void
}

; CHECK-LABEL: define void @handler(
; CHECK: alloca i32
; CHECK: call ptr @llvm.returnaddress(i32 0)
; CHECK: [[TOKEN:%.+]] = call i64 @__spectrace_enter_handler(
; CHECK-NEXT: call void @handler(i32 %signal)
; CHECK-NEXT: call void @__spectrace_leave_handler({{.*}}, i64 [[TOKEN]])
; CHECK-NEXT: ret void
; CHECK-LABEL: define void @other(
; CHECK-NOT: @llvm.returnaddress
; CHECK: ret void
