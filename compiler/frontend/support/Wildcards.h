// Pairs of names that differ only outside their wildcards, as `past.*` and `present.*` do.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>

namespace eddy::importer {

/// `to` with each `*` replaced by the text that it stands for where `name` matches `from`. Both
/// patterns must have the same number of them.
std::optional<std::string> counterpart(llvm::StringRef name, llvm::StringRef from,
                                       llvm::StringRef to);

} // namespace eddy::importer
