// The files that people mistake for ONNX models.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace eddy::importer {

/// Throws an `Error` that says what `content` seems to be, if it is of a known kind. A sound model
/// can look like one by chance, so this is for files that have failed to parse.
void rejectOtherFormats(llvm::StringRef content);

} // namespace eddy::importer
