// What `--device cuda` lets the user choose.
#pragma once

#include <string>

namespace eddy::codegen::gpu {

struct Options {
  /// The oldest GPU that the code may run on.
  std::string architecture = "sm_80";
  /// Whether loops and branches become conditional nodes of a graph.
  bool usesGraph = false;
  /// Adds the NVVM IR to the PTX as a comment, for the tests' stand-in for the driver.
  bool embedsIr = false;
};

} // namespace eddy::codegen::gpu
