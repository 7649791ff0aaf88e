// Reads a library's description, and draws it.
#pragma once

#include <llvm/Support/JSON.h>

#include <optional>
#include <string>
#include <vector>

namespace eddy::cli {

/// The description of a compiled model. docs/command-line.md gives the meaning of each field.
struct Plan {
  struct Port {
    std::string name;
    std::string type;
  };
  struct Culled {
    std::string node;
    std::string reason;
  };
  struct Segment {
    int64_t switchId = 0;
    int64_t index = 0;
    auto operator<=>(const Segment &) const = default;
  };
  struct Actor {
    int64_t id = 0;
    std::string kind;
    std::string label;
    std::vector<std::string> nodes;
    std::vector<std::string> kernels;
    std::vector<std::string> callees;
    std::optional<Segment> segment;

    /// The kind and the label, without saying a word twice.
    std::string title() const;
    /// Names a few nodes, and counts many by operator.
    std::vector<std::string> nodeLines() const;
  };
  struct Arrow {
    int64_t from = 0;
    int64_t to = 0;
    std::string kind;
    auto operator<=>(const Arrow &) const = default;
  };
  struct Function {
    std::string name;
    std::optional<std::string> node;
    std::vector<Actor> actors;
    /// Sorted. Several values that take the same way are one arrow.
    std::vector<Arrow> arrows;
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> states;
  int64_t arenaBytes = 0;
  int64_t weightBytes = 0;
  std::optional<std::string> weightFile;
  int64_t kernelCount = 0;
  std::vector<Culled> culled;
  std::vector<Function> functions;

  /// Throws `Error`.
  static Plan from(const llvm::json::Value &description);

  /// One line with the kernel count and the sizes.
  std::string totals() const;
};

std::string renderText(const Plan &plan);
std::string renderDot(const Plan &plan);

} // namespace eddy::cli
