// Which values share memory, and which uses keep it.
#pragma once

#include "dialects/plan/Ops.h"

namespace eddy::plan {

/// The attribute of an `nn.grow` whose earlier elements are not stored to, so that others may go on
/// sharing them, and of the scatters that fill in the rest.
inline constexpr llvm::StringLiteral kAppends = "appends";

/// Whether values of this type may have an owner.
bool isCounted(mlir::Type type);

/// The value whose memory `value` uses, through aliases, writes and the borders of kernel actors.
class Roots {
public:
  mlir::Value of(mlir::Value value);

private:
  llvm::DenseMap<mlir::Value, mlir::Value> known;
};

/// Whether the use takes over a count of its value, and so may keep it for any time.
bool consumes(mlir::OpOperand &use);

/// The size of a tensor of fixed shape, or the largest `int64_t` if it would overflow.
int64_t staticBytes(mlir::Value tensor);

} // namespace eddy::plan
