#pragma once

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

// Says which calls can lead back to the function that makes them. Other files, and calls through pointers, may call
// back any function that they can name.
class RecursionAnalysis {
  // The strongly connected component of each function, from 1. Null stands for all code outside the module.
  llvm::DenseMap<const llvm::Function *, unsigned> components;

public:
  RecursionAnalysis(llvm::Module &, llvm::FunctionAnalysisManager &);
  bool mayRecurse(const llvm::CallBase &) const;
};
