// Single elements of the types that a library can take and return: one to eight bytes wide.
#pragma once

#include "runtime/eddy.h"

#include <string>

namespace eddy::cli {

bool isFloat(int32_t type);

int64_t elementCount(const eddy_value &tensor);
uint64_t elementBits(const eddy_value &tensor, int64_t index);
/// Rounds a large integer.
double elementNumber(const eddy_value &tensor, int64_t index);
/// Exact for an integer, and enough to tell it from its neighbours for a float.
std::string elementText(const eddy_value &tensor, int64_t index);

/// Appends the element nearest to `number`.
void appendElement(std::string &bytes, int32_t type, double number);

} // namespace eddy::cli
