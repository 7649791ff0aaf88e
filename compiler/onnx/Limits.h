#pragma once

#include <cstdint>

/// The largest models that the importer takes. All lie far above real use.
namespace eddy::importer {

/// An older model is converted to this one.
constexpr int64_t kOldestOpset = 6;
constexpr int64_t kNewestOpset = 27;

constexpr int64_t kMaxRank = 16;
/// The items of an input sequence that declares no shape may have any rank up to this.
constexpr int64_t kMaxUndeclaredRank = 6;
/// Bounds a dimension and a tensor's element count, so that sums of sizes cannot overflow.
constexpr int64_t kMaxSize = int64_t{1} << 48;

/// Subgraphs and function calls inside one another.
constexpr int kMaxNesting = 512;
/// Nodes, counting each again for every call, rank and widening of a loop that it is imported for.
constexpr int64_t kMaxImportedNodes = 2'000'000;
/// The versions of one node that its run-time ranks and axes may call for.
constexpr int kMaxVersionsOfNode = 512;

} // namespace eddy::importer
