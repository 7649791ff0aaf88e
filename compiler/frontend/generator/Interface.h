// A generator's inputs. See docs/generators.md.
#pragma once

#include "compiler/frontend/generator/Folder.h"
#include "compiler/frontend/support/InputOptions.h"

namespace eddy::importer {

class GeneratorInputs {
public:
  /// Adds them to the main function. `source` is the input of an encoder, if there is one.
  GeneratorInputs(const onnx::ValueInfoProto *source, const InputOptions &options,
                  GraphImporter &importer, Signature &signature);

  /// The decoder's prompt, or what the encoder reads.
  Tensor prompt() const { return values[0]->versions[0]; }

  Scalar isGiven(llvm::StringRef name) const;
  Tensor tensorOr(llvm::StringRef name, const Tensor &fallback) const;
  Scalar scalarOr(llvm::StringRef name, const Scalar &fallback) const;

  /// Checks the run's options, and fills in the folder's.
  generation::Request request(const Folder &folder, const Scalar &promptLength) const;

private:
  const Datum &named(llvm::StringRef name) const;

  onnx::GraphProto proto;
  Arguments values;
};

} // namespace eddy::importer
