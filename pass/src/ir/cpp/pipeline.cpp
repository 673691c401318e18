// Adds the passes to the compiler's pipeline.

#include "hit_flags.h"
#include "sink_invariants.h"
#include "tail_calls.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/TailRecursionElimination.h"

using namespace llvm;

extern "C" bool spectrace_plan(LLVMModuleRef);
extern "C" bool spectrace_lower(LLVMModuleRef, bool is_for_thin_lto, bool is_optimized);

namespace {
// A module pass that calls an entry point of lib.rs.
template <bool (*Run)(LLVMModuleRef)> struct RustPass : PassInfoMixin<RustPass<Run>> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return Run(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

template <bool IsForThinLto, bool IsOptimized = true> bool lower(LLVMModuleRef module) {
  return spectrace_lower(module, IsForThinLto, IsOptimized);
}

void addLastPasses(ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
  bool isForThinLto = phase == ThinOrFullLTOPhase::ThinLTOPreLink;
  if (level != OptimizationLevel::O0) {
    // Before a ThinLTO link the pipeline stops short of the vectorizer, and of the pass that marks tail calls.
    if (isForThinLto)
      passes.addPass(createModuleToFunctionPassAdaptor(TailCallElimPass()));
    passes.addPass(createModuleToFunctionPassAdaptor(SinkInvariantsPass()));
    passes.addPass(PreserveTailCallsPass(isForThinLto || phase == ThinOrFullLTOPhase::FullLTOPreLink));
  }
  if (!isForThinLto && level == OptimizationLevel::O0)
    return passes.addPass(RustPass<lower<false, false>>());
  if (!isForThinLto)
    return passes.addPass(RustPass<lower<false>>());
  passes.addPass(createModuleToFunctionPassAdaptor(OptimizeHitFlagsPass()));
  if (level == OptimizationLevel::O0)
    return passes.addPass(RustPass<lower<true, false>>());
  passes.addPass(RustPass<lower<true>>());
}
} // namespace

extern "C" void spectrace_register(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [](ModulePassManager &passes, auto...) { passes.addPass(RustPass<spectrace_plan>()); });
  builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager &passes, auto...) { passes.addPass(OptimizeHitFlagsPass()); });
  builder.registerOptimizerLastEPCallback(addLastPasses);
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "spectrace")
          return false;
        passes.addPass(RustPass<spectrace_plan>());
        passes.addPass(RustPass<lower<false>>());
        return true;
      });
}
