// What `--device cuda` lets the user choose.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>

namespace eddy::codegen::gpu {

/// Each has a plain way beside it, by which it can be checked.
enum class Technique : uint8_t { Resident, TensorCores, AsyncCopies, WideLoads, Attention, Scans };
inline constexpr std::array kTechniqueNames{"resident",   "tensor-cores", "async-copies",
                                            "wide-loads", "attention",    "scans"};

/// What tensor cores may round the factors of an f32 product to.
enum class Rounding : uint8_t { None, Tf32, Fp16 };

struct Options {
  /// The oldest GPU that the code may run on.
  std::string architecture = "sm_80";
  /// Adds machine code for it, if `ptxas` is on the path.
  bool assembles = false;
  /// Whether loops and branches become conditional nodes of a graph.
  bool usesGraph = false;
  /// Adds the NVVM IR to the PTX as a comment, for the tests' stand-in for the driver.
  bool embedsIr = false;
  Rounding rounding = Rounding::None;
  std::set<Technique> plain;

  bool uses(Technique technique) const { return !plain.contains(technique); }
};

} // namespace eddy::codegen::gpu
