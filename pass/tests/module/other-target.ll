; A module for another processor is left alone.
; RUN: %opt(hit) -passes=spectrace | FileCheck %s --implicit-check-not=__spectrace

target triple = "aarch64-unknown-linux-gnu"

define void @function() {
  ret void
}

; CHECK-LABEL: define void @function(
; CHECK-NEXT: ret void
