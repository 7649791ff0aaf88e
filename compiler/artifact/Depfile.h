// The depfile, which tells a build system what a library was made from.
#pragma once

#include <filesystem>
#include <vector>

namespace eddy::artifact {

/// Returns Make rules by which `target` depends on `sources`. Throws `Error` for a name that Make
/// has no way to spell.
std::string depfileText(const std::filesystem::path &target,
                        const std::vector<std::filesystem::path> &sources);

} // namespace eddy::artifact
