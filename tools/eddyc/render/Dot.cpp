#include "dialects/support/Text.h"
#include "tools/eddyc/render/Plan.h"

#include <llvm/ADT/StringExtras.h>

#include <map>

namespace eddy::cli {
namespace {

constexpr size_t kShownCulled = 6;
constexpr size_t kLineBytes = 64;

const std::map<std::string, std::string> kActorStyles = {
    {"entrance", R"(fillcolor="#d5e8d4", style="filled,rounded")"},
    {"exit", R"(fillcolor="#f8cecc", style="filled,rounded")"},
    {"kernel", R"(fillcolor="#dae8fc")"},
    {"copy", R"(fillcolor="#d0f0f0", shape=cds)"},
    {"switch", R"(fillcolor="#ffe6a8", shape=hexagon, margin=0)"},
    {"merge", R"(fillcolor="#fff6dc", shape=ellipse, margin=0)"},
    {"gather", R"(fillcolor="#e1d5e7", shape=component)"},
    {"stack", R"(fillcolor="#e0e0e0", shape=cylinder)"},
};

struct ArrowStyle {
  const char *color;
  const char *line;
};

/// A call is no arrow of the plan: it leads from an actor to a function that it names.
const std::map<std::string, ArrowStyle> kArrowStyles = {
    {"data", {"#333333", "solid"}},       {"partial", {"#8e44ad", "bold"}},
    {"branch_id", {"#d35400", "dashed"}}, {"control", {"#8a8a8a", "dashed"}},
    {"call", {"#1e8449", "dotted"}},
};

/// For an HTML-like label. Graphviz reads a backslash as an escape even there.
std::string escape(llvm::StringRef text) {
  std::string escaped;
  llvm::raw_string_ostream out(escaped);
  llvm::printHTMLEscaped(llvm::join(llvm::split(printable(text), '\\'), "\\\\"), out);
  return escaped;
}

std::string label(const std::string &title, const std::vector<std::string> &details) {
  std::string html = "label=<<b>" + escape(shorten(title, kLineBytes)) + " </b>";
  for (const std::string &detail : details)
    html += R"(<br/><font point-size="9">)" + escape(shorten(detail, kLineBytes)) + " </font>";
  return html + ">";
}

class DotRenderer {
public:
  explicit DotRenderer(const Plan &plan) : plan(plan) {}

  std::string render() {
    dot = "digraph plan {\n"
          "graph [fontname=Helvetica, fontsize=11, labelloc=t, nodesep=0.25, ranksep=0.3, "
          "newrank=true]\n"
          "node [fontname=Helvetica, fontsize=11, shape=box, style=filled, height=0.3]\n"
          "edge [arrowsize=0.7]\n";
    addHeading();
    for (auto [number, function] : llvm::enumerate(plan.functions))
      addFunction(number, function);
    addCalls();
    return dot + "}\n";
  }

private:
  using Members = std::map<std::optional<Plan::Segment>, std::vector<const Plan::Actor *>>;

  static std::string nodeName(size_t function, int64_t actor) {
    return fmt::format("f{}a{}", function, actor);
  }

  void addHeading() {
    std::string html;
    auto line = [&](const std::string &text) { html += escape(text) + R"(<br align="left"/>)"; };
    for (const Plan::Port &port : plan.inputs)
      line("input " + shorten(port.name, kLineBytes) + ": " + shorten(port.type, 2 * kLineBytes));
    for (const Plan::Port &port : plan.outputs)
      line("output " + shorten(port.name, kLineBytes) + ": " + shorten(port.type, 2 * kLineBytes));
    line(plan.totals());
    for (const Plan::Culled &culled : llvm::ArrayRef(plan.culled).take_front(kShownCulled))
      line("culled " + shorten(culled.node, kLineBytes) + ": " + culled.reason);
    if (plan.culled.size() > kShownCulled)
      line(fmt::format("and {} more culled branches", plan.culled.size() - kShownCulled));
    html += "arrows:";
    for (const auto &[kind, style] : kArrowStyles)
      html += fmt::format(R"(  <font color="{}"> {} ({})</font>)", style.color, kind, style.line);
    dot += "label=<" + html + R"(<br align="left"/> >)" + "\n";
  }

  void addFunction(size_t number, const Plan::Function &function) {
    std::vector<std::string> origin;
    if (function.node && !function.node->empty())
      origin.push_back(*function.node);
    dot += fmt::format("subgraph cluster_f{} {{\n{}; style=\"rounded,filled\"; color=\"#999999\"; "
                       "fillcolor=\"#fafafa\"\n",
                       number, label("@" + function.name, origin));
    Members members;
    for (const Plan::Actor &actor : function.actors)
      members[actor.segment].push_back(&actor);
    addActors(number, members, members[std::nullopt]);
    dot += "}\n";
    for (const Plan::Arrow &arrow : function.arrows)
      addArrow(nodeName(number, arrow.from), nodeName(number, arrow.to), arrow.kind);
  }

  /// The segments that a switch guards are clusters inside the one that holds the switch.
  void addActors(size_t function, const Members &members,
                 const std::vector<const Plan::Actor *> &actors) {
    for (const Plan::Actor *actor : actors) {
      std::string name = nodeName(function, actor->id);
      auto style = kActorStyles.find(actor->kind);
      dot += fmt::format("{} [{}, {}]\n", name, label(actor->title(), actor->nodeLines()),
                         style == kActorStyles.end() ? "fillcolor=white" : style->second);
      for (auto at = members.lower_bound(Plan::Segment{actor->id, 0});
           at != members.end() && at->first->switchId == actor->id; ++at) {
        dot += fmt::format("subgraph cluster_{0}s{1} {{\nlabel=\"case {1}\"; labeljust=l; "
                           "style=\"dashed,filled\"; color=\"#c9a227\"; fillcolor=\"#fffdf4\"\n",
                           name, at->first->index);
        addActors(function, members, at->second);
        dot += "}\n";
      }
    }
  }

  void addCalls() {
    std::map<std::string, std::pair<size_t, int64_t>> entrances;
    for (auto [number, function] : llvm::enumerate(plan.functions))
      for (const Plan::Actor &actor : function.actors)
        if (actor.kind == "entrance")
          entrances[function.name] = {number, actor.id};
    for (auto [number, function] : llvm::enumerate(plan.functions))
      for (const Plan::Actor &actor : function.actors)
        // The choices of a switch have their arrows from the actors that gather them.
        if (actor.callees.size() == 1)
          if (auto found = entrances.find(actor.callees[0]); found != entrances.end()) {
            auto [target, entrance] = found->second;
            addArrow(nodeName(number, actor.id), nodeName(target, entrance), "call",
                     target <= number);
          }
  }

  /// An arrow that `rises` leads to something that is drawn higher up.
  void addArrow(const std::string &from, const std::string &to, const std::string &kind,
                bool rises = false) {
    const ArrowStyle &style = kArrowStyles.at(kArrowStyles.contains(kind) ? kind : "data");
    dot += fmt::format("{} -> {} [color=\"{}\", style={}{}]\n", rises ? to : from,
                       rises ? from : to, style.color, style.line, rises ? ", dir=back" : "");
  }

  const Plan &plan;
  std::string dot;
};

} // namespace

std::string renderDot(const Plan &plan) { return DotRenderer(plan).render(); }

} // namespace eddy::cli
