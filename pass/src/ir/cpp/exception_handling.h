#pragma once

#include "llvm/IR/Module.h"

// Gives each C++ function a form that does not depend on the order in which clang emitted the module.
void canonicalizeExceptionHandling(llvm::Module &module);
