// The activations that are operators of their own, and that a recurrent layer can also name.
#pragma once

#include "compiler/frontend/onnx/emit/Scalar.h"

namespace eddy::importer {

struct ActivationKind {
  llvm::StringLiteral name;
  /// The defaults of the parameters that it takes.
  std::optional<double> alpha, beta;
  Scalar (*apply)(const Scalar &x, double alpha, double beta);
};

/// Null if there is none of this name, in any case.
const ActivationKind *findActivation(llvm::StringRef name);

} // namespace eddy::importer
