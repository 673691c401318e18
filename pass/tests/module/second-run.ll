; A module that comes through the pipeline twice gets its probes once.
; RUN: %opt(hit) -passes='spectrace,spectrace' | %check-probes --implicit-check-not=@__spectrace_slots.

define void @function() {
  ret void
}

; CHECK: @__spectrace_slots, i64 1)
; CHECK-NEXT: ret void
