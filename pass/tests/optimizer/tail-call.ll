; The marker after a call that may recurse moves before it, so that the call stays a tail call.
; RUN: %opt(branch) -passes='default<O2>' | %check-probes

declare i32 @other_file(i32)

define i32 @recurse(i32 %value) {
entry:
  %result = call i32 @other_file(i32 %value)
  br label %exit
exit:
  ret i32 %result
}

; CHECK: @__spectrace_slots, i64 3)
; CHECK-NEXT: %result = tail call i32 @other_file(i32 %value)
; CHECK-NEXT: ret i32 %result
