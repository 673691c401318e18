; The flags that every iteration sets leave their loop. Counters must stay in it.
; RUN: %opt(hit) -passes='default<O2>' | FileCheck %s --check-prefix=HIT
; RUN: %opt(branch) -passes='default<O2>' | FileCheck %s --check-prefix=BRANCH

define void @fill(ptr %port, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @write(ptr %port)
  %next = add i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

define internal void @write(ptr %port) {
  store volatile i32 7, ptr %port
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}

; HIT: phi i64
; HIT-NOT: @__spectrace_slots
; HIT: br i1 %again,

; BRANCH: phi i64
; BRANCH: "incq %gs:$0"
; BRANCH: br i1 %again,
