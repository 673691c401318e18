#pragma once

#include "llvm/IR/IntrinsicInst.h"

// These are MARKER_INTRINSIC and HIT_MODE_METADATA of emit/markers.rs.
constexpr llvm::StringLiteral MarkerName = "llvm.annotation.i64.p77";
constexpr llvm::StringLiteral HitModeMetadata = "spectrace.flags";

inline bool isMarker(const llvm::Instruction &at) {
  auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&at);
  return call && call->getCalledFunction()->getName() == MarkerName;
}

// Whether the instruction only informs the optimizer, and so may be left out.
inline bool isOptimizerHint(const llvm::Instruction &at) {
  return at.isLifetimeStartOrEnd() || llvm::isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(at);
}

// Whether a call would be known to return and to write nothing, if the callee had no markers.
inline bool onlyReadsMemoryExceptForMarkers(const llvm::CallBase &call) {
  return call.doesNotThrow() && call.hasFnAttr(llvm::Attribute::MustProgress) &&
         call.getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::InaccessibleMem).onlyReadsMemory();
}
