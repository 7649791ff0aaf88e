// The trips of a `ctl.for`. Both functions check first that its delta is not zero.
#pragma once

#include "dialects/ctl/Ops.h"

namespace eddy {

/// Whether the loop makes a first trip.
mlir::Value createHasTrips(mlir::ImplicitLocOpBuilder &builder, ctl::ForOp loop);

/// The number of trips that the bounds allow, as an unsigned integer.
mlir::Value createTripCount(mlir::ImplicitLocOpBuilder &builder, ctl::ForOp loop);

} // namespace eddy
