; Two cases that share a block are two edges, each with its own probe.
; RUN: %opt(hit) -passes=spectrace | %check-probes

define void @classify(i64 %value) {
entry:
  switch i64 %value, label %other [ i64 1, label %small
                                    i64 2, label %small ]
small:
  ret void
other:
  ret void
}

; CHECK: i64 1, label %[[ONE:.+]]
; CHECK-NEXT: i64 2, label %[[TWO:.+]]
; CHECK: [[TWO]]:
; CHECK-NEXT: @__spectrace_slots, i64 3)
; CHECK: [[ONE]]:
; CHECK-NEXT: @__spectrace_slots, i64 2)
; CHECK: other:
; CHECK-NEXT: @__spectrace_slots, i64 1)
