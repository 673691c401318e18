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
using FunctionSet = DenseSet<const Function *>;

void convertInvokesToCalls(Function &function, const FunctionSet &cannotThrow) {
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

// This is the test that clang makes itself, for the functions that it emits at their first use.
bool mayThrow(Function &function, const FunctionSet &cannotThrow) {
  return !function.isDiscardableIfUnused() || function.isInterposable() ||
         any_of(instructions(function), [&](Instruction &at) {
           auto *call = dyn_cast<CallInst>(&at);
           return at.mayThrow() && !(call && cannotThrow.contains(call->getCalledFunction()));
         });
}

// Merges and reorders the blocks of handlers, whose layout would still show which calls were once `invoke`s.
void canonicalizeHandlerBlocks(Function &function) {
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

void canonicalizeExceptionHandling(Module &module) {
  if (!module.getFunction("__gxx_personality_v0"))
    return;
  auto canChange = [](Function &function) { return !function.isDeclaration() && !function.isPresplitCoroutine(); };
  SetVector<Function *> pending;
  for (Function &function : make_filter_range(module, canChange))
    pending.insert(&function);
  FunctionSet cannotThrow;
  while (!pending.empty())
    for (Function *function : pending.takeVector()) {
      convertInvokesToCalls(*function, cannotThrow);
      if (!cannotThrow.contains(function) && !mayThrow(*function, cannotThrow)) {
        cannotThrow.insert(function);
        for (User *user : function->users())
          if (auto *call = dyn_cast<CallBase>(user); call && canChange(*call->getFunction()))
            pending.insert(call->getFunction());
      }
    }
  for (Function &function : make_filter_range(module, canChange))
    if (function.hasPersonalityFn())
      canonicalizeHandlerBlocks(function);
}
