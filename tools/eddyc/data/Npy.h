// Tensors in NumPy's .npy format.
#pragma once

#include "tools/eddyc/data/Values.h"

#include <optional>

namespace eddy::cli {

bool isNpy(std::string_view bytes);

/// Takes versions 1 to 3, either byte order, and C or Fortran order. Throws `Error`.
eddy_value decodeNpy(std::string_view bytes, Values &values);

/// Returns nothing unless the value is a tensor of a type that NumPy has.
std::optional<std::string> encodeNpy(const eddy_value &value);

} // namespace eddy::cli
