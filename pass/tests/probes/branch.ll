; A `branch` probe is one instruction that adds to a word. Two counters decide the counts of all five edges.
; RUN: %opt(branch) -passes=spectrace | %check-probes

define i32 @choose(i1 %condition) {
entry:
  br i1 %condition, label %then, label %else
then:
  br label %join
else:
  br label %join
join:
  ret i32 0
}

; CHECK-LABEL: entry:
; CHECK: asm sideeffect "incq %gs:$0", {{.*}}[8 x i8], ptr @__spectrace_slots, i64 1)
; CHECK-LABEL: else:
; CHECK-NEXT: asm sideeffect "incq %gs:$0", {{.*}}[8 x i8], ptr @__spectrace_slots, i64 2)
