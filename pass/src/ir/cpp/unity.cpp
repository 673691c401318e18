// The only translation unit that is built. Parsing LLVM's headers takes most of the time, and this does it once.
// Each file must still compile by itself, and the names that it keeps private must differ from those of the others.

// NOLINTBEGIN(bugprone-suspicious-include)
#include "debug_info.cpp"
#include "deep_tail_calls.cpp"
#include "exception_handling.cpp"
#include "hit_flags.cpp"
#include "loop_versioning.cpp"
#include "pipeline.cpp"
#include "property_hasher.cpp"
#include "recursion.cpp"
#include "shim.cpp"
#include "sink_invariants.cpp"
#include "tail_calls.cpp"
// NOLINTEND(bugprone-suspicious-include)
