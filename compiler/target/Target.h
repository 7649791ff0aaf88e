// The platforms and instruction sets, which no other folder knows.
#pragma once

#include "runtime/embedded/Files.h"

#include <cstdint>
#include <memory>
#include <string>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace eddy {

enum class Sanitizer : uint8_t { None, Address, Thread };

/// An instruction that multiplies unsigned bytes by signed ones.
struct ByteProduct {
  enum Kind : uint8_t {
    None,
    Pairs,      ///< gives the sums of two products in 16 bits, saturated
    Quads,      ///< adds four products to each 32-bit sum
    SignedQuads ///< the same, but both factors are signed
  };
  Kind kind = None;
  std::string_view intrinsic;
};

/// The one description of a processor. Vector lengths, tiles and blocks are derived from it.
struct Target {
  std::string triple;
  /// LLVM's name of the processor.
  std::string cpu;
  /// Every instruction set extension that the code may use, as in "+avx,+avx2,+fma".
  std::string features;
  int64_t vectorBits = 128;
  int64_t vectorRegisters = 16;
  /// Of one core.
  int64_t l2Bytes = 512 << 10;
  /// For tests: what instruments the code, and the contents of a runtime that was built with it.
  Sanitizer sanitizer = Sanitizer::None;
  std::string sanitizedRuntime;

  /// An empty `triple` is the host's; `cpu` is "native" or one of LLVM's names. For another
  /// architecture than the host's, "native" is the baseline. Throws Error for an unknown name.
  static Target lookup(const std::string &triple, const std::string &cpu);

  /// The same architecture with only the instructions that all its processors have.
  Target baseline() const;

  /// Elements in one vector register.
  int64_t lanes(unsigned elementBits) const { return vectorBits / elementBits; }

  /// Columns in one panel of a packed weight.
  int64_t panelWidth(unsigned elementBits) const;

  /// Whether loads and stores of such elements can skip lanes.
  bool hasMaskedAccess(unsigned elementBits) const;

  /// The intrinsic that multiplies pairs of 16-bit integers and adds each pair's products, or
  /// empty.
  std::string_view pairProduct() const;
  ByteProduct byteProduct() const;

  /// Whether one instruction gives the maximum of two floats, and NaN if either is NaN.
  bool hasPropagatingMaximum() const { return !isX86(); }

  /// The `e_machine` of its ELF files.
  uint16_t elfMachine() const;
  const runtime::TargetFiles &runtimeFiles() const;

  bool hasFeature(const std::string &name) const;

  /// LLVM's code generator for position-independent code.
  std::unique_ptr<llvm::TargetMachine> createMachine() const;

private:
  bool isX86() const;
};

/// Adds the sanitizer that the environment's EDDYC_SANITIZE asks for, if any. Throws `Error`.
Target withSanitizer(Target target);

} // namespace eddy
