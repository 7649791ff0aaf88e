// The text of the command line's arguments.
#pragma once

#include "compiler/frontend/support/CustomOperator.h"

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

namespace eddy::cli {

/// Replaces each @FILE by the arguments in that file. CLI11 takes them last first.
std::vector<std::string> expandArguments(int argc, char **argv);

/// Each reads the VALUE of a NAME=VALUE, and gives nothing if it has another form.
std::optional<int64_t> parseSize(llvm::StringRef text);
std::optional<std::vector<int64_t>> parseShape(llvm::StringRef text);
std::optional<std::string> parseText(llvm::StringRef text);
std::optional<CustomOperator> parseBinding(llvm::StringRef text);

/// Says what is wrong with a `--name`; empty if nothing is.
std::string checkName(const std::string &name);

} // namespace eddy::cli
