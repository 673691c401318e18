#pragma once

#include "llvm/IR/PassManager.h"

// Hoists the markers of `hit` mode out of loops, and removes those that would set a flag again.
struct OptimizeHitFlagsPass : llvm::PassInfoMixin<OptimizeHitFlagsPass> {
  llvm::PreservedAnalyses run(llvm::Function &, llvm::FunctionAnalysisManager &);
};
