// The values that a run is given, and those that it is expected to give.
#pragma once

#include "compiler/artifact/Signature.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/data/Matching.h"
#include "tools/eddyc/data/Values.h"

namespace eddy::cli {

struct GivenInputs {
  /// One for each port.
  Values values;
  /// The inputs that are given a value which may differ from their initializer.
  std::set<std::string> overridden;
};

/// Reads the files, or makes seeded random values if there are none. An archive may also hold
/// arrays that are named for `outputs`.
GivenInputs gatherInputs(const InputFiles &files, Ports ports,
                         std::span<const ConstantInput> constants, Ports outputs);

/// One value for each port.
Values readExpectedOutputs(const std::filesystem::path &dataSet, Ports ports);

} // namespace eddy::cli
