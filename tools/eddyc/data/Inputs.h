// The values that a run is given, and those that it is expected to give.
#pragma once

#include "compiler/artifact/Signature.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/data/Matching.h"
#include "tools/eddyc/data/Values.h"

namespace eddy::cli {

struct Interface {
  Ports inputs, outputs, states;
  bool isGenerator = false;
};

struct GivenInputs {
  /// One for each input.
  Values values;
  /// One for each state, or none if the run goes on from the last.
  Values states;
  /// The inputs that are given a value which may differ from their initializer.
  std::set<std::string> overridden;
};

/// Reads the files, or makes seeded random values if there are none. An archive may also hold
/// arrays that are named for outputs.
GivenInputs gatherInputs(const InputFiles &files, const Interface &interface,
                         std::span<const ConstantInput> constants);

/// One value for each port.
Values readExpectedOutputs(const std::filesystem::path &dataSet, Ports ports);

} // namespace eddy::cli
