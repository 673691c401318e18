; A small counted loop gets a copy without flags, which runs once all three flags of the original are set.
; RUN: %opt(hit) -passes='default<O2>' | FileCheck %s

define void @clamp(ptr %numbers, i64 %count) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %latch ]
  %address = getelementptr i32, ptr %numbers, i64 %index
  %number = load i32, ptr %address
  %is_negative = icmp slt i32 %number, 0
  br i1 %is_negative, label %negative, label %latch
negative:
  store volatile i32 7, ptr %address
  br label %latch
latch:
  %next = add nuw i64 %index, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}

; CHECK-COUNT-3: load volatile i8, {{.*}}@__spectrace_slots
; CHECK: br i1 {{%.+}}, label %loop, label %[[COPY:.+]]
; CHECK: [[COPY]]:
; CHECK-NOT: @__spectrace_slots
; CHECK: store volatile i32 7
; CHECK-NOT: @__spectrace_slots
; CHECK: {{^}}loop:
; CHECK-COUNT-3: store volatile i8 1, {{.*}}@__spectrace_slots
