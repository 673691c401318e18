#include "recursion.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

using namespace llvm;

RecursionAnalysis::RecursionAnalysis(Module &module, FunctionAnalysisManager &analyses) {
  CallGraph graph(module);
  auto isDefined = [](Function &function) { return !function.isDeclaration(); };
  const auto &library = analyses.getResult<TargetLibraryAnalysis>(*find_if(module, isDefined));
  // The standard libraries do not pass control back by a tail call, and nobody calls `main`.
  for (Function &function : module)
    if (LibFunc known; function.isIntrinsic() || (function.isDeclaration() && library.getLibFunc(function, known)))
      graph[&function]->removeAllCalledFunctions();
  for (auto &[site, entry] : *graph.getExternalCallingNode())
    if (entry->getFunction()->getName() != "main")
      graph.getCallsExternalNode()->addCalledFunction(nullptr, entry);

  unsigned number = 1;
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component, number++)
    for (CallGraphNode *node : *component)
      if (node != graph.getExternalCallingNode())
        components[node->getFunction()] = number;
}

bool RecursionAnalysis::mayRecurse(const CallBase &call) const {
  unsigned own = components.lookup(call.getFunction());
  return own != 0 && !call.isInlineAsm() && components.lookup(call.getCalledFunction()) == own;
}
