#include "tools/eddyc/render/Plan.h"

#include "dialects/support/Error.h"

#include <llvm/ADT/MapVector.h>

namespace eddy::cli {

using llvm::json::ObjectMapper;
using llvm::json::Path;
using llvm::json::Value;

static bool fromJSON(const Value &value, Plan::Port &port, Path path) {
  ObjectMapper object(value, path);
  return object && object.map("name", port.name) && object.map("type", port.type);
}

static bool fromJSON(const Value &value, Plan::Culled &culled, Path path) {
  ObjectMapper object(value, path);
  return object && object.map("node", culled.node) && object.map("reason", culled.reason);
}

static bool fromJSON(const Value &value, Plan::Segment &segment, Path path) {
  ObjectMapper object(value, path);
  return object && object.map("switch", segment.switchId) && object.map("index", segment.index);
}

static bool fromJSON(const Value &value, Plan::Actor &actor, Path path) {
  ObjectMapper object(value, path);
  return object && object.map("id", actor.id) && object.map("kind", actor.kind) &&
         object.map("label", actor.label) && object.mapOptional("nodes", actor.nodes) &&
         object.mapOptional("kernels", actor.kernels) &&
         object.mapOptional("callees", actor.callees) && object.map("segment", actor.segment);
}

static bool fromJSON(const Value &value, Plan::Arrow &arrow, Path path) {
  ObjectMapper object(value, path);
  return object && object.map("from", arrow.from) && object.map("to", arrow.to) &&
         object.map("kind", arrow.kind);
}

static bool fromJSON(const Value &value, Plan::Function &function, Path path) {
  ObjectMapper object(value, path);
  if (!object || !object.map("arrows", function.arrows))
    return false;
  llvm::sort(function.arrows);
  function.arrows.erase(llvm::unique(function.arrows), function.arrows.end());
  return object.map("name", function.name) && object.map("node", function.node) &&
         object.map("actors", function.actors);
}

Plan Plan::from(const Value &description) {
  Plan plan;
  Path::Root root;
  ObjectMapper object(description, root);
  if (object && object.map("inputs", plan.inputs) && object.map("outputs", plan.outputs) &&
      object.mapOptional("states", plan.states) && object.map("arena_bytes", plan.arenaBytes) &&
      object.map("weight_bytes", plan.weightBytes) && object.map("weight_file", plan.weightFile) &&
      object.map("kernel_count", plan.kernelCount) && object.map("culled", plan.culled) &&
      object.map("functions", plan.functions))
    return plan;
  throw Error("the plan's description is damaged: {}", llvm::toString(root.getError()));
}

std::string Plan::Actor::title() const {
  return label.empty() ? kind : label.starts_with(kind) ? label : kind + ": " + label;
}

/// The plan shows the nesting itself, so "Add 'a' in the body of Loop 'b'" needs only its start.
static std::string withoutPath(llvm::StringRef node) { return node.split(" in the ").first.str(); }

std::vector<std::string> Plan::Actor::nodeLines() const {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> shown;
  if (nodes.size() <= kMostNamed) {
    llvm::transform(nodes, std::back_inserter(shown), withoutPath);
    return shown;
  }
  llvm::MapVector<llvm::StringRef, int> counts;
  for (llvm::StringRef node : nodes)
    ++counts[node.split(' ').first];
  constexpr size_t kOperatorsPerLine = 5;
  for (auto [position, entry] : llvm::enumerate(counts)) {
    if (position % kOperatorsPerLine == 0)
      shown.emplace_back();
    auto [name, count] = entry;
    shown.back() += (count > 1 ? fmt::format("{} ", count) : "") + name.str();
    if (position + 1 < counts.size())
      shown.back() += (position + 1) % kOperatorsPerLine ? ", " : ",";
  }
  return shown;
}

static std::string sizeText(int64_t bytes) {
  if (bytes < 1 << 10)
    return fmt::format("{} B", bytes);
  return bytes < 1 << 20 ? fmt::format("{:.1f} KiB", bytes / 1024.0)
                         : fmt::format("{:.1f} MiB", bytes / (1024.0 * 1024));
}

std::string Plan::totals() const {
  return fmt::format("kernels: {}, weights: {}{}, arena: {}", kernelCount, sizeText(weightBytes),
                     weightFile ? " in " + *weightFile : "", sizeText(arenaBytes));
}

} // namespace eddy::cli
