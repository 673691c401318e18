// The optimizer hoists a value out of each case of a `switch` in a loop, and all of them are then live in every block.
// The register allocator takes time for each pair of a value and a block, and probes make more blocks that differ. So
// many values live on the stack anyway, where a reload costs as much as the instruction that it saves.

#include "sink_invariants.h"

#include "markers.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {
// This is four times the processor's registers.
constexpr size_t MaxHoistedValues = 64;

// Gives the only block that uses a cheap instruction, if that is in the loop and in none of its inner ones.
BasicBlock *onlyUserBlock(Instruction &value, const Loop &loop, const LoopInfo &loops) {
  if (!isa<BinaryOperator, CastInst, CmpInst, GetElementPtrInst, SelectInst>(value) || value.isIntDivRem() ||
      value.getOpcode() == Instruction::FDiv || value.getOpcode() == Instruction::FRem)
    return nullptr;
  BasicBlock *only = nullptr;
  for (Use &use : value.uses()) {
    auto *user = cast<Instruction>(use.getUser());
    auto *phi = dyn_cast<PHINode>(user);
    BasicBlock *block = phi ? phi->getIncomingBlock(use) : user->getParent();
    if (only && only != block)
      return nullptr;
    only = block;
  }
  return only && loops.getLoopFor(only) == &loop && only->getFirstInsertionPt() != only->end() ? only : nullptr;
}

bool sinkInto(const Loop &loop, const LoopInfo &loops) {
  BasicBlock *before = loop.getLoopPredecessor();
  auto isSinkable = [&](Instruction &value) { return onlyUserBlock(value, loop, loops) != nullptr; };
  if (!before || static_cast<size_t>(count_if(*before, isSinkable)) <= MaxHoistedValues)
    return false;
  // Backwards, so that a value's operands follow it.
  for (Instruction &value : make_early_inc_range(reverse(*before)))
    if (BasicBlock *block = onlyUserBlock(value, loop, loops))
      value.moveBefore(*block, block->getFirstInsertionPt());
  return true;
}
} // namespace

PreservedAnalyses SinkInvariantsPass::run(Function &function, FunctionAnalysisManager &analyses) {
  if (!function.getParent()->getFunction(MarkerName) || function.size() <= MaxHoistedValues)
    return PreservedAnalyses::all();
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  bool hasChanged = false;
  for (Loop *loop : loops.getLoopsInPreorder())
    hasChanged |= sinkInto(*loop, loops);
  return hasChanged ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
}
