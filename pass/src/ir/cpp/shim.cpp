// Does for the Rust side what LLVM's C API cannot. The declarations are in ir/shim.rs, and their callers check the kind
// of each value.

#include "exception_handling.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

extern "C" {
void spectrace_canonicalize_exception_handling(LLVMModuleRef module) { canonicalizeExceptionHandling(*unwrap(module)); }

LLVMValueRef spectrace_split_edge(LLVMValueRef terminator, unsigned successor) {
  auto options = CriticalEdgeSplittingOptions().setKeepOneInputPHIs();
  BasicBlock *block = SplitKnownCriticalEdge(unwrap<Instruction>(terminator), successor, options);
  return wrap(block ? block->getTerminator() : nullptr);
}

LLVMValueRef spectrace_insert_unlikely_exit(LLVMValueRef condition, LLVMValueRef before) {
  MDNode *weights = MDBuilder(unwrap(condition)->getContext()).createUnlikelyBranchWeights();
  return wrap(SplitBlockAndInsertIfThen(unwrap(condition), unwrap<Instruction>(before)->getIterator(), true, weights));
}

LLVMValueRef spectrace_insert_if(LLVMValueRef condition, LLVMValueRef before) {
  return wrap(SplitBlockAndInsertIfThen(unwrap(condition), unwrap<Instruction>(before)->getIterator(), false));
}

void spectrace_insert_unlikely_if_else(LLVMValueRef condition, LLVMValueRef before, LLVMValueRef jumps[2]) {
  MDNode *weights = MDBuilder(unwrap(condition)->getContext()).createUnlikelyBranchWeights();
  Instruction *unlikely, *likely;
  SplitBlockAndInsertIfThenElse(unwrap(condition), unwrap<Instruction>(before)->getIterator(), &unlikely, &likely,
                                weights);
  jumps[0] = wrap(unlikely);
  jumps[1] = wrap(likely);
}

void spectrace_promote_to_register(LLVMValueRef stack_slot) {
  auto *slot = unwrap<AllocaInst>(stack_slot);
  if (!isAllocaPromotable(slot))
    return;
  DominatorTree dominators(*slot->getFunction());
  PromoteMemToReg({slot}, dominators);
}

bool spectrace_is_address_taken(LLVMValueRef function) { return unwrap<Function>(function)->hasAddressTaken(); }

bool spectrace_is_dso_local(LLVMValueRef global) { return unwrap<GlobalValue>(global)->isDSOLocal(); }

bool spectrace_has_implicit_section(LLVMValueRef global) {
  return unwrap<GlobalVariable>(global)->hasImplicitSection();
}

bool spectrace_may_be_shared(LLVMModuleRef module) {
  return unwrap(module)->getPICLevel() != PICLevel::NotPIC && unwrap(module)->getPIELevel() == PIELevel::Default;
}

// An ordinary section name would make the zeros take room in the file. With `-fno-zero-initialized-in-bss` they do so
// anyway, and count as data.
void spectrace_set_bss_section(LLVMValueRef global, const char *name, size_t len) {
  for (const char *kind : {"bss-section", "data-section"})
    unwrap<GlobalVariable>(global)->addAttribute(kind, StringRef(name, len));
}

void spectrace_exempt_from_sanitizers(LLVMValueRef global) {
  GlobalValue::SanitizerMetadata exemptions;
  exemptions.NoAddress = exemptions.NoHWAddress = true;
  unwrap<GlobalVariable>(global)->setSanitizerMetadata(exemptions);
}

// LLVM deletes `llvm.used` to extend it, and Rust may still hold the old list. So LLVM gets a copy, and the old list is
// given back, detached, if there was one.
LLVMValueRef spectrace_append_to_used(LLVMValueRef global) {
  Module &module = *unwrap<GlobalVariable>(global)->getParent();
  GlobalVariable *old = module.getGlobalVariable("llvm.used");
  if (old) {
    old->removeFromParent();
    Constant *list = old->hasInitializer() ? old->getInitializer() : nullptr;
    new GlobalVariable(module, old->getValueType(), false, old->getLinkage(), list, old->getName());
  }
  appendToUsed(module, {unwrap<GlobalVariable>(global)});
  return wrap(old);
}

void spectrace_delete_detached(LLVMValueRef value) {
  if (auto *variable = dyn_cast<GlobalVariable>(unwrap(value)))
    delete variable;
  else
    unwrap(value)->deleteValue();
}
}
