// The optimizer makes a tail call of `if (!all(next)) return false; return true;`, of `max(deepest(next), own)`, and of
// a call whose clean-up turns out to be empty. Which markers follow such a call depends on how it ends, so they cannot
// run before it. The call therefore stays a plain one while few are open. Past that it is a tail call, and the
// recording says that it is incomplete.

#include "deep_tail_calls.h"

#include "markers.h"
#include "versions.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Scalar/TailRecursionElimination.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace {
// Deeper than any balanced tree, and shallow enough for a small stack.
constexpr uint64_t MaxOpenCalls = 512;
constexpr size_t MaxBlocks = 32;
// The function is copied for each call that might be a tail call, which would take quadratic time in a large one.
constexpr size_t MaxFunctionSize = 2000;
// These are `names::THREAD`, `names::SKIP_RETURN` and the layout of `Thread` in runtime/abi.
constexpr StringLiteral ThreadName = "__spectrace_thread", SkipReturnName = "__spectrace_skip_return";
constexpr unsigned ThreadWords = 4, DepthWord = 2, StackWord = 3;

// Whether markers follow the call, and nothing else that has an effect. It spares most calls the test below.
bool leadsOnlyToMarkers(CallBase &call) {
  SmallSetVector<Instruction *, MaxBlocks> starts;
  auto addSuccessors = [&](BasicBlock *block) {
    for (BasicBlock *next : successors(block))
      starts.insert(&next->front());
  };
  call.isTerminator() ? addSuccessors(call.getParent()) : void(starts.insert(call.getNextNode()));
  bool hasMarker = false;
  for (size_t index = 0; index < starts.size(); index++) {
    for (Instruction *at = starts[index]; at; at = at->getNextNode()) {
      hasMarker |= isMarker(*at);
      if (index == MaxBlocks ||
          (at->mayHaveSideEffects() && !isMarker(*at) && !isOptimizerHint(*at) && !isa<ResumeInst>(at)))
        return false;
    }
    addSuccessors(starts[index]->getParent());
  }
  return hasMarker;
}

bool isInTailPosition(CallInst &call) {
  Instruction *at = call.getNextNode();
  if (isJump(*at))
    at = &*at->getSuccessor(0)->getFirstNonPHIIt();
  auto *exit = dyn_cast<ReturnInst>(at);
  if (!exit || !exit->getReturnValue())
    return exit;
  Value *result = exit->getReturnValue();
  return (exit->getParent() == call.getParent()
              ? result
              : result->DoPHITranslation(exit->getParent(), call.getParent())) == &call;
}

void simplify(Function &function, FunctionAnalysisManager &analyses) {
  FunctionPassManager passes;
  for (int round = 0; round < 2; round++) {
    passes.addPass(SimplifyCFGPass(SimplifyCFGOptions().convertSwitchRangeToICmp(true)));
    passes.addPass(InstCombinePass());
  }
  analyses.invalidate(function, PreservedAnalyses::none());
  passes.run(function, analyses);
}

void eraseMarkers(BasicBlock &block) {
  for (Instruction &at : make_early_inc_range(block))
    if (isMarker(at) || isOptimizerHint(at))
      at.eraseFromParent();
}

// Lets loads move above the call, as they would without the callee's markers.
void markCallAsReadOnly(CallBase &call) {
  if (!call.use_empty() && onlyReadsMemoryExceptForMarkers(call)) {
    call.setOnlyReadsMemory();
    call.addFnAttr(Attribute::WillReturn);
  }
}

enum class CallLowering : uint8_t { PlainCall, TailCall, Loop };

// Finds what the call would become without markers, by optimizing a copy of the function.
CallLowering loweringWithoutMarkers(CallBase &call, FunctionAnalysisManager &analyses) {
  ValueToValueMapTy copyOf;
  Function *copy = CloneFunction(call.getFunction(), copyOf);
  WeakTrackingVH copiedCall = copyOf[&call];
  for_each(*copy, eraseMarkers);
  simplify(*copy, analyses);
  auto *plain = dyn_cast_or_null<CallInst>(copiedCall);
  CallLowering lowering = plain && isInTailPosition(*plain) ? CallLowering::TailCall : CallLowering::PlainCall;
  // A function's call of itself becomes a loop even if one operation takes its result.
  if (lowering == CallLowering::PlainCall && plain && isa<CallInst>(call) &&
      plain->getCalledFunction() == call.getFunction()) {
    WeakVH survivor = plain;
    markCallAsReadOnly(*plain);
    plain->setCalledFunction(copy);
    simplify(*copy, analyses);
    TailCallElimPass().run(*copy, analyses);
    lowering = survivor ? CallLowering::PlainCall : CallLowering::Loop;
  }
  analyses.clear(*copy, copy->getName());
  copy->dropAllReferences();
  copy->eraseFromParent();
  return lowering;
}

Value *threadFieldAddress(IRBuilder<> &builder, Module &module, unsigned word) {
  auto *type = ArrayType::get(builder.getInt64Ty(), ThreadWords);
  auto *thread = cast<GlobalVariable>(module.getOrInsertGlobal(ThreadName, type));
  thread->setThreadLocal(true);
  thread->setVisibility(GlobalValue::HiddenVisibility);
  return builder.CreateConstGEP1_32(builder.getInt64Ty(), builder.CreateThreadLocalAddress(thread), word);
}

void reportSkippedReturn(Instruction *before) {
  IRBuilder<> builder(before);
  FunctionCallee skipReturn = before->getModule()->getOrInsertFunction(SkipReturnName, builder.getVoidTy());
  cast<Function>(skipReturn.getCallee())->setVisibility(GlobalValue::HiddenVisibility);
  builder.CreateCall(skipReturn)->setDoesNotThrow();
}

// Goes on in a copy of the call and of all that follows it, without markers. The call must start its block.
void returnByUnmarkedCopy(CallBase &call, Instruction *unreachable) {
  ValueToValueMapTy copyOf;
  SmallVector<BasicBlock *> originals = to_vector(depth_first(call.getParent())), copies;
  for (BasicBlock *block : originals)
    copyOf[block] = copies.emplace_back(CloneBasicBlock(block, copyOf, "", call.getFunction()));
  remapInstructionsInBlocks(copies, copyOf);
  auto *copiedCall = cast<CallBase>(copyOf[&call]);
  for (BasicBlock *block : copies) {
    for (PHINode &phi : block->phis())
      phi.removeIncomingValueIf([&](unsigned index) { return !is_contained(copies, phi.getIncomingBlock(index)); },
                                false);
    eraseMarkers(*block);
  }
  markCallAsReadOnly(*copiedCall);
  ReplaceInstWithInst(unreachable, JumpInst::Create(copies.front()));
}

void returnByTailCall(CallBase &call, Instruction *unreachable) {
  IRBuilder<> builder(unreachable);
  auto *invoke = dyn_cast<InvokeInst>(&call);
  Instruction *tailCall = builder.Insert(invoke ? createCallMatchingInvoke(invoke) : call.clone());
  builder.CreateRet(call.getFunction()->getReturnType()->isVoidTy() ? nullptr : tailCall);
  unreachable->eraseFromParent();
}
} // namespace

bool addDeepTailCall(CallBase &call, FunctionAnalysisManager &analyses) {
  auto *invoke = dyn_cast<InvokeInst>(&call);
  // An `invoke` is never marked as free of its caller's stack slots, so there must be none.
  auto hasSlots = [&] { return any_of(instructions(call.getFunction()), IsaPred<AllocaInst>); };
  Type *result = call.getFunction()->getReturnType();
  if ((!result->isVoidTy() && result != call.getType()) || !leadsOnlyToMarkers(call) ||
      call.getFunction()->getInstructionCount() > MaxFunctionSize || (invoke && hasSlots()))
    return false;
  CallLowering lowering = loweringWithoutMarkers(call, analyses);
  if (lowering == CallLowering::PlainCall)
    return false;

  IRBuilder<> builder(&call);
  auto word = [&](unsigned index) { return threadFieldAddress(builder, *call.getModule(), index); };
  Value *outerDepth = builder.CreateLoad(builder.getInt64Ty(), word(DepthWord), true);
  Value *outerStack = builder.CreateLoad(builder.getPtrTy(), word(StackWord), true), *stack = builder.CreateStackSave();
  // A throw or a long jump can end a call unnoticed. The stack then shows that this one is not inside it.
  Value *depth = builder.CreateSelect(builder.CreateICmpULT(stack, outerStack), outerDepth, builder.getInt64(0));
  Value *isDeep = builder.CreateICmpUGE(depth, builder.getInt64(MaxOpenCalls));
  MDNode *rarely = MDBuilder(call.getContext()).createUnlikelyBranchWeights();
  Instruction *unreachable = SplitBlockAndInsertIfThen(isDeep, call.getIterator(), true, rarely);
  reportSkippedReturn(unreachable);
  lowering == CallLowering::Loop ? returnByUnmarkedCopy(call, unreachable) : returnByTailCall(call, unreachable);

  auto storeInnermostCall = [&](BasicBlock::iterator before, Value *itsDepth, Value *itsStack) {
    builder.SetInsertPoint(before);
    builder.CreateStore(itsDepth, word(DepthWord), true);
    builder.CreateStore(itsStack, word(StackWord), true);
  };
  builder.SetInsertPoint(&call);
  storeInnermostCall(call.getIterator(), builder.CreateAdd(depth, builder.getInt64(1)), stack);
  if (!invoke) {
    storeInnermostCall(call.getNextNode()->getIterator(), outerDepth, outerStack);
    if (lowering == CallLowering::Loop)
      simplify(*call.getFunction(), analyses);
    return true;
  }
  for (BasicBlock *next : to_vector(successors(invoke)))
    storeInnermostCall(SplitBlockPredecessors(next, invoke->getParent(), "")->getFirstInsertionPt(), outerDepth,
                       outerStack);
  return true;
}
