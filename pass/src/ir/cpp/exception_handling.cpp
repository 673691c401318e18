// clang calls an inline function with `invoke` until it has emitted that function and seen that it cannot throw. So a
// new use further up in a file changes code that nobody touched.

#include "exception_handling.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace {
using Functions = DenseSet<const Function *>;

void callPlainly(Function &function, const Functions &cannotThrow) {
  SmallVector<InvokeInst *> needless;
  for (BasicBlock &block : function)
    if (auto *invoke = dyn_cast<InvokeInst>(block.getTerminator()))
      if (invoke->doesNotThrow() || cannotThrow.contains(invoke->getCalledFunction()))
        needless.push_back(invoke);
  for (InvokeInst *invoke : needless) {
    BasicBlock *next = invoke->getNormalDest();
    changeToCall(invoke);
    MergeBlockIntoPredecessor(next);
  }
  if (!needless.empty())
    EliminateUnreachableBlocks(function);
}

// The test that clang makes itself, for the functions that it emits at their first use.
bool mayThrow(Function &function, const Functions &cannotThrow) {
  return !function.isDiscardableIfUnused() || function.isInterposable() ||
         any_of(instructions(function), [&](Instruction &at) {
           auto *call = dyn_cast<CallInst>(&at);
           return at.mayThrow() && !(call && cannotThrow.contains(call->getCalledFunction()));
         });
}

// How handlers are split into blocks, and where those stand, still shows which calls were once `invoke`s.
void tidyHandlers(Function &function) {
  df_iterator_default_set<BasicBlock *> ordinary;
  for (BasicBlock &block : function)
    if (block.isEHPad())
      ordinary.insert(&block);
  for (BasicBlock *block : depth_first_ext(&function, ordinary))
    (void)block;
  for (BasicBlock *block : to_vector(depth_first(&function)))
    if (block->isEHPad() || (!ordinary.count(block) && !MergeBlockIntoPredecessor(block)))
      block->moveAfter(&function.back());
}
} // namespace

void settleUnwinding(Module &module) {
  if (!module.getFunction("__gxx_personality_v0"))
    return;
  auto canChange = [](Function &function) { return !function.isDeclaration() && !function.isPresplitCoroutine(); };
  SetVector<Function *> pending;
  for (Function &function : make_filter_range(module, canChange))
    pending.insert(&function);
  Functions cannotThrow;
  while (!pending.empty())
    for (Function *function : pending.takeVector()) {
      callPlainly(*function, cannotThrow);
      if (!cannotThrow.contains(function) && !mayThrow(*function, cannotThrow)) {
        cannotThrow.insert(function);
        for (User *user : function->users())
          if (auto *call = dyn_cast<CallBase>(user); call && canChange(*call->getFunction()))
            pending.insert(call->getFunction());
      }
    }
  for (Function &function : make_filter_range(module, canChange))
    if (function.hasPersonalityFn())
      tidyHandlers(function);
}
