; A critical edge gets a block of its own for its probe.
; RUN: %opt(hit) -passes=spectrace | %check-probes

define i32 @skip(i1 %condition) {
entry:
  br i1 %condition, label %then, label %join
then:
  br label %join
join:
  %result = phi i32 [ 1, %then ], [ 2, %entry ]
  ret i32 %result
}

; CHECK: br i1 %condition, label %then, label %entry.join_crit_edge
; CHECK: entry.join_crit_edge:
; CHECK-NEXT: @__spectrace_slots, i64 2)
; CHECK-NEXT: br label %join
; CHECK: then:
; CHECK-NEXT: @__spectrace_slots, i64 1)
; CHECK: phi i32 [ 1, %then ], [ 2, %entry.join_crit_edge ]
