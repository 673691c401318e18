#pragma once

#include "llvm/IR/PassManager.h"

// Gives small counted loops a copy without markers, which runs once all their flags are set. Says whether the function
// may have changed.
bool versionLoopsWithFlags(llvm::Function &, const llvm::Function *marker, llvm::FunctionAnalysisManager &);
