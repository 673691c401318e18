// What LLVM's C API cannot do. The declarations on the Rust side are in ir/shim.rs.

#include "hit_flags.h"
#include "tail_calls.h"
#include "exception_handling.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/TailRecursionElimination.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

extern "C" bool spectrace_plan(LLVMModuleRef);
extern "C" bool spectrace_lower(LLVMModuleRef, bool is_for_thin_lto);

namespace {
template <bool (*Run)(LLVMModuleRef)> struct Step : PassInfoMixin<Step<Run>> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return Run(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

template <bool IsForThinLto> bool lower(LLVMModuleRef module) { return spectrace_lower(module, IsForThinLto); }

void addLastPasses(ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
  bool isForThinLto = phase == ThinOrFullLTOPhase::ThinLTOPreLink;
  if (level != OptimizationLevel::O0) {
    // Before a ThinLTO link the pipeline stops short of the vectorizer, and of the pass that marks tail calls.
    if (isForThinLto)
      passes.addPass(createModuleToFunctionPassAdaptor(TailCallElimPass()));
    passes.addPass(KeepTailCalls(isForThinLto || phase == ThinOrFullLTOPhase::FullLTOPreLink));
  }
  if (!isForThinLto)
    return passes.addPass(Step<lower<false>>());
  passes.addPass(createModuleToFunctionPassAdaptor(TidyFlags()));
  passes.addPass(Step<lower<true>>());
}
} // namespace

extern "C" {
void spectrace_register(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager &passes, auto...) { passes.addPass(Step<spectrace_plan>()); });
  builder.registerVectorizerStartEPCallback([](FunctionPassManager &passes, auto...) { passes.addPass(TidyFlags()); });
  builder.registerOptimizerLastEPCallback(addLastPasses);
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "spectrace")
          return false;
        passes.addPass(Step<spectrace_plan>());
        passes.addPass(Step<lower<false>>());
        return true;
      });
}

void spectrace_settle_unwinding(LLVMModuleRef module) { settleUnwinding(*unwrap(module)); }

LLVMValueRef spectrace_split_edge(LLVMValueRef terminator, unsigned successor) {
  auto options = CriticalEdgeSplittingOptions().setKeepOneInputPHIs();
  return wrap(SplitKnownCriticalEdge(unwrap<Instruction>(terminator), successor, options)->getTerminator());
}

LLVMValueRef spectrace_rare_dead_end(LLVMValueRef condition, LLVMValueRef before) {
  MDNode *weights = MDBuilder(unwrap(condition)->getContext()).createUnlikelyBranchWeights();
  return wrap(SplitBlockAndInsertIfThen(unwrap(condition), unwrap<Instruction>(before)->getIterator(), true, weights));
}

void spectrace_rare_fork(LLVMValueRef condition, LLVMValueRef before, LLVMValueRef jumps[2]) {
  MDNode *weights = MDBuilder(unwrap(condition)->getContext()).createUnlikelyBranchWeights();
  Instruction *rare, *usual;
  SplitBlockAndInsertIfThenElse(unwrap(condition), unwrap<Instruction>(before)->getIterator(), &rare, &usual, weights);
  jumps[0] = wrap(rare);
  jumps[1] = wrap(usual);
}

void spectrace_promote(LLVMValueRef stack_slot) {
  auto *slot = unwrap<AllocaInst>(stack_slot);
  DominatorTree dominators(*slot->getFunction());
  PromoteMemToReg({slot}, dominators);
}

bool spectrace_is_address_taken(LLVMValueRef function) { return unwrap<Function>(function)->hasAddressTaken(); }

bool spectrace_is_dso_local(LLVMValueRef global) { return unwrap<GlobalValue>(global)->isDSOLocal(); }

bool spectrace_may_be_shared(LLVMModuleRef module) {
  return unwrap(module)->getPICLevel() != PICLevel::NotPIC && unwrap(module)->getPIELevel() == PIELevel::Default;
}

// An ordinary section name would make the zeros take room in the file. With `-fno-zero-initialized-in-bss` they do so
// anyway, and count as data.
void spectrace_put_in_zero_section(LLVMValueRef global, const char *name, size_t len) {
  for (const char *kind : {"bss-section", "data-section"})
    unwrap<GlobalVariable>(global)->addAttribute(kind, StringRef(name, len));
}

void spectrace_hide_from_sanitizers(LLVMValueRef global) {
  GlobalValue::SanitizerMetadata exemptions;
  exemptions.NoAddress = exemptions.NoHWAddress = true;
  unwrap<GlobalVariable>(global)->setSanitizerMetadata(exemptions);
}

void spectrace_keep_untouched(LLVMValueRef global) {
  spectrace_hide_from_sanitizers(global);
  auto *variable = unwrap<GlobalVariable>(global);
  appendToUsed(*variable->getParent(), {variable});
}
}
