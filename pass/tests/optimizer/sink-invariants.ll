; Each case of a large `switch` in a loop computes its own product, where the optimizer would hoist them all.
; RUN: { echo 'volatile int s; void f(int x, int n) { while (n--) switch (s) {'; seq 3 2 199 | sed 's/.*/case &: s = s ? & * x : s; s = &; break;/'; echo '}}'; } > a.c
; RUN: clang -O2 -S -emit-llvm a.c -o - | FileCheck %s --check-prefix=PLAIN
; RUN: clang -O2 -S -emit-llvm -fpass-plugin=%plugin(hit) a.c -o - | FileCheck %s

; PLAIN: mul nsw i32 %{{.*}}, 199
; PLAIN: switch i32

; CHECK-NOT: mul nsw
; CHECK: switch i32
; CHECK: mul nsw i32 %{{.*}}, 199
