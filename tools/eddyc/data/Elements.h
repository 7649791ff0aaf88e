// Single elements of tensors.
#pragma once

#include "runtime/eddy.h"

#include <string>

namespace eddy::cli {

bool isFloat(int32_t type);

int64_t elementCount(const eddy_value &tensor);
std::string_view elementString(const eddy_value &tensor, int64_t index);
/// Of any type but a string.
uint64_t elementBits(const eddy_value &tensor, int64_t index);
/// Rounds a large integer.
double elementNumber(const eddy_value &tensor, int64_t index);
/// Quoted for a string, exact for an integer, and enough to tell it from its neighbours for a
/// float.
std::string elementText(const eddy_value &tensor, int64_t index);

/// Appends the element nearest to `number`. For a packed type that is one whole byte.
void appendElement(std::string &bytes, int32_t type, double number);

} // namespace eddy::cli
