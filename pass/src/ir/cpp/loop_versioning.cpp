// A flag under a condition cannot leave its loop, and keeps the loop from being vectorized. But a loop whose flags are
// all set has nothing left to record, wherever it is cut off.

#include "loop_versioning.h"

#include "versions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace {
constexpr size_t MaxLoopSize = 64;
constexpr size_t MaxFlags = 6;
// This is the address space of QUERY_INTRINSIC in emit/markers.rs.
constexpr unsigned QueryAddressSpace = 78;

struct LoopFlags {
  SmallVector<Instruction *> markers;
  SmallSetVector<Value *, MaxFlags> slots;
};

// Adds the slots that a marker can stand for, and says whether they are known. The optimizer folds the markers of two
// arms into one, whose slot is chosen from constants.
bool addSlots(Value *slot, LoopFlags &flags) {
  auto add = [&](Value *choice) { return isa<ConstantInt>(choice) && (flags.slots.insert(choice), true); };
  if (auto *select = dyn_cast<SelectInst>(slot))
    return add(select->getTrueValue()) && add(select->getFalseValue());
  auto *phi = dyn_cast<PHINode>(slot);
  return phi ? all_of(phi->incoming_values(), add) : add(slot);
}

// Finds a loop's flags, or none if the loop is not worth a copy.
LoopFlags flagsOf(const Loop &loop, const Function *marker) {
  LoopFlags flags;
  size_t size = 0;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &at : *block) {
      auto *call = dyn_cast<CallBase>(&at);
      if (++size > MaxLoopSize || (call && !isa<IntrinsicInst>(call)))
        return {};
      if (!call || call->getCalledFunction() != marker)
        continue;
      auto *base = dyn_cast<ConstantInt>(call->getOperand(0));
      if (!base || !base->isZero() || !addSlots(call->getOperand(3), flags))
        return {};
      flags.markers.push_back(call);
    }
  return flags.slots.size() <= MaxFlags ? flags : LoopFlags();
}

Value *emitAllFlagsSet(const LoopFlags &flags, Instruction *before) {
  IRBuilder<> builder(before);
  auto *none = ConstantPointerNull::get(builder.getPtrTy(QueryAddressSpace));
  Value *all = builder.getInt64(1);
  for (Value *slot : flags.slots)
    all = builder.CreateAnd(all, builder.CreateIntrinsic(Intrinsic::annotation, {builder.getInt64Ty(), none->getType()},
                                                         {builder.getInt64(0), none, none, slot}));
  return builder.CreateIsNotNull(all);
}

void versionLoop(Loop &loop, const LoopFlags &flags, DominatorTree &dominators, LoopInfo &loops) {
  BasicBlock *guard = loop.getLoopPreheader();
  BasicBlock *preheader = SplitBlock(guard, guard->getTerminator(), &dominators, &loops);
  ValueToValueMapTy copyOf;
  SmallVector<BasicBlock *> blocks;
  Loop *copy = cloneLoopWithPreheader(preheader, guard, &loop, copyOf, "", &loops, &dominators, blocks);
  remapInstructionsInBlocks(blocks, copyOf);

  SmallVector<BasicBlock *> exits;
  loop.getUniqueExitBlocks(exits);
  for (BasicBlock *exit : exits)
    for (PHINode &phi : exit->phis())
      for (unsigned index = 0, count = phi.getNumIncomingValues(); index < count; index++) {
        Value *original = phi.getIncomingValue(index), *copied = copyOf.lookup(original);
        phi.addIncoming(copied ? copied : original, cast<BasicBlock>(copyOf[phi.getIncomingBlock(index)]));
      }
  for (Instruction *marker : flags.markers)
    cast<Instruction>(copyOf[marker])->eraseFromParent();
  Instruction *jump = guard->getTerminator();
  ReplaceInstWithInst(jump, createChoice(emitAllFlagsSet(flags, jump), copy->getLoopPreheader(), preheader));
  dominators.recalculate(*guard->getParent());
}
} // namespace

bool versionLoopsWithFlags(Function &function, const Function *marker, FunctionAnalysisManager &analyses) {
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  SmallVector<Loop *> counted;
  for (Loop *loop : loops.getLoopsInPreorder())
    if (loop->isInnermost() && loop->getExitingBlock() && !flagsOf(*loop, marker).markers.empty() &&
        analyses.getResult<ScalarEvolutionAnalysis>(function).hasLoopInvariantBackedgeTakenCount(loop))
      counted.push_back(loop);
  for (Loop *loop : counted) {
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
    if (!loop->isInnermost() || !loop->isLoopSimplifyForm() || !loop->isSafeToClone())
      continue;
    formLCSSA(*loop, dominators, &loops, nullptr);
    if (LoopFlags flags = flagsOf(*loop, marker); !flags.markers.empty())
      versionLoop(*loop, flags, dominators, loops);
  }
  return !counted.empty();
}
