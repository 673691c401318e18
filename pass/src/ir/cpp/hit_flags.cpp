// Setting a flag twice does no more than setting it once, which the optimizer cannot know of a marker.

#include "hit_flags.h"

#include "markers.h"
#include "loop_versioning.h"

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

// A flag that the first turn is sure to set leaves the loop, which may then be vectorized.
void hoist(Loop &loop, const Function *marker, DominatorTree &dominators, LoopInfo &loops) {
  SmallVector<BasicBlock *> latches;
  loop.getLoopLatches(latches);
  SmallVector<Instruction *> inEveryTurn;
  for (BasicBlock *block : loop.blocks()) {
    auto leadsTo = [&](BasicBlock *latch) { return dominators.dominates(block, latch); };
    if (loops.getLoopFor(block) == &loop && all_of(latches, leadsTo))
      for (Instruction &at : *block)
        if (calls(at, marker) && loop.hasLoopInvariantOperands(&at))
          inEveryTurn.push_back(&at);
  }
  // `isGuaranteedToExecute` reads the first turn's values from the preheader, and crashes without one.
  if (inEveryTurn.empty() ||
      !(loop.getLoopPreheader() || InsertPreheaderForLoop(&loop, &dominators, &loops, nullptr, false)))
    return;
  ICFLoopSafetyInfo safety;
  safety.computeLoopSafetyInfo(&loop);
  erase_if(inEveryTurn, [&](Instruction *at) { return !safety.isGuaranteedToExecute(*at, &dominators, &loop); });
  for (Instruction *at : inEveryTurn)
    at->moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
}

// Inlining leaves copies of one flag, of which the first may be on every way to the others.
void removeRepeats(const Function *marker, DominatorTree &dominators) {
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

PreservedAnalyses TidyFlags::run(Function &function, FunctionAnalysisManager &analyses) {
  const Function *marker = function.getParent()->getFunction(MarkerName);
  if (!marker || !function.getParent()->getNamedMetadata("spectrace.flags"))
    return PreservedAnalyses::all();
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  SmallVector<Loop *> outermostFirst = loops.getLoopsInPreorder();
  for (Loop *loop : reverse(outermostFirst))
    hoist(*loop, marker, dominators, loops);
  removeRepeats(marker, dominators);
  if (!function.hasOptSize() && copySaturableLoops(function, marker, analyses))
    return PreservedAnalyses::none();
  PreservedAnalyses kept;
  kept.preserve<DominatorTreeAnalysis>();
  kept.preserve<LoopAnalysis>();
  return kept;
}
