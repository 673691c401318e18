// Reads the fields of debug information, most of which the C API does not give.

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

// ir/debug_info.rs has the same layout, and says what each field means.
struct DebugFields {
  std::pair<const char *, size_t> name, file;
  Metadata *scope, *type, *elements, *memberDeclaration;
  uint64_t sizeInBits, offsetInBits;
  int64_t count;
  uint32_t tag, encoding, flags, line;
  bool isParameter, hasVariables;
};

extern "C" void spectrace_read_debug_node(LLVMMetadataRef wrapped, DebugFields *fields) {
  auto *node = unwrap<DINode>(wrapped);
  auto text = [](StringRef string) { return std::pair(string.data(), string.size()); };
  *fields = {};
  fields->tag = node->getTag();
  if (auto *scope = dyn_cast<DIScope>(node))
    std::tie(fields->name, fields->file, fields->scope) =
        std::tuple(text(scope->getName()), text(scope->getFilename()), scope->getScope());
  if (auto *type = dyn_cast<DIType>(node))
    std::tie(fields->sizeInBits, fields->offsetInBits, fields->flags) =
        std::tuple(type->getSizeInBits(), type->getOffsetInBits(), type->getFlags());
  if (auto *variable = dyn_cast<DIVariable>(node))
    std::tie(fields->name, fields->scope, fields->type, fields->line) =
        std::tuple(text(variable->getName()), variable->getScope(), variable->getType(), variable->getLine());

  if (auto *basic = dyn_cast<DIBasicType>(node)) {
    fields->encoding = basic->getEncoding();
  } else if (auto *derived = dyn_cast<DIDerivedType>(node)) {
    fields->type = derived->getBaseType();
  } else if (auto *composite = dyn_cast<DICompositeType>(node)) {
    std::tie(fields->type, fields->elements) = std::tuple(composite->getBaseType(), composite->getRawElements());
  } else if (auto *range = dyn_cast<DISubrange>(node)) {
    auto *count = dyn_cast_if_present<ConstantInt *>(range->getCount());
    fields->count = count ? count->getSExtValue() : 0;
  } else if (auto *function = dyn_cast<DISubprogram>(node)) {
    fields->elements = function->getType() ? function->getType()->getRawTypeArray() : nullptr;
    fields->hasVariables = function->getUnit() && function->getUnit()->getEmissionKind() == DICompileUnit::FullDebug;
  } else if (auto *local = dyn_cast<DILocalVariable>(node)) {
    std::tie(fields->isParameter, fields->flags) = std::tuple(local->isParameter(), local->getFlags());
  } else if (auto *global = dyn_cast<DIGlobalVariable>(node)) {
    fields->memberDeclaration = global->getStaticDataMemberDeclaration();
  }
}

// Reports each declaration of a variable that stands before an instruction.
extern "C" void spectrace_visit_declarations(LLVMValueRef instruction, void *context,
                                             void (*visit)(void *, LLVMMetadataRef, LLVMValueRef, bool isPlain)) {
  for (DbgVariableRecord &record : filterDbgVars(unwrap<Instruction>(instruction)->getDbgRecordRange())) {
    if (!record.isDbgDeclare())
      continue;
    Value *address = record.getAddress();
    ArrayRef<uint64_t> steps = record.getExpression()->getElements();
    // An object with a destructor is passed by its address, which clang stores and then declares.
    if (steps.size() == 1 && steps[0] == dwarf::DW_OP_deref && isa_and_present<AllocaInst>(address) &&
        address->hasOneUse())
      if (auto *store = dyn_cast<StoreInst>(address->user_back()); store && isa<Argument>(store->getValueOperand())) {
        address = store->getValueOperand();
        steps = {};
      }
    visit(context, wrap(record.getVariable()), wrap(address), steps.empty() && !record.getDebugLoc().getInlinedAt());
  }
}
