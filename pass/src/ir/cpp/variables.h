#pragma once

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"

#include <string>
#include <vector>

// These are `spectrace_abi::values::Read` and its constants.
constexpr uint32_t None = ~0U;
enum Kind : uint32_t { Signed, Unsigned, Float, Bool, Pointer }; // NOLINT(performance-enum-size)
enum Phase : uint32_t { Given, State, Result };                  // NOLINT(performance-enum-size)
struct Read {
  uint32_t root = 0, offset = 0, inner = None, count = 0, lengthOffset = None, size = 0;
  Kind kind = Signed;
  Phase phase = Given;
};

struct Variable {
  Read read;
  std::string name, type;
};

// A probe copies no more of an argument than this.
constexpr uint32_t MaxCopied = 512;

// The numbers and arrays in something of this type, and those one pointer away.
std::vector<Variable> variablesOf(const llvm::DIType *type, const std::string &name, Read start, bool isRust);
