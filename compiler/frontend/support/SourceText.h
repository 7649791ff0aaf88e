// Prepares a text file for a parser.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace eddy::importer {

/// The content of an .onnxtxt or .mlir file as their parsers take it: without a byte-order mark,
/// and with plain line ends. Throws an `Error` with the line and column of a character that neither
/// language has, or of a bracket that would take their recursive parsers too deep.
std::string cleanSourceText(llvm::StringRef content, llvm::StringRef commentStart);

} // namespace eddy::importer
