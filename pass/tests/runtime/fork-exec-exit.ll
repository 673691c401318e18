; The runtime hears of each call that copies, replaces or ends the process, or that switches fibers.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s

declare i32 @fork()
declare i32 @execv(ptr, ptr)
declare i32 @swapcontext(ptr, ptr)
declare void @_exit(i32)

define void @spawn() {
  call i32 @fork()
  call i32 @execv(ptr null, ptr null)
  call i32 @swapcontext(ptr null, ptr null)
  call void @_exit(i32 1)
  unreachable
}

; CHECK: call i32 @fork()
; CHECK-NEXT: call void @__spectrace_may_have_forked()
; CHECK-NEXT: call void @__spectrace_close()
; CHECK-NEXT: call i32 @execv(
; CHECK-NEXT: call void @__spectrace_reopen()
; CHECK-NEXT: [[TOKEN:%.+]] = call i64 @__spectrace_will_switch()
; CHECK-NEXT: call i32 @swapcontext(
; CHECK-NEXT: call void @__spectrace_switched(i64 [[TOKEN]])
; CHECK-NEXT: call void @__spectrace_close()
; CHECK-NEXT: call void @_exit(
