#pragma once

#include "llvm/IR/PassManager.h"

// Clears the markers out from between a call that may recurse and the return that follows it.
struct KeepTailCalls : llvm::PassInfoMixin<KeepTailCalls> {
  // Link-time optimization may yet turn a call of another file into one of the caller itself.
  bool isBeforeLink;

  explicit KeepTailCalls(bool isBeforeLink) : isBeforeLink(isBeforeLink) {}
  llvm::PreservedAnalyses run(llvm::Module &, llvm::ModuleAnalysisManager &);
};
