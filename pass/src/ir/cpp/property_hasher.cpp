// Hashes all that a value carries besides its type and operands: flags, attributes, metadata, linkage and the like.
// It takes LLVM's own bit fields and lists whole, so that nothing counts only because someone thought of it.
// pass/llvm-fields.txt lists every field that a value has, and a test keeps that list whole.

#include "versions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/xxhash.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace {
// Positions in the source, which move with every comment and make no code.
constexpr StringLiteral HarmlessAttachments[] = {"dbg", "srcloc", "DIAssignID"};
// Debug information, the compiler's version, which is compared by itself, and the pass's own mark. The module's flags
// are taken one by one.
constexpr StringLiteral HarmlessModuleMetadata[] = {
    "llvm.dbg.cu", "Debug Info Version", "Dwarf Version",    "debug-info-assignment-tracking",
    "llvm.ident",  "spectrace.probed",   "llvm.module.flags"};

// The compiler derives these from a function's body, where a change is seen in its own place.
bool isInferredFromBody(Attribute attribute) {
  return attribute.hasAttribute(Attribute::NoUnwind) || attribute.hasAttribute("min-legal-vector-width");
}

// doctest and Catch2 number the types that they make for a case. No code can name those of two cases, so alias
// analysis has no use for the number.
std::string withoutCounters(StringRef text) {
  constexpr StringLiteral Stems[] = {"DOCTEST_ANON_", "CATCH2_INTERNAL_", "C_A_T_C_H_"};
  constexpr StringLiteral Digits = "0123456789";
  std::string name = text.str();
  if (!text.contains("_ZTS"))
    return name;
  for (StringRef stem : Stems)
    for (size_t start = name.find(stem); start != std::string::npos; start = name.find(stem, start + 1)) {
      if (size_t counter = name.find_first_of(Digits, start + stem.size()); counter != std::string::npos)
        name.erase(counter, name.find_first_not_of(Digits, counter) - counter);
      // The identifier's length comes before it.
      for (; start > 0 && isDigit(name[start - 1]); start--)
        name.erase(start - 1, 1);
    }
  return name;
}

class WordHasher {
  SmallVector<uint64_t, 32> words;

public:
  WordHasher &operator<<(uint64_t word) {
    words.push_back(word);
    return *this;
  }
  WordHasher &operator<<(StringRef text) { return *this << xxh3_64bits(text); }
  uint64_t finish() const {
    return xxh3_64bits(ArrayRef(reinterpret_cast<const uint8_t *>(words.data()), words.size() * sizeof(uint64_t)));
  }
};

// The bits in which each kind of instruction keeps its predicate, alignment, ordering or convention.
struct SubclassData : Value {
  static unsigned of(const Value &value) { return (value.*&SubclassData::getSubclassDataFromValue)(); }
};

class PropertyHasher {
  const Module &module;
  SmallVector<StringRef> kinds;
  SmallPtrSet<const GlobalValue *, 4> usedGlobals[2];
  DenseMap<const Metadata *, uint64_t> nodes;
  DenseMap<const void *, uint64_t> lists[2];

  uint64_t ofMetadata(const Metadata *metadata) {
    // A node that leads back to itself finds the zero.
    if (auto [known, isNew] = nodes.try_emplace(metadata, 0); !isNew || !metadata)
      return known->second;
    WordHasher hash;
    if (auto *text = dyn_cast<MDString>(metadata)) {
      hash << withoutCounters(text->getString());
    } else if (auto *tuple = dyn_cast<MDTuple>(metadata)) {
      // Every other kind of node is debug information.
      for (const Metadata *part : tuple->operands())
        if (!isa_and_present<MDNode>(part) || isa<MDTuple>(part))
          hash << ofMetadata(part);
    } else if (auto *number = mdconst::dyn_extract<ConstantInt>(metadata)) {
      hash << toString(number->getValue(), 16, false);
    } else if (auto *constant = dyn_cast<ConstantAsMetadata>(metadata)) {
      std::string printed;
      raw_string_ostream stream(printed);
      constant->getValue()->printAsOperand(stream, true, &module);
      hash << printed;
    }
    return nodes[metadata] = hash.finish();
  }

  // An access's tag lists every field of its struct, and alias analysis follows only the path to the accessed one.
  uint64_t ofAccessTag(const MDNode *tag) {
    auto offsetAt = [](const MDNode *node, unsigned index) {
      return mdconst::extract<ConstantInt>(node->getOperand(index))->getZExtValue();
    };
    auto *type = tag->getNumOperands() == 3 ? dyn_cast<MDNode>(tag->getOperand(0)) : nullptr;
    if (!type || !isa<MDString>(type->getOperand(0)))
      return ofMetadata(tag);
    WordHasher hash;
    for (uint64_t offset = offsetAt(tag, 2); type;) {
      hash << ofMetadata(type->getOperand(0)) << offset;
      // After its name, a type has each field's type and offset, in order.
      unsigned field = 0;
      for (unsigned next = 1; next + 1 < type->getNumOperands() && offsetAt(type, next + 1) <= offset; next += 2)
        field = next;
      offset -= field ? offsetAt(type, field + 1) : 0;
      type = field ? dyn_cast<MDNode>(type->getOperand(field)) : nullptr;
    }
    return (hash << ofMetadata(tag->getOperand(1))).finish();
  }

  template <typename Owner> void addAttachments(WordHasher &hash, const Owner &owner) {
    SmallVector<std::pair<unsigned, MDNode *>> attachments;
    owner.getAllMetadata(attachments);
    if (any_of(attachments, [&](auto attachment) { return attachment.first >= kinds.size(); }))
      module.getMDKindNames(kinds);
    for (auto [kind, node] : attachments)
      if (!is_contained(HarmlessAttachments, kinds[kind]))
        hash << kinds[kind] << (kind == LLVMContext::MD_tbaa ? ofAccessTag(node) : ofMetadata(node));
  }

  uint64_t ofAttributes(AttributeList list, bool hasBody) {
    auto [known, isNew] = lists[hasBody].try_emplace(list.getRawPointer(), 0);
    if (!isNew)
      return known->second;
    WordHasher hash;
    for (unsigned index : list.indexes())
      for (Attribute attribute : list.getAttributes(index)) {
        if (hasBody && isInferredFromBody(attribute))
          continue;
        // The name of a type changes with the order in which types are first used.
        if (Type *type = attribute.isTypeAttribute() ? attribute.getValueAsType() : nullptr; type && type->isSized())
          hash << index << Attribute::getNameFromAttrKind(attribute.getKindAsEnum())
               << module.getDataLayout().getTypeAllocSize(type);
        else
          hash << index << attribute.getAsString();
      }
    return known->second = hash.finish();
  }

  void addInstruction(WordHasher &hash, const Instruction &instruction) {
    hash << SubclassData::of(instruction) << getAtomicSyncScopeID(&instruction).value_or(0);
    addAttachments(hash, instruction);
    if (auto *call = dyn_cast<CallBase>(&instruction)) {
      hash << ofAttributes(call->getAttributes(), false);
      for (const CallBase::BundleOpInfo &bundle : call->bundle_op_infos())
        hash << bundle.Tag->getKey() << bundle.Begin;
    } else if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      for (int lane : shuffle->getShuffleMask())
        hash << lane;
    } else if (auto *extraction = dyn_cast<ExtractValueInst>(&instruction)) {
      for (unsigned index : extraction->indices())
        hash << index;
    } else if (auto *insertion = dyn_cast<InsertValueInst>(&instruction)) {
      for (unsigned index : insertion->indices())
        hash << index;
    }
  }

  void addGlobal(WordHasher &hash, const GlobalValue &global) {
    hash << global.getThreadLocalMode() << global.getAddressSpace() << global.getPartition() << global.getSection()
         << usedGlobals[0].contains(&global) << usedGlobals[1].contains(&global);
    if (global.hasSanitizerMetadata()) {
      const GlobalValue::SanitizerMetadata &marks = global.getSanitizerMetadata();
      hash << marks.NoAddress << marks.NoHWAddress << marks.Memtag << marks.IsDynInit;
    }
    if (auto *function = dyn_cast<Function>(&global)) {
      hash << function->getAlign().valueOrOne().value() << function->getCallingConv() << function->hasGC()
           << function->hasPrefixData() << function->hasPrologueData()
           << ofAttributes(function->getAttributes(), !function->isDeclaration());
      addAttachments(hash, *function);
    } else if (auto *variable = dyn_cast<GlobalVariable>(&global)) {
      hash << variable->getAlign().valueOrOne().value() << variable->isConstant() << variable->isExternallyInitialized()
           << variable->getCodeModelRaw() << variable->getAttributes().getAsString();
      addAttachments(hash, *variable);
    }
  }

public:
  explicit PropertyHasher(const Module &module) : module(module) {
    module.getMDKindNames(kinds);
    for (bool isForCompiler : {false, true}) {
      SmallVector<GlobalValue *> listed;
      collectUsedGlobalVariables(module, listed, isForCompiler);
      usedGlobals[isForCompiler].insert(listed.begin(), listed.end());
    }
  }

  uint64_t of(const Value &value) {
    WordHasher hash;
    // These bits are `nsw`, `exact`, `inbounds` and their like.
    hash << value.getRawSubclassOptionalData() << newerFields(value);
    if (auto *instruction = dyn_cast<Instruction>(&value))
      addInstruction(hash, *instruction);
    else if (auto *global = dyn_cast<GlobalValue>(&value))
      addGlobal(hash, *global);
    else if (auto *assembly = dyn_cast<InlineAsm>(&value))
      hash << assembly->getConstraintString() << assembly->hasSideEffects() << assembly->isAlignStack()
           << assembly->getDialect() << assembly->canThrow();
    else if (auto *wrapped = dyn_cast<MetadataAsValue>(&value))
      hash << ofMetadata(wrapped->getMetadata());
    else if (auto *address = dyn_cast<GEPOperator>(&value))
      if (std::optional<ConstantRange> range = address->getInRange())
        hash << range->getLower().getLimitedValue() << range->getUpper().getLimitedValue();
    return hash.finish();
  }

  uint64_t ofModule() {
    WordHasher hash;
    hash << module.getDataLayoutStr() << Triple(module.getTargetTriple()).str();
    SmallVector<Module::ModuleFlagEntry> flags;
    module.getModuleFlagsMetadata(flags);
    for (const Module::ModuleFlagEntry &flag : flags)
      if (!is_contained(HarmlessModuleMetadata, flag.Key->getString()))
        hash << flag.Key->getString() << ofMetadata(flag.Val);
    for (const NamedMDNode &list : module.named_metadata())
      if (!is_contained(HarmlessModuleMetadata, list.getName()))
        for (const MDNode *node : list.operands())
          hash << list.getName() << ofMetadata(node);
    return hash.finish();
  }
};
} // namespace

extern "C" {
void *spectrace_hasher_new(LLVMModuleRef module) { return new PropertyHasher(*unwrap(module)); }

void spectrace_hasher_delete(void *hasher) { delete static_cast<PropertyHasher *>(hasher); }

uint64_t spectrace_hash_value(void *hasher, LLVMValueRef value) {
  return static_cast<PropertyHasher *>(hasher)->of(*unwrap(value));
}

uint64_t spectrace_hash_module(void *hasher) { return static_cast<PropertyHasher *>(hasher)->ofModule(); }

uint64_t spectrace_hash_binding(LLVMValueRef value) {
  const auto &global = *unwrap<GlobalValue>(value);
  const Comdat *group = global.getComdat();
  WordHasher hash;
  hash << global.getLinkage() << global.getVisibility() << global.isDSOLocal() << global.getDLLStorageClass()
       << static_cast<uint64_t>(global.getUnnamedAddr()) << (group ? group->getSelectionKind() + 1 : 0);
  return hash.finish();
}
}
