// All that differs between the versions of LLVM. No other file tests the version.
#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Passes/PassBuilder.h"
#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <memory>

// LLVM 23 has a class for each of the two forms of `br`.
#if LLVM_VERSION_MAJOR >= 23
using JumpInst = llvm::UncondBrInst;
using ChoiceInst = llvm::CondBrInst;

inline ChoiceInst *createChoice(llvm::Value *condition, llvm::BasicBlock *ifTrue, llvm::BasicBlock *ifFalse) {
  return ChoiceInst::Create(condition, ifTrue, ifFalse);
}
#else
using JumpInst = llvm::BranchInst;
using ChoiceInst = llvm::BranchInst;

inline ChoiceInst *createChoice(llvm::Value *condition, llvm::BasicBlock *ifTrue, llvm::BasicBlock *ifFalse) {
  return ChoiceInst::Create(ifTrue, ifFalse, condition);
}
#endif

inline bool isJump(const llvm::Instruction &at) { return llvm::isa<JumpInst>(at) && at.getNumSuccessors() == 1; }
inline bool isChoice(const llvm::Instruction &at) { return llvm::isa<ChoiceInst>(at) && at.getNumSuccessors() == 2; }

// Gives the bits that a value keeps in fields which older versions lack. They had the fast-math flags among all others.
inline uint64_t newerFields([[maybe_unused]] const llvm::Value &value) {
#if LLVM_VERSION_MAJOR >= 23
  static_assert(sizeof(llvm::FastMathFlags) == sizeof(uint32_t));
  if (auto *operation = llvm::dyn_cast<llvm::FPMathOperator>(&value))
    return llvm::bit_cast<uint32_t>(operation->getFastMathFlags());
  if (auto *function = llvm::dyn_cast<llvm::Function>(&value))
    return llvm::encode(function->getPreferredAlignment());
#endif
  return 0;
}

// Adds passes at the end of each optimization pipeline, given the pipeline's level and its part in link-time
// optimization.
template <typename Callback> void registerLastPasses(llvm::PassBuilder &builder, Callback add) {
#if LLVM_VERSION_MAJOR >= 20
  builder.registerOptimizerLastEPCallback(add);
#else
  // LLVM 19 does not name the part. Only the pipeline before a ThinLTO link ends without a vectorizer.
  using Phase = llvm::ThinOrFullLTOPhase;
  auto hasVectorizer = std::make_shared<bool>();
  builder.registerVectorizerStartEPCallback([=](auto &, auto) { *hasVectorizer = true; });
  builder.registerOptimizerLastEPCallback([=](llvm::ModulePassManager &passes, llvm::OptimizationLevel level) {
    add(passes, level, std::exchange(*hasVectorizer, false) ? Phase::None : Phase::ThinLTOPreLink);
  });
#endif
}

// Whether a full link-time optimization may follow, although the pipeline has not said so. With LLVM 19, clang sets the
// first flag for one. rustc shows nothing of the kind, and the second flag tells its modules.
inline bool mayHideFullLto(const llvm::Module &module) {
  return LLVM_VERSION_MAJOR < 20 && (module.getModuleFlag("ThinLTO") || module.getModuleFlag("RtLibUseGOT"));
}
