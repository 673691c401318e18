; The model joins the program's own entries of `llvm.used`. For ThinLTO, that list gains no local name.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s --implicit-check-not=unfinished_model
; RUN: %opt(hit) -passes='thinlto-pre-link<O1>' | FileCheck %s --check-prefix=THIN

@kept = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"

define void @function() {
  ret void
}

; CHECK: @__spectrace_model = internal constant {{.*}} c"SPTM{{.*}} section "spectrace_model"
; CHECK: @llvm.used = {{.*}} [ptr @kept, ptr @__spectrace_slots, ptr @__spectrace_model, ptr @__spectrace_wants_segment]

; THIN: [[MODEL:@__spectrace_model_[0-9a-f]+]] = weak hidden constant
; THIN: @llvm.used = {{.*}} [ptr @kept, ptr [[MODEL]], ptr @__spectrace_wants_segment]
