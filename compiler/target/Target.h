// The instruction sets, which no other folder knows.
#pragma once

#include "compiler/target/Platform.h"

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
  /// The better ones come later.
  enum Kind : uint8_t {
    None,
    Pairs,       ///< gives the sums of two products in 16 bits, saturated
    SignedQuads, ///< adds four products to each 32-bit sum, but both factors are signed
    Quads        ///< adds four products to each 32-bit sum
  };
  Kind kind = None;
  std::string_view intrinsic;
};

/// The one description of a processor. Vector lengths, tiles and blocks are derived from it.
struct Target {
  const Platform *platform = nullptr;
  /// LLVM's name of the processor.
  std::string cpu;
  /// What it has or lacks beyond what that name says, as in "+avxvnni,-fma".
  std::string changes;
  /// All that the code may use, each between commas.
  std::string features;
  int64_t vectorBits = 128;
  int64_t vectorRegisters = 16;
  /// Of one core.
  int64_t l2Bytes = 512 << 10;
  /// Kernels take this many times less of the stack for their blocks.
  int64_t stackThrift = 1;
  /// For tests: what instruments the code, and the contents of a runtime that was built with it.
  Sanitizer sanitizer = Sanitizer::None;
  std::string sanitizedRuntime;

  /// An empty `triple` is the host's. `cpu` is "native" or one of LLVM's names, which may be
  /// followed by features, as in "x86-64-v3+avxvnni+nofma". For another architecture than the
  /// host's, "native" is the baseline. Throws `Error` for an unknown name.
  static Target lookup(const std::string &triple, const std::string &cpu);

  /// The same architecture with only the instructions that all its processors have.
  Target baseline() const;

  /// Elements in one vector register.
  int64_t lanes(unsigned elementBits) const { return vectorBits / elementBits; }

  /// The columns that a panel of a product's right factor has best.
  int64_t panelWidth(unsigned elementBits) const;

  /// Whether loads and stores of such elements can skip lanes.
  bool hasMaskedAccess(unsigned elementBits) const;

  /// The intrinsic that multiplies pairs of 16-bit integers and adds each pair's products, or
  /// empty.
  std::string_view pairProduct() const;
  ByteProduct byteProduct() const;

  /// Whether one quick instruction gives the maximum of two floats, and NaN if either is NaN.
  bool hasPropagatingMaximum() const { return hasFeature("neon"); }

  bool hasFusedMultiplyAdd() const {
    return hasFeature("fma") || hasFeature("neon") || hasFeature("mve.fp");
  }

  /// Whether an engine compiles the code once more. V8 loads all that a loop's trip needs before it
  /// computes anything, so an unrolled loop spills.
  bool isVirtual() const { return platform->system == System::Wasm; }

  /// Whether it is `other` but for its instructions for products of bytes.
  bool addsOnlyByteProductsTo(const Target &other) const;

  bool hasFeature(const std::string &name) const;

  std::unique_ptr<llvm::TargetMachine> createMachine() const;
};

/// The processors of one library, the best first. Their code shares one copy of the weights.
struct Processors : std::vector<Target> {
  /// Each name is one that `Target::lookup` takes, or "portable". None stands for that too. Adds
  /// the sanitizer that the environment's EDDYC_SANITIZE asks for, if any.
  static Processors lookup(const std::string &triple, const std::vector<std::string> &names);

  const Platform &platform() const { return *front().platform; }

  /// The width of a packed weight's panels. It is whole registers on each.
  int64_t panelBits() const;
};

} // namespace eddy
