; A `values` probe samples the argument and the result at the entry and at the exit, beside the flags of `hit`.
; RUN: %opt(values) -passes=spectrace | %check-probes

define i32 @identity(i32 %value) !dbg !3 {
entry:
  %slot = alloca i32
  store i32 %value, ptr %slot
    #dbg_declare(ptr %slot, !6, !DIExpression(), !7)
  %result = load i32, ptr %slot, !dbg !7
  ret i32 %result, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/project")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "identity", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{!5, !5})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "value", arg: 1, scope: !3, type: !5)
!7 = !DILocation(line: 2, scope: !3)

; CHECK-NOT: __spectrace_future_slots
; CHECK: @__spectrace_model = {{.*}}value{{.*}}int{{.*}}return
; CHECK: @__spectrace_writes_samples =
; CHECK-LABEL: entry:
; CHECK: store volatile i8 1, {{.*}}@__spectrace_slots, i64 3)
; CHECK: call void @llvm.memcpy.inline{{.*}} %slot, i64 4
; CHECK: call void @__spectrace_sample({{.*}}@__spectrace_slots, i64 1), ptr @0, i64 2, {{.*}}, i64 0)
; CHECK: store i32 %result
; CHECK: call void @__spectrace_sample({{.*}}@__spectrace_slots, i64 2), ptr @0, i64 2, {{.*}}, i64 1)
; CHECK-NEXT: ret i32 %result
