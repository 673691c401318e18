; Each edge out of an `asm goto` has its own probe.
; RUN: %opt(hit) -passes=spectrace | %check-probes

define void @asm_goto() {
entry:
  callbr void asm "", "!i"() to label %fallthrough [label %exit]
fallthrough:
  br label %exit
exit:
  ret void
}

; CHECK: to label %fallthrough [label %entry.exit_crit_edge]
; CHECK: entry.exit_crit_edge:
; CHECK-NEXT: @__spectrace_slots, i64 2)
; CHECK: fallthrough:
; CHECK-NEXT: @__spectrace_slots, i64 1)
