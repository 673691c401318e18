; In C++, an `invoke` becomes a call if its callee cannot throw and cannot be replaced by one that can.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s

declare i32 @__gxx_personality_v0(...)

define linkonce_odr void @inline_function() {
  ret void
}

define weak void @replaceable() {
  ret void
}

define void @caller() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @inline_function() to label %second unwind label %handler
second:
  invoke void @replaceable() to label %exit unwind label %handler
exit:
  ret void
handler:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: define void @caller(
; CHECK: call void @inline_function()
; CHECK-NEXT: invoke void @replaceable()
