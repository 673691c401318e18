// A marker after a call keeps it from being a tail call, so a recursion that runs in constant space without probes
// would overflow the stack. Where the path from such a call to the return is certain, its markers run before the call
// instead. That changes no count unless the callee never returns, and then records too much and never too little.

#include "tail_calls.h"

#include "deep_tail_calls.h"
#include "markers.h"
#include "recursion.h"
#include "versions.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/TailRecursionElimination.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace {
constexpr size_t MaxEpilogueSize = 256;

// Copies the instructions on the path from a call to the return: before the call, unless they need its result.
class Epilogue {
  CallInst &call;
  Instruction *rest;
  DenseMap<Value *, Value *> copyOf;
  SmallVector<Instruction *> copies;
  SmallPtrSet<Value *, 8> needsResult;
  // How many operations such as `n + f(n - 1)` take the result. A loop can accumulate one.
  unsigned accumulators = 0;
  // Whether any copied instruction blocks the tail call only because of the probes.
  bool isBlockedByProbes = false;

public:
  explicit Epilogue(CallInst &call) : call(call), rest(call.getNextNode()), needsResult{&call} {}

  // Says whether the call's block now returns with no marker after the call. If not, the function is as it was.
  bool hoist(bool isPreLink) {
    ReturnInst *exit = copyPathToReturn();
    Value *result = exit && exit->getReturnValue() ? current(exit->getReturnValue()) : nullptr;
    if (!exit || !isBlockedByProbes || !isTailCall(result, isPreLink)) {
      for (Instruction *copy : reverse(copies))
        copy->eraseFromParent();
      return false;
    }
    BasicBlock *block = call.getParent();
    block->splitBasicBlock(rest);
    block->getTerminator()->eraseFromParent();
    ReturnInst::Create(call.getContext(), result, block)->setDebugLoc(exit->getDebugLoc());
    return true;
  }

private:
  Value *current(Value *value) const { return copyOf.contains(value) ? copyOf.at(value) : value; }

  // The back end wants the result passed on as it is. A function's call of itself can become a loop in more cases.
  bool isTailCall(Value *result, bool isPreLink) const {
    if (call.getCalledFunction() == call.getFunction())
      return accumulators <= 1;
    if (accumulators > 0)
      return accumulators == 1 && isPreLink;
    return !result || isa<UndefValue>(result) || needsResult.contains(result) || result == call.getReturnedArgOperand();
  }

  ReturnInst *copyPathToReturn() {
    SmallPtrSet<BasicBlock *, 8> seen{call.getParent()};
    Instruction *at = rest;
    for (size_t count = 0; count < MaxEpilogueSize; count++) {
      if (auto *exit = dyn_cast<ReturnInst>(at))
        return exit;
      if (!at->isTerminator()) {
        if (!isOptimizerHint(*at) && !copy(*at))
          return nullptr;
        at = at->getNextNode();
        continue;
      }
      BasicBlock *next = certainSuccessor(*at);
      if (!next || !seen.insert(next).second)
        return nullptr;
      // The `phi`s of a block take their values all at once.
      SmallVector<std::pair<Value *, Value *>> values;
      for (PHINode &phi : next->phis())
        values.emplace_back(&phi, current(phi.getIncomingValueForBlock(at->getParent())));
      for (auto [phi, value] : values)
        copyOf[phi] = value;
      at = &*next->getFirstNonPHIIt();
    }
    return nullptr;
  }

  BasicBlock *certainSuccessor(Instruction &terminator) const {
    if (isJump(terminator))
      return terminator.getSuccessor(0);
    auto *cases = dyn_cast<SwitchInst>(&terminator);
    // Both have their condition first.
    auto *known = cases || isChoice(terminator) ? dyn_cast<ConstantInt>(current(terminator.getOperand(0))) : nullptr;
    if (!known)
      return nullptr;
    return cases ? cases->findCaseValue(known)->getCaseSuccessor() : terminator.getSuccessor(known->isZero());
  }

  // Copies an instruction, and says whether the call can still be a tail call.
  bool copy(Instruction &original) {
    bool isPure = !original.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&original);
    if (!isPure && !isMarker(original) && !canHoistLoad(original))
      return false;
    Instruction *copy = copies.emplace_back(original.clone());
    for (Use &operand : copy->operands())
      operand.set(current(operand));
    bool isLate = any_of(copy->operand_values(), [&](Value *operand) { return needsResult.contains(operand); });
    copy->insertBefore((isLate ? rest : &call)->getIterator());
    if (Value *simpler = isPure ? simplifyInstruction(copy, call.getDataLayout()) : nullptr) {
      copies.pop_back_val()->eraseFromParent();
      copyOf[&original] = simpler;
      return true;
    }
    copyOf[&original] = copy;
    isBlockedByProbes |= !isPure;
    if (!isLate)
      return true;
    needsResult.insert(copy);
    bool accumulates = copy->isAssociative() && copy->isCommutative();
    accumulators += accumulates;
    return isPure && (accumulates || isa<CastInst, ExtractValueInst, InsertValueInst, FreezeInst>(copy));
  }

  // But for its markers the callee would only read memory, and so be known to return. The optimizer would then move a
  // load above the call, as in `sum(node->next) + node->value`.
  bool canHoistLoad(Instruction &at) const {
    auto *load = dyn_cast<LoadInst>(&at);
    return load && load->isSimple() && onlyReadsMemoryExceptForMarkers(call);
  }
};

// Marks the calls that need nothing of their caller's frame, and turns a function's tail calls of itself into a loop.
void eliminateTailCalls(Function &function, FunctionAnalysisManager &analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  TailCallElimPass().run(function, analyses);
  analyses.invalidate(function, PreservedAnalyses::none());
}

// Turns `invoke`s into calls in a function that could only throw by calling itself, and so never does. The markers of
// an empty clean-up hide that from the optimizer.
bool removeDeadCleanups(Function &function) {
  SmallVector<InvokeInst *> invokes;
  for (Instruction &at : instructions(function)) {
    auto *call = dyn_cast<CallBase>(&at);
    if (call && !call->doesNotThrow() && (call->getCalledFunction() != &function || function.isInterposable()))
      return false;
    if (auto *invoke = dyn_cast<InvokeInst>(&at))
      invokes.push_back(invoke);
  }
  for (InvokeInst *invoke : invokes)
    changeToCall(invoke);
  return !invokes.empty();
}

bool preserveTailCalls(Function &function, const RecursionAnalysis &recursion, bool isPreLink,
                       FunctionAnalysisManager &analyses) {
  bool hasChanged = removeDeadCleanups(function);
  if (hasChanged) {
    removeUnreachableBlocks(function);
    eliminateTailCalls(function, analyses);
  }
  SmallVector<CallBase *> calls;
  for (Instruction &at : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&at); call && recursion.mayRecurse(*call))
      calls.push_back(call);
  // Blocks that become unreachable stay until the loop's end, so the list stays valid.
  SmallVector<WeakVH> uncertain;
  for (CallBase *call : calls) {
    auto *plain = dyn_cast<CallInst>(call);
    if (plain && plain->getTailCallKind() != CallInst::TCK_Tail)
      continue;
    if (plain && Epilogue(*plain).hoist(isPreLink))
      hasChanged = true;
    else
      uncertain.push_back(call);
  }
  if (hasChanged)
    removeUnreachableBlocks(function);
  for (Value *call : uncertain)
    hasChanged |= call && addDeepTailCall(*cast<CallBase>(call), analyses);
  if (hasChanged)
    eliminateTailCalls(function, analyses);
  return hasChanged;
}
} // namespace

PreservedAnalyses PreserveTailCallsPass::run(Module &module, ModuleAnalysisManager &moduleAnalyses) {
  Function *marker = module.getFunction(MarkerName);
  if (!marker)
    return PreservedAnalyses::all();
  auto &analyses = moduleAnalyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
  SmallPtrSet<Function *, 32> marked;
  for (User *user : marker->users())
    marked.insert(cast<Instruction>(user)->getFunction());
  RecursionAnalysis recursion(module, analyses);
  bool hasChanged = false;
  for (Function *function : to_vector(make_pointer_range(module)))
    if (marked.contains(function) && !function->hasOptNone() && !function->isPresplitCoroutine() &&
        !function->getFnAttribute("disable-tail-calls").getValueAsBool())
      hasChanged |= preserveTailCalls(*function, recursion, isPreLink || mayHideFullLto(module), analyses);
  return hasChanged ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
