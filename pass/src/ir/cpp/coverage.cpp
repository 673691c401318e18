// Removes what a front end added for its own coverage. LLVM's lowering, which runs next, then finds nothing to do, and
// the program needs no profile runtime.

#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace {
bool isCoverageData(const Value *value) {
  StringRef name = value->getName();
  return name.starts_with("__covrec_") || name.starts_with("__llvm_coverage_") || name.starts_with("__profn_");
}
} // namespace

extern "C" void spectrace_remove_coverage(LLVMModuleRef wrapped) {
  Module &module = *unwrap(wrapped);
  for (Function &function : make_early_inc_range(module)) {
    function.setMetadata("PGOFuncName", nullptr);
    if (!function.getName().starts_with("llvm.instrprof."))
      continue;
    for (User *user : make_early_inc_range(function.users())) {
      auto *step = dyn_cast<InstrProfIncrementInstStep>(user);
      auto *widened = step ? dyn_cast<ZExtInst>(step->getStep()) : nullptr;
      cast<Instruction>(user)->eraseFromParent();
      if (widened && widened->use_empty())
        widened->eraseFromParent();
    }
    function.eraseFromParent();
  }
  removeFromUsedLists(module, isCoverageData);
  // The list of names refers to the names.
  if (GlobalVariable *names = module.getNamedGlobal("__llvm_coverage_names"))
    names->eraseFromParent();
  for (GlobalVariable &global : make_early_inc_range(module.globals()))
    if (isCoverageData(&global)) {
      global.removeDeadConstantUsers();
      global.eraseFromParent();
    }
}
