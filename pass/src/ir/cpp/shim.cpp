// Does for the Rust side what LLVM's C API cannot. The declarations are in ir/shim.rs, and their callers check the kind
// of each value.

#include "exception_handling.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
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

uint8_t spectrace_class_of(LLVMValueRef value) { return unwrap(value)->getValueID(); }

const char *spectrace_class_name(uint8_t number) {
  switch (number) {
#define HANDLE_VALUE(Name)                                                                                             \
  case Value::Name##Val:                                                                                               \
    return #Name;
#include "llvm/IR/Value.def"
  default:
    return "";
  }
}

// The C API has these two only from LLVM 22 on.
LLVMValueRef spectrace_case_value(LLVMValueRef choice, unsigned successor) {
  return wrap(SwitchInst::CaseIt::fromSuccessorIndex(unwrap<SwitchInst>(choice), successor)->getCaseValue());
}

const char *spectrace_raw_data(LLVMValueRef data, size_t *len) {
  StringRef bytes = unwrap<ConstantDataSequential>(data)->getRawDataValues();
  *len = bytes.size();
  return bytes.data();
}

void spectrace_remove_dead_constant_users(LLVMValueRef global) {
  unwrap<GlobalValue>(global)->removeDeadConstantUsers();
}

void spectrace_make_external_weak(LLVMValueRef declaration) {
  auto *global = unwrap<GlobalValue>(declaration);
  global->setLinkage(GlobalValue::ExternalWeakLinkage);
  global->setDSOLocal(global->isImplicitDSOLocal());
}

bool spectrace_is_dso_local(LLVMValueRef global) { return unwrap<GlobalValue>(global)->isDSOLocal(); }

bool spectrace_has_implicit_section(LLVMValueRef global) {
  return unwrap<GlobalVariable>(global)->hasImplicitSection();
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
}
