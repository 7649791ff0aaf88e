// Questions about an input or output that the header, the entry points and the description share.
#pragma once

#include "compiler/artifact/Signature.h"

#include <string>

namespace eddy::artifact {

bool isSequence(const Port &port);
bool isOptional(const Port &port);
bool holdsMaps(const Port &port);

/// The shape that callers can rely on, or null if the rank is not fixed.
const std::vector<Port::Dimension> *fixedShape(const Port &port);

/// As in "sequence<float32[batch, 3, ?]>" or "map<string, float32>".
std::string typeText(const Port &port);

} // namespace eddy::artifact
