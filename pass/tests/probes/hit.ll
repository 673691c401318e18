; A `hit` probe stores a byte through %gs. The flags of the two arms imply the other edges.
; RUN: %opt(hit) -passes=spectrace | %check-probes

define i32 @choose(i1 %condition) {
entry:
  br i1 %condition, label %then, label %else
then:
  br label %join
else:
  br label %join
join:
  %result = phi i32 [ 1, %then ], [ 2, %else ]
  ret i32 %result
}

; CHECK-LABEL: then:
; CHECK-NEXT: store volatile i8 1, ptr addrspace(256) {{.*}}[1 x i8], ptr @__spectrace_slots, i64 1){{.*}} !nosanitize
; CHECK-LABEL: else:
; CHECK-NEXT: store volatile i8 1, ptr addrspace(256) {{.*}}[1 x i8], ptr @__spectrace_slots, i64 2){{.*}} !nosanitize
