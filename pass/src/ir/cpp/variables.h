#pragma once

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"

#include <string>
#include <vector>

// These are `spectrace_abi::values::Read` and its constants.
constexpr uint32_t NoOffset = ~0U;
enum class ScalarKind : uint32_t { Signed, Unsigned, Float, Bool, Pointer }; // NOLINT(performance-enum-size)
enum class SamplePhase : uint32_t { Argument, State, Result };               // NOLINT(performance-enum-size)
struct VariableRead {
  uint32_t root = 0, offset = 0, inner = NoOffset, count = 0, lengthOffset = NoOffset, size = 0;
  ScalarKind kind = ScalarKind::Signed;
  SamplePhase phase = SamplePhase::Argument;
};

// A number or an array that a probe reads, with its name and type in the source.
struct ObservedVariable {
  VariableRead read;
  std::string name, type;
};

// A probe copies no more of an argument than this.
constexpr uint32_t MaxCopiedBytes = 512;

// Lists the numbers and arrays in a variable of this type, and those one pointer away.
std::vector<ObservedVariable> flattenVariable(const llvm::DIType *type, const std::string &name, VariableRead start,
                                              bool isRust);
