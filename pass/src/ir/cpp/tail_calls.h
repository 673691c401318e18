#pragma once

#include "llvm/IR/PassManager.h"

// Clears the markers out from between a call that may recurse and the return that follows it.
struct PreserveTailCallsPass : llvm::PassInfoMixin<PreserveTailCallsPass> {
  // Link-time optimization may yet turn a call of another file into one of the caller itself.
  bool isPreLink;

  explicit PreserveTailCallsPass(bool isPreLink) : isPreLink(isPreLink) {}
  llvm::PreservedAnalyses run(llvm::Module &, llvm::ModuleAnalysisManager &);
};
