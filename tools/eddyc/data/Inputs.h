#pragma once

#include "tools/eddyc/Commands.h"
#include "tools/eddyc/data/Values.h"

namespace eddy::cli {

/// `role` is "input" or "output".
std::filesystem::path dataSetFile(const std::filesystem::path &folder, const char *role,
                                  const eddy_port &port);

/// Returns one value per port, like the function below.
Values readDataSet(const std::filesystem::path &folder, const char *role,
                   std::span<const eddy_port> ports);

/// Reads the files, or makes seeded random values if there are none.
Values gatherInputs(const InputFiles &files, std::span<const eddy_port> ports);

} // namespace eddy::cli
