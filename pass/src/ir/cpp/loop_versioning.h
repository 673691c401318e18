#pragma once

#include "llvm/IR/PassManager.h"

// Gives small counted loops a copy without flags, which runs once all their flags are set. Says whether any got one.
bool copySaturableLoops(llvm::Function &, const llvm::Function *marker, llvm::FunctionAnalysisManager &);
