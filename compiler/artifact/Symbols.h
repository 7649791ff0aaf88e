// The C names that a library defines, and those that its user does.
#pragma once

#include <string>
#include <vector>

namespace eddy::artifact {

struct Artifact;

/// All that a library exports.
std::vector<std::string> entryPointNames(const Artifact &artifact);

/// Throws `Error` unless a library's symbols can start with `prefix`.
void checkPrefix(const std::string &prefix);

/// Throws `Error` unless the library with this prefix can call a user's function by `name`.
void checkUserFunction(const std::string &name, const std::string &prefix);

} // namespace eddy::artifact
