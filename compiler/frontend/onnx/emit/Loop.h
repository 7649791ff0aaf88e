// Emits loops, and finds shapes that hold for the carried values on every trip.
#pragma once

#include "compiler/frontend/onnx/emit/Datum.h"

#include <map>

namespace eddy::importer {

/// What one trip of a loop gives.
struct Trip {
  Data carried;
  /// Tensors that are stacked along a new first axis, over all trips.
  Data scanned;
  /// False ends the loop.
  Scalar goOn = true;
  /// Tensors that are gathered in sequences, over all trips.
  Data listed;
};

/// How far the carried values of one loop had to be widened before, by their initial ranks. Without
/// it, each level of nested loops would multiply the number of times the innermost body is built.
using WideningMemory = std::map<std::string, std::vector<std::vector<std::vector<int64_t>>>>;

struct Loop {
  /// The greatest number of trips.
  Scalar limit;
  Data initial;
  /// False skips the loop.
  Scalar condition = true;
  WideningMemory *memory = nullptr;
  /// The carried tensors, each with an axis, whose sizes are known to vary. Naming them saves
  /// building the body again.
  llvm::SmallVector<std::pair<size_t, int64_t>, 0> varying;

  /// Returns the final carried values, the stacks and the sequences. `body` builds a trip from the
  /// counter and the carried values, and is called again whenever those turn out to change shape.
  /// Returns nothing if the first trip is sure to fail; the program then checks that there is none.
  std::optional<Data> run(llvm::function_ref<Trip(const Scalar &, const Data &)> body) const;
  /// For a body that is of no use if it is sure to fail: its `Fault` becomes a compile error.
  Data runOrReject(llvm::function_ref<Trip(const Scalar &, const Data &)> body) const;
  /// For a body that never throws `Fault`.
  Data runInfallible(llvm::function_ref<Trip(const Scalar &, const Data &)> body) const {
    return run(body).value();
  }
};

} // namespace eddy::importer
