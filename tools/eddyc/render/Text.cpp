#include "dialects/support/Text.h"
#include "tools/eddyc/render/Plan.h"

#include <map>

namespace eddy::cli {
namespace {

class TextRenderer {
public:
  std::string render(const Plan &plan) {
    for (const Plan::Port &port : plan.inputs)
      line(0, fmt::format("input  {}: {}", port.name, port.type));
    for (const Plan::Port &port : plan.outputs)
      line(0, fmt::format("output {}: {}", port.name, port.type));
    for (const Plan::Port &port : plan.states)
      line(0, fmt::format("state  {}: {}", port.name, port.type));
    line(0, plan.totals());
    if (!plan.culled.empty())
      text += "\nculled branches\n";
    for (const Plan::Culled &culled : plan.culled)
      line(1, culled.node + ": " + culled.reason);
    for (const Plan::Function &function : plan.functions)
      addFunction(function);
    return text;
  }

private:
  void line(int depth, const std::string &content) {
    text += std::string(2 * depth, ' ') + printable(content) + '\n';
  }

  void addFunction(const Plan::Function &function) {
    text += '\n';
    std::string node = function.node.value_or("");
    line(0, "function @" + function.name + (node.empty() ? "" : ", from " + node));
    std::map<int64_t, std::map<std::string, std::vector<int64_t>>> sources;
    for (const Plan::Arrow &arrow : function.arrows)
      sources[arrow.to][arrow.kind].push_back(arrow.from);

    std::map<int64_t, int> depths;
    std::optional<Plan::Segment> current;
    for (const Plan::Actor &actor : function.actors) {
      int depth = depths[actor.id] = actor.segment ? depths[actor.segment->switchId] + 2 : 1;
      if (actor.segment && actor.segment != current)
        line(depth - 1,
             fmt::format("if #{} selects {}:", actor.segment->switchId, actor.segment->index));
      current = actor.segment;
      addActor(depth, actor, sources[actor.id]);
    }
  }

  void addActor(int depth, const Plan::Actor &actor,
                const std::map<std::string, std::vector<int64_t>> &sources) {
    std::string heading = fmt::format("#{} {}", actor.id, actor.title());
    const char *separator = "  <- ";
    for (const auto &[kind, ids] : sources)
      heading +=
          fmt::format("{}{} #{}", std::exchange(separator, "; "), kind, fmt::join(ids, " #"));
    line(depth, heading);
    for (const std::string &node : actor.nodeLines())
      line(depth + 2, node);
  }

  std::string text;
};

} // namespace

std::string renderText(const Plan &plan) { return TextRenderer().render(plan); }

} // namespace eddy::cli
