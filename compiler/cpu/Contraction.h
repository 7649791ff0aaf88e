#pragma once

#include "compiler/cpu/Schedule.h"

namespace eddy::cpu {

/// Generates the nest from register tiles if it is a matrix product that gains from them, and
/// returns whether it did.
bool emitContraction(const Schedule &schedule);

} // namespace eddy::cpu
