// Takes a type's debug information apart into the variables that a probe can read.

#include "variables.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace {
constexpr size_t MaxVariablesPerRoot = 12;
constexpr unsigned MaxDepth = 5;
constexpr int64_t MaxElements = 1024;

const DIType *underlyingType(const DIType *type) {
  constexpr Tag aliases[] = {DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type,
                             DW_TAG_atomic_type};
  while (type && is_contained(aliases, type->getTag()))
    type = cast<DIDerivedType>(type)->getBaseType();
  return type;
}

std::string nameOf(const DIType *type) {
  auto *derived = dyn_cast_or_null<DIDerivedType>(type);
  if (!type || !type->getName().empty() || !derived)
    return type ? type->getName().str() : "void";
  return nameOf(derived->getBaseType()) + (type->getTag() == DW_TAG_pointer_type ? "*" : "");
}

std::optional<ScalarKind> kindOf(const DIType *type) {
  if (type && type->getTag() == DW_TAG_enumeration_type)
    type = underlyingType(cast<DICompositeType>(type)->getBaseType());
  auto *basic = dyn_cast_or_null<DIBasicType>(type);
  if (!basic || !is_contained({8U, 16U, 32U, 64U}, basic->getSizeInBits()))
    return std::nullopt;
  if (basic->getEncoding() == DW_ATE_float)
    return basic->getSizeInBits() >= 32 ? std::optional(ScalarKind::Float) : std::nullopt;
  if (basic->getEncoding() == DW_ATE_boolean)
    return ScalarKind::Bool;
  if (is_contained({DW_ATE_signed, DW_ATE_signed_char}, basic->getEncoding()))
    return ScalarKind::Signed;
  return is_contained({DW_ATE_unsigned, DW_ATE_unsigned_char, DW_ATE_UTF}, basic->getEncoding())
             ? std::optional(ScalarKind::Unsigned)
             : std::nullopt;
}

// The fields of the standard libraries' types say nothing to their users.
bool isFromLibrary(const DIType *type, bool isRust) {
  const DIScope *outermost = type;
  while (isa_and_nonnull<DINamespace, DIType>(outermost->getScope()))
    outermost = outermost->getScope();
  if (isRust)
    return outermost != type && is_contained({"core", "alloc", "std"}, outermost->getName());
  return outermost->getName() == "std" || type->getFilename().contains("usr/include/");
}

// A box that is passed by value has been freed by the exit.
bool isConsumed(const DIType *type, const VariableRead &at) {
  return at.phase == SamplePhase::Argument && type->getName().starts_with("alloc::boxed::Box<");
}

VariableRead withOffset(VariableRead at, uint64_t bits) {
  (at.inner == NoOffset ? at.offset : at.inner) += bits / 8;
  return at;
}

VariableRead dereferenced(VariableRead at) {
  at.inner = 0;
  at.phase = std::max(at.phase, SamplePhase::State);
  return at;
}

struct TypeWalker {
  bool isRust, isGlobal;
  std::vector<ObservedVariable> found;

  void add(VariableRead at, ScalarKind kind, uint64_t bits, const std::string &name, const std::string &type) {
    at.kind = kind;
    at.size = bits / 8;
    uint64_t end = at.offset + (at.inner == NoOffset ? uint64_t{at.size} * std::max(at.count, 1U) : 16);
    if (found.size() < MaxVariablesPerRoot && (isGlobal || end <= MaxCopiedBytes))
      found.push_back({at, name, type});
  }

  void addElements(const DIType *element, const std::string &name, VariableRead at) {
    if (auto kind = kindOf(underlyingType(element)))
      add(at, *kind, underlyingType(element)->getSizeInBits(), name, nameOf(element) + "[]");
  }

  // `prefix` goes before the name of a field.
  void visit(const DIType *declared, const std::string &name, const std::string &prefix, VariableRead at,
             unsigned depth) {
    const DIType *type = underlyingType(declared);
    if (!type || depth > MaxDepth || found.size() == MaxVariablesPerRoot)
      return;
    if (auto kind = kindOf(type))
      return add(at, *kind, type->getSizeInBits(), name, nameOf(declared));
    if (is_contained({DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type}, type->getTag()))
      return visitPointer(declared, name, at, depth);
    if (type->getTag() == DW_TAG_array_type)
      return visitArray(cast<DICompositeType>(type), name, at);
    if (is_contained({DW_TAG_structure_type, DW_TAG_class_type}, type->getTag()))
      visitStruct(cast<DICompositeType>(type), name, prefix, at, depth);
  }

  void visitPointer(const DIType *declared, const std::string &name, VariableRead at, unsigned depth) {
    auto *type = cast<DIDerivedType>(underlyingType(declared));
    bool isAlias = type->getTag() != DW_TAG_pointer_type;
    if (!(isAlias || (isRust ? !type->getName().starts_with("*") : name == "this")))
      add(at, ScalarKind::Pointer, 64, name, nameOf(declared));
    if (at.inner == NoOffset && !isConsumed(type, at))
      visit(type->getBaseType(), isAlias ? name : "*" + name, name + (isAlias || isRust ? "." : "->"), dereferenced(at),
            depth + 1);
  }

  void visitArray(const DICompositeType *type, const std::string &name, VariableRead at) {
    auto *range = type->getElements().size() == 1 ? dyn_cast<DISubrange>(type->getElements()[0]) : nullptr;
    auto *count = range ? dyn_cast_if_present<ConstantInt *>(range->getCount()) : nullptr;
    if (count && count->getSExtValue() > 0 && count->getSExtValue() <= MaxElements) {
      at.count = count->getSExtValue();
      addElements(type->getBaseType(), name, at);
    }
  }

  void visitStruct(const DICompositeType *type, const std::string &name, const std::string &prefix, VariableRead at,
                   unsigned depth) {
    SmallVector<const DIDerivedType *> fields;
    for (const DINode *element : type->getElements())
      if (auto *field = dyn_cast_or_null<DIDerivedType>(element))
        if (is_contained({DW_TAG_member, DW_TAG_inheritance}, field->getTag()) && !field->isStaticMember() &&
            !field->isBitField() && !field->isVirtual() && !field->isArtificial())
          fields.push_back(field);
    bool isSlice =
        isRust && fields.size() == 2 && fields[0]->getName() == "data_ptr" && fields[1]->getName() == "length";
    if (isSlice && at.inner == NoOffset && !isConsumed(type, at)) {
      VariableRead elements = dereferenced(withOffset(at, fields[0]->getOffsetInBits()));
      elements.lengthOffset = withOffset(at, fields[1]->getOffsetInBits()).offset;
      if (auto *pointer = dyn_cast_or_null<DIDerivedType>(fields[0]->getBaseType()))
        addElements(pointer->getBaseType(), name, elements);
    }
    bool isOpaque =
        isSlice || isFromLibrary(type, isRust) || (isRust && fields.size() == 2 && fields[1]->getName() == "vtable");
    bool hasLength =
        isSlice || (isOpaque && (type->getName().starts_with("Vec<") || type->getName().starts_with("VecDeque<")));
    // The base class that each variable from here on comes from, if any.
    SmallVector<StringRef> bases;
    size_t first = found.size();
    for (const DIDerivedType *field : fields) {
      VariableRead place = withOffset(at, field->getOffsetInBits());
      StringRef own = field->getName();
      if (isRust && own.size() > 2 && isDigit(own[2]))
        own.consume_front("__");
      if (hasLength && (own == "length" || own == "len"))
        visit(field->getBaseType(), prefix + "len()", "", place, depth + 1);
      // A base class, a nameless struct, and the inside of `std::array`.
      else if (isOpaque ? own == "_M_elems" || own == "__elems_" : own.empty())
        visit(field->getBaseType(), name, prefix, place, depth + 1);
      else if (!isOpaque)
        visit(field->getBaseType(), prefix + own.str(), prefix + own.str() + ".", place, depth + 1);
      bases.resize(found.size() - first, field->getTag() == DW_TAG_inheritance ? field->getBaseType()->getName() : "");
    }
    for (auto [index, base] : enumerate(bases)) {
      std::string &own = found[first + index].name;
      auto hides = [&](const ObservedVariable &later) { return later.name == own; };
      if (size_t place = own.find(prefix);
          !base.empty() && place != std::string::npos && any_of(drop_begin(found, first + index + 1), hides))
        own.insert(place + prefix.size(), base.str() + "::");
    }
  }
};
} // namespace

std::vector<ObservedVariable> flattenVariable(const DIType *type, const std::string &name, VariableRead start,
                                              bool isRust) {
  TypeWalker walker{isRust, start.phase == SamplePhase::State, {}};
  walker.visit(type, name, name + ".", start, 0);
  return walker.found;
}
