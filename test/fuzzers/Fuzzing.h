// What the fuzzers share. `Error` is the right answer to a bad input; all else is a finding.
#pragma once

#include "compiler/driver/Dialects.h"
#include "compiler/frontend/onnx/Import.h"
#include "dialects/support/Error.h"
#include "tools/eddyc/TemporaryFolder.h"

#include <mlir/IR/Verifier.h>

#include <fstream>

namespace eddy::fuzz {

/// Ends the process with a finding, unless `holds`.
inline void expect(bool holds, const llvm::Twine &what) {
  if (!holds)
    llvm::report_fatal_error("expected that " + what);
}

/// A path in a folder of this process's own, which is thus all that a model's external data sees.
inline std::filesystem::path scratchPath(const char *name) {
  static const cli::TemporaryFolder folder;
  return folder / name;
}

inline std::filesystem::path scratchFile(const char *name, llvm::StringRef bytes) {
  std::filesystem::path path = scratchPath(name);
  // Some file systems write a file to the disk when it is overwritten.
  std::filesystem::remove(path);
  std::ofstream(path) << std::string_view(bytes);
  return path;
}

/// A context is slow to make and never frees anything, so each serves some inputs.
inline mlir::MLIRContext &sharedContext() {
  constexpr int kUsesOfContext = 500;
  static std::optional<mlir::MLIRContext> context;
  static int uses = 0;
  if (uses++ % kUsesOfContext == 0) {
    context.emplace(allDialects(), mlir::MLIRContext::Threading::DISABLED);
    context->loadAllAvailableDialects();
  }
  return *context;
}

inline void expectValid(const ImportedModel &model) {
  expect(succeeded(mlir::verify(*model.module)), "what is imported is valid");
}

/// Returns whether `attempt` has accepted its input.
inline bool accepts(llvm::StringRef input, llvm::function_ref<void()> attempt) {
  constexpr llvm::StringLiteral kOwnFault = "internal error";
  try {
    attempt();
    return true;
  } catch (const Error &error) {
    // A message may quote the input, into which libFuzzer copies the words that we look for.
    expect(!llvm::StringRef(error.what()).contains(kOwnFault) || input.contains(kOwnFault),
           llvm::Twine("this blames the input: ") + error.what());
    return false;
  }
}

/// Several parsers share a fuzzer. An input's first byte is the letter of one.
struct Parser {
  char letter;
  void (*parse)(llvm::StringRef);
};

/// Returns what `LLVMFuzzerTestOneInput` does.
inline int dispatch(llvm::ArrayRef<Parser> parsers, llvm::StringRef input) {
  for (const Parser &parser : parsers)
    if (input.starts_with(parser.letter)) {
      accepts(input, [&] { parser.parse(input.drop_front()); });
      return 0;
    }
  return -1;
}

} // namespace eddy::fuzz
