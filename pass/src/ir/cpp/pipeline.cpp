// Adds the passes to the compiler's pipeline.

#include "hit_flags.h"
#include "sink_invariants.h"
#include "tail_calls.h"
#include "versions.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/TailRecursionElimination.h"

#include <atomic>

using namespace llvm;

// The two steps in lib.rs. ir/host.rs has the same layout.
struct Steps {
  bool (*plan)(LLVMModuleRef);
  bool (*lower)(LLVMModuleRef, bool isForThinLto, bool isOptimized);
};

namespace {
// Set when the plugin is loaded, to the same value by each thread that loads it.
std::atomic<const Steps *> steps;

PreservedAnalyses preservedUnless(bool hasChanged) {
  return hasChanged ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

struct PlanProbesPass : PassInfoMixin<PlanProbesPass> {
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return preservedUnless(steps.load()->plan(wrap(&module)));
  }
  static bool isRequired() { return true; }
};

struct LowerProbesPass : PassInfoMixin<LowerProbesPass> {
  bool isForThinLto, isOptimized;

  LowerProbesPass(bool isForThinLto, bool isOptimized) : isForThinLto(isForThinLto), isOptimized(isOptimized) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return preservedUnless(steps.load()->lower(wrap(&module), isForThinLto, isOptimized));
  }
  static bool isRequired() { return true; }
};

void addLastPasses(ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
  bool isForThinLto = phase == ThinOrFullLTOPhase::ThinLTOPreLink, isOptimized = level != OptimizationLevel::O0;
  if (isOptimized) {
    // Before a ThinLTO link the pipeline stops short of the vectorizer, and of the pass that marks tail calls.
    if (isForThinLto)
      passes.addPass(createModuleToFunctionPassAdaptor(TailCallElimPass()));
    passes.addPass(createModuleToFunctionPassAdaptor(SinkInvariantsPass()));
    passes.addPass(PreserveTailCallsPass(isForThinLto || phase == ThinOrFullLTOPhase::FullLTOPreLink));
  }
  if (isForThinLto)
    passes.addPass(createModuleToFunctionPassAdaptor(OptimizeHitFlagsPass()));
  passes.addPass(LowerProbesPass(isForThinLto, isOptimized));
}

void registerPasses(PassBuilder &builder) {
  builder.registerPipelineStartEPCallback([](ModulePassManager &passes, auto...) { passes.addPass(PlanProbesPass()); });
  builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager &passes, auto...) { passes.addPass(OptimizeHitFlagsPass()); });
  registerLastPasses(builder, addLastPasses);
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "spectrace")
          return false;
        passes.addPass(PlanProbesPass());
        passes.addPass(LowerProbesPass(false, true));
        return true;
      });
}
} // namespace

extern "C" void spectrace_describe_plugin(void *description, const char *version, const Steps *given) {
  steps = given;
  new (description) PassPluginLibraryInfo{LLVM_PLUGIN_API_VERSION, "spectrace", version, registerPasses};
}
