; The probe of a return goes before a `musttail` call, since nothing may come between the two.
; RUN: %opt(path) -passes=spectrace | %check-probes
; RUN: %opt(trace) -passes=spectrace | %check-probes

declare i32 @next(i32) nounwind willreturn

define i32 @forward(i32 %value) {
  %result = musttail call i32 @next(i32 %value)
  ret i32 %result
}

; CHECK: @__spectrace_slots, i64
; CHECK: %result = musttail call i32 @next(i32 %value)
; CHECK-NEXT: ret i32 %result
