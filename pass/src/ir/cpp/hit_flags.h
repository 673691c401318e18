#pragma once

#include "llvm/IR/PassManager.h"

// Removes `hit` markers that would set a flag again. It needs the names that emit/markers.rs gives.
struct TidyFlags : llvm::PassInfoMixin<TidyFlags> {
  llvm::PreservedAnalyses run(llvm::Function &, llvm::FunctionAnalysisManager &);
};
