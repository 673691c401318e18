// Setting a flag twice does no more than setting it once, which the optimizer cannot know of a marker.

#include "hit_flags.h"

#include "loop_versioning.h"
#include "markers.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MustExecute.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace {
bool calls(const Instruction &instruction, const Function *marker) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledFunction() == marker;
}

// Hoists the flags that the first iteration is sure to set. The loop may then be vectorized.
void hoistFromLoop(Loop &loop, const Function *marker, DominatorTree &dominators, LoopInfo &loops) {
  SmallVector<BasicBlock *> latches;
  loop.getLoopLatches(latches);
  SmallVector<Instruction *> inEveryIteration;
  for (BasicBlock *block : loop.blocks()) {
    auto dominates = [&](BasicBlock *latch) { return dominators.dominates(block, latch); };
    if (loops.getLoopFor(block) == &loop && all_of(latches, dominates))
      for (Instruction &at : *block)
        if (calls(at, marker) && loop.hasLoopInvariantOperands(&at))
          inEveryIteration.push_back(&at);
  }
  // `isGuaranteedToExecute` reads the first iteration's values from the preheader, and crashes without one.
  if (inEveryIteration.empty() ||
      !(loop.getLoopPreheader() || InsertPreheaderForLoop(&loop, &dominators, &loops, nullptr, false)))
    return;
  ICFLoopSafetyInfo safety;
  safety.computeLoopSafetyInfo(&loop);
  erase_if(inEveryIteration, [&](Instruction *at) { return !safety.isGuaranteedToExecute(*at, &dominators, &loop); });
  for (Instruction *at : inEveryIteration)
    at->moveBefore(*loop.getLoopPreheader(), loop.getLoopPreheader()->getTerminator()->getIterator());
}

// Removes each marker that another of the same flag dominates. Inlining leaves such copies.
void removeDominatedMarkers(const Function *marker, DominatorTree &dominators) {
  // In preorder, only the latest copy that was kept can dominate the next.
  DenseMap<std::pair<Value *, Value *>, Instruction *> latest;
  for (DomTreeNode *node : depth_first(dominators.getRootNode()))
    for (Instruction &at : make_early_inc_range(*node->getBlock())) {
      if (!calls(at, marker))
        continue;
      Instruction *&earlier = latest[{at.getOperand(0), at.getOperand(3)}];
      if (earlier && dominators.dominates(earlier->getParent(), at.getParent()))
        at.eraseFromParent();
      else
        earlier = &at;
    }
}
} // namespace

PreservedAnalyses OptimizeHitFlagsPass::run(Function &function, FunctionAnalysisManager &analyses) {
  const Function *marker = function.getParent()->getFunction(MarkerName);
  if (!marker || !function.getParent()->getNamedMetadata(HitModeMetadata))
    return PreservedAnalyses::all();
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  SmallVector<Loop *> outermostFirst = loops.getLoopsInPreorder();
  for (Loop *loop : reverse(outermostFirst))
    hoistFromLoop(*loop, marker, dominators, loops);
  removeDominatedMarkers(marker, dominators);
  if (!function.hasOptSize() && versionLoopsWithFlags(function, marker, analyses))
    return PreservedAnalyses::none();
  PreservedAnalyses kept;
  kept.preserve<DominatorTreeAnalysis>();
  kept.preserve<LoopAnalysis>();
  return kept;
}
