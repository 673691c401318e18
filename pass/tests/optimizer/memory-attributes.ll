; Probes write memory, so neither a function nor its calls may still promise that it has no effect.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s

define i32 @pure() memory(none) speculatable nounwind {
  ret i32 1
}

define i32 @caller() {
  %result = call i32 @pure() memory(none) nounwind
  ret i32 %result
}

; CHECK: define i32 @pure() [[ATTRIBUTES:#[0-9]+]]
; CHECK: call i32 @pure() [[ATTRIBUTES]]
; CHECK: attributes [[ATTRIBUTES]] = { nounwind }
