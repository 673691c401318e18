#pragma once

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/PassManager.h"

// If only markers keep a recursive call from being a tail call, makes it one once the recursion is deep. Says whether
// the function changed.
bool addDeepTailCall(llvm::CallBase &, llvm::FunctionAnalysisManager &);
