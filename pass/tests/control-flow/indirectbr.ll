; The edges of a computed `goto` cannot be split, so `phi`s in their targets tell them apart. An edge without a probe
; marks slot 0, which nobody reads, and one without an action keeps the path register.
; RUN: %opt(branch) -passes=spectrace | %check-probes
; RUN: %opt(path) -passes=spectrace | FileCheck %s --check-prefix=PATH

@labels = constant [2 x ptr] [ptr blockaddress(@interpret, %step), ptr blockaddress(@interpret, %exit)]

define void @interpret(ptr %first, ptr %next) {
entry:
  indirectbr ptr %first, [label %step, label %exit]
step:
  indirectbr ptr %next, [label %step, label %exit]
exit:
  ret void
}

; CHECK: @__spectrace_slots, i64 1)
; CHECK-NEXT: indirectbr ptr %first, [label %step, label %exit]
; CHECK: step:
; CHECK-NEXT: phi i64 [ 2, %step ], [ 0, %entry ]
; CHECK: @__spectrace_slots, i64 %
; CHECK: exit:
; CHECK-NEXT: phi i64 [ 3, %step ], [ 0, %entry ]
; CHECK: @__spectrace_slots, i64 %

; PATH-LABEL: exit:
; PATH-NEXT: phi i64
; PATH-NEXT: phi i64 [ -1, %step ], [ 0, %entry ]
