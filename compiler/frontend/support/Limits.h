// The largest models that the front ends take, as docs/limits.md states them.
#pragma once

#include <cstdint>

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
/// Nodes, counting those of a function again for each call.
constexpr int64_t kMaxNodes = 1'000'000;
/// A node is imported again for each rank and each widening of the loops around it, which nesting
/// can multiply. A model may take the spare imports, and so many more for each of its nodes.
constexpr int64_t kSpareImports = 50'000, kImportsPerNode = 50;
/// The versions of one node that its run-time ranks and axes may call for.
constexpr int kMaxVersionsOfNode = 512;

constexpr int64_t kMaxBeams = 1024;

} // namespace eddy::importer
