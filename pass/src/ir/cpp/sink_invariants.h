#pragma once

#include "llvm/IR/PassManager.h"

// Moves cheap values that were hoisted out of a loop back to the one block that uses them, if there are very many.
struct SinkInvariantsPass : llvm::PassInfoMixin<SinkInvariantsPass> {
  llvm::PreservedAnalyses run(llvm::Function &, llvm::FunctionAnalysisManager &);
};
