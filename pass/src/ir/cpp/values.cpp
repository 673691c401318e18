// Makes a function hand its arguments, globals and result to the runtime, at its entry and at each exit.

#include "variables.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

// The arguments of `spectrace_add_value_probes`. ir/value_probes.rs has the same layout.
struct ValueProbeRequest {
  LLVMValueRef function, sample, thread, slots;
  uint32_t firstSlot;
  void *context;
  void (*addVariable)(void *context, const VariableRead *, const char *name, const char *type);
  void (*addExit)(void *context, uint32_t line);
};

namespace {
// The most variables that are read at the entry. Relations cost the square of this. The result's variables come on top.
constexpr size_t MaxAtEntry = 32;
// Marks the store that hands the runtime a global of another file. That store is volatile, so the optimizer keeps it.
constexpr StringLiteral RootMetadata = "spectrace.root";

uint32_t lineOf(const Instruction *at) { return at->getDebugLoc() ? at->getDebugLoc().getLine() : 0; }

// Gives an instruction's line. A compiler-generated jump has none, so it takes the last one on a path to it.
uint32_t lineBefore(const Instruction *at) {
  for (SmallPtrSet<const BasicBlock *, 8> seen; lineOf(at) == 0;)
    if (at->getPrevNode())
      at = at->getPrevNode();
    else if (!pred_empty(at->getParent()) && seen.insert(at->getParent()).second)
      at = (*pred_begin(at->getParent()))->getTerminator();
    else
      return at->getFunction()->getSubprogram()->getLine();
  return lineOf(at);
}

const DIGlobalVariable *debugInfoOf(const GlobalVariable *global) {
  SmallVector<DIGlobalVariableExpression *, 1> expressions;
  global->getDebugInfo(expressions);
  return expressions.empty() || expressions[0]->getVariable()->getName().empty() ? nullptr
                                                                                 : expressions[0]->getVariable();
}

// Names a global whose plain name another variable has too.
std::string qualifiedName(const DIGlobalVariable *global) {
  const DIDerivedType *member = global->getStaticDataMemberDeclaration();
  const DIScope *scope = member ? member->getScope() : global->getScope();
  if (isa_and_nonnull<DILocalScope>(scope))
    return (global->getName() + "@" + Twine(global->getLine())).str();
  std::string name = global->getName().str();
  for (; isa_and_nonnull<DINamespace, DIType>(scope); scope = scope->getScope())
    name.insert(0, scope->getName().str() + "::");
  return name == global->getName() ? "::" + name : name;
}

// Finds an instruction for each `return` of the source. Compilers give a function one `ret`, so these are the stores to
// its result, or else the jumps to it.
SmallVector<Instruction *> returnSources(ReturnInst *exit) {
  SmallVector<Instruction *> sources;
  auto *load = dyn_cast_or_null<LoadInst>(exit->getReturnValue());
  if (auto *slot = load ? dyn_cast<AllocaInst>(load->getPointerOperand()) : nullptr;
      slot && findDVRDeclares(slot).empty())
    for (Instruction &at : instructions(exit->getFunction()))
      if (auto *store = dyn_cast<StoreInst>(&at); store && store->getPointerOperand() == slot && lineOf(store) > 0)
        sources.push_back(store);
  if (sources.size() < 2) {
    sources.clear();
    for (BasicBlock &block : *exit->getFunction())
      if (is_contained(successors(&block), exit->getParent()))
        sources.push_back(block.getTerminator());
  }
  sources.truncate(sources.size() < 2 ? 0 : sources.size());
  return sources;
}

class ValueInstrumenter {
  const ValueProbeRequest &request;
  Function &function;
  bool isRust;
  IRBuilder<> builder;
  Instruction *start;
  std::vector<ObservedVariable> variables;
  // How many arguments and globals have each name.
  StringMap<unsigned> nameCounts;
  // A constructor's `this`, which has values only at the exit.
  DbgVariableRecord *constructed = nullptr;
  // Each address, and how many of its bytes are copied at the entry, since the function may change its arguments.
  SmallVector<std::pair<Value *, uint64_t>> roots;

public:
  ValueInstrumenter(const ValueProbeRequest &request, Function &function)
      : request(request), function(function),
        isRust(function.getSubprogram()->getUnit()->getProducer().contains("rustc")), builder(function.getContext()),
        start(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {}

  void run() {
    findArguments();
    findGlobals();
    if (constructed)
      add(constructed->getAddress(), constructed->getVariable()->getType(), "this", SamplePhase::Result);
    auto types = function.getSubprogram()->getType() ? function.getSubprogram()->getType()->getTypeArray() : nullptr;
    const DIType *result = types.size() > 0 ? types[0] : nullptr;
    bool hasResult = (!function.getReturnType()->isVoidTy() || function.hasStructRetAttr()) &&
                     add(nullptr, result, "return", SamplePhase::Result);
    if (!variables.empty())
      emit(hasResult);
  }

private:
  bool add(Value *address, const DIType *type, StringRef name, SamplePhase phase) {
    VariableRead at;
    at.root = roots.size();
    at.phase = phase;
    std::vector<ObservedVariable> found = flattenVariable(type, name.str(), at, isRust);
    if (phase != SamplePhase::Result)
      found.resize(std::min(found.size(), MaxAtEntry - variables.size()));
    uint64_t used = 0;
    for (const ObservedVariable &variable : found) {
      const VariableRead &read = variable.read;
      used =
          std::max(used, read.offset + (read.inner == NoOffset ? uint64_t{read.size} * std::max(read.count, 1U) : 8));
      used = std::max<uint64_t>(used, read.lengthOffset == NoOffset ? 0 : read.lengthOffset + 8);
      variables.push_back(variable);
    }
    if (!found.empty())
      roots.emplace_back(address, phase == SamplePhase::State ? 0 : used);
    return !found.empty();
  }

  // An argument has its value from where it is declared.
  void findArguments() {
    for (Instruction &at : function.getEntryBlock())
      for (DbgVariableRecord &record : filterDbgVars(at.getDbgRecordRange())) {
        DILocalVariable *variable = record.getVariable();
        bool isWhole = record.isDbgDeclare() && record.getExpression()->getNumElements() == 0 &&
                       isa_and_nonnull<Instruction, Argument>(record.getAddress());
        if (!isWhole || !variable->isParameter() || variable->getName().empty() || record.getDebugLoc().getInlinedAt())
          continue;
        ++nameCounts[variable->getName()];
        const DISubprogram *own = function.getSubprogram();
        bool isThis = variable->isObjectPointer() && own->getScope();
        if (isThis && own->getName().split('<').first == own->getScope()->getName().split('<').first)
          constructed = &record;
        // A destructor's object may be freed by the exit.
        else if ((isThis && own->getName().starts_with("~")) ||
                 !add(record.getAddress(), variable->getType(), variable->getName(), SamplePhase::Argument))
          continue;
        if (start->comesBefore(&at))
          start = &at;
      }
  }

  void findGlobals() {
    SetVector<GlobalVariable *> used;
    for (Instruction &at : instructions(function))
      for (Value *operand : at.operands())
        if (auto *global = isa<Constant>(operand) ? dyn_cast<GlobalVariable>(getUnderlyingObject(operand)) : nullptr)
          if (!global->isConstant() && !global->hasExternalWeakLinkage() && global->getAddressSpace() == 0)
            used.insert(global);
    for (GlobalVariable *global : used)
      if (const DIGlobalVariable *debugInfo = debugInfoOf(global))
        ++nameCounts[debugInfo->getName()];
    for (GlobalVariable *global : used) {
      Type *type = global->getValueType();
      if (const DIGlobalVariable *debugInfo = debugInfoOf(global)) {
        StringRef name = debugInfo->getName();
        add(global, debugInfo->getType(), nameCounts[name] > 1 ? qualifiedName(debugInfo) : name.str(),
            SamplePhase::State);
      } else if (global->isDeclaration() && !global->getName().starts_with("_") &&
                 (type->isIntegerTy() || type->isFloatingPointTy())) {
        // Only the file that defines a global describes it, and IR has no signs.
        bool isFloat = type->isFloatingPointTy();
        auto *guess = DIBasicType::get(type->getContext(), dwarf::DW_TAG_base_type, isFloat ? "float" : "int",
                                       type->getScalarSizeInBits(), 0,
                                       isFloat ? dwarf::DW_ATE_float : dwarf::DW_ATE_signed, DINode::FlagZero);
        add(global, guess, global->getName(), SamplePhase::State);
      }
    }
  }

  AllocaInst *stackSlot(uint64_t bytes) {
    IRBuilder<> top(&function.getEntryBlock(), function.getEntryBlock().begin());
    AllocaInst *slot = top.CreateAlloca(ArrayType::get(top.getInt8Ty(), bytes));
    slot->setAlignment(Align(8));
    return slot;
  }

  GlobalVariable *table() {
    SmallVector<uint32_t> words;
    for (const auto &[read, name, type] : variables) {
      words.append({read.root, read.offset, read.inner, read.count, read.lengthOffset, read.size,
                    static_cast<uint32_t>(read.kind), static_cast<uint32_t>(read.phase)});
      request.addVariable(request.context, &read, name.c_str(), type.c_str());
    }
    Constant *content = ConstantDataArray::get(function.getContext(), words);
    return new GlobalVariable(*function.getParent(), content->getType(), true, GlobalValue::PrivateLinkage, content);
  }

  // Stores the addresses that the reads start from. A result that is not returned in memory has the last.
  Value *fillRoots(AllocaInst *list) {
    Value *root = nullptr;
    for (auto [index, entry] : enumerate(roots)) {
      auto [address, copied] = entry;
      auto *global = dyn_cast_or_null<GlobalVariable>(address);
      if (global) {
        root = global->isThreadLocal() ? builder.CreateThreadLocalAddress(global) : address;
      } else if (address) {
        // A call of `memcpy` could run the program's own, with probes.
        root = stackSlot(copied);
        builder.CreateMemCpyInline(root, Align(1), address, Align(1), builder.getInt64(copied));
      } else if (function.hasStructRetAttr()) {
        root = function.getArg(function.hasParamAttribute(0, Attribute::StructRet) ? 0 : 1);
      } else {
        root =
            stackSlot(std::max<uint64_t>(copied, function.getDataLayout().getTypeAllocSize(function.getReturnType())));
      }
      StoreInst *store = builder.CreateStore(root, builder.CreateConstGEP1_32(builder.getPtrTy(), list, index));
      if (global && global->isDeclaration()) {
        store->setVolatile(true);
        store->setMetadata(RootMetadata, MDNode::get(function.getContext(), {}));
      }
    }
    return root;
  }

  void emit(bool hasResult) {
    SmallVector<ReturnInst *> exits;
    for (BasicBlock &block : function)
      if (auto *exit = dyn_cast<ReturnInst>(block.getTerminator()); exit && !block.getTerminatingMustTailCall())
        exits.push_back(exit);
    auto sources = exits.size() == 1 ? returnSources(exits[0]) : SmallVector<Instruction *>();
    AllocaInst *list = stackSlot(8 * roots.size()), *saved = stackSlot(8 * (variables.size() + 1)),
               *exitSlot = stackSlot(8);
    GlobalVariable *reads = table();
    auto sample = [&](Value *slot, bool isExit) {
      Value *thread = builder.CreateThreadLocalAddress(unwrap(request.thread));
      Value *address = builder.CreatePtrAdd(unwrap(request.slots), slot);
      builder
          .CreateCall(unwrap<Function>(request.sample), {thread, address, reads, builder.getInt64(variables.size()),
                                                         list, saved, builder.getInt64(isExit)})
          ->setDoesNotThrow();
    };
    uint64_t lastSlot = request.firstSlot;
    auto newExit = [&](Instruction *at) {
      request.addExit(request.context, lineBefore(at));
      builder.SetInsertPoint(at);
      return builder.getInt64(++lastSlot);
    };

    builder.SetInsertPoint(start);
    Value *result = fillRoots(list);
    builder.CreateStore(builder.getInt64(request.firstSlot + 1), exitSlot);
    sample(builder.getInt64(request.firstSlot), false);
    for (ReturnInst *exit : exits) {
      Value *slot = newExit(exit);
      if (hasResult && !function.hasStructRetAttr())
        builder.CreateAlignedStore(exit->getReturnValue(), result, Align(8));
      sample(sources.empty() ? slot : builder.CreateLoad(builder.getInt64Ty(), exitSlot), true);
    }
    for (Instruction *at : sources) {
      Value *slot = newExit(at);
      builder.CreateStore(slot, exitSlot);
    }
  }
};
} // namespace

extern "C" void spectrace_add_value_probes(const ValueProbeRequest *request) {
  Function &function = *unwrap<Function>(request->function);
  DISubprogram *debugInfo = function.getSubprogram();
  // A coroutine's first function returns long before its body does.
  if (debugInfo && debugInfo->getUnit()->getEmissionKind() == DICompileUnit::FullDebug &&
      !function.isPresplitCoroutine())
    ValueInstrumenter(*request, function).run();
}

// A global that only dead code used need not be defined anywhere, so the probes alone must not make the linker ask for
// it.
extern "C" void spectrace_weaken_unused_roots(LLVMModuleRef module) {
  auto isRoot = [](User *user) { return isa<StoreInst>(user) && cast<StoreInst>(user)->hasMetadata(RootMetadata); };
  for (GlobalVariable &global : unwrap(module)->globals()) {
    global.removeDeadConstantUsers();
    if (global.isDeclaration() && !global.use_empty() && all_of(global.users(), isRoot)) {
      global.setLinkage(GlobalValue::ExternalWeakLinkage);
      global.setDSOLocal(global.isImplicitDSOLocal());
    }
  }
}
