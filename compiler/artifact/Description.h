// The JSON that says what a library computes and how. `eddyc inspect` shows it.
#pragma once

#include "compiler/artifact/Signature.h"

#include <llvm/Support/JSON.h>

#include <filesystem>

namespace eddy::artifact {

/// Not loaded with the library, and compressed.
inline constexpr const char *kDescriptionSection = ".eddy.plan";
/// Its place in formats that have no compressed sections, and only short names.
inline constexpr const char *kPackedDescriptionSection = ".eddy";
std::string packDescription(llvm::StringRef text);

/// Returns `plan`, a JSON object, with the inputs, the outputs and the metadata added.
std::string withSignature(const std::string &plan, const Signature &signature);

/// Returns the description that a library embeds. Throws `Error` if `library` is not an artifact.
std::string readDescription(const std::filesystem::path &library);

/// Throws `Error` unless `text` is a JSON object.
llvm::json::Object parseDescription(llvm::StringRef text);

} // namespace eddy::artifact
