#include "tools/eddyc/render/Profile.h"

#include "dialects/support/Error.h"
#include "dialects/support/Text.h"
#include "tools/eddyc/render/Plan.h"

#include <llvm/ADT/StringExtras.h>

#include <cstring>
#include <map>

namespace eddy::cli {

namespace json = llvm::json;
using runtime::Profile;

static bool fromJSON(const json::Value &value, ProfileView::Site &site, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("kind", site.kind) && object.map("place", site.place) &&
         object.map("nodes", site.nodes);
}

namespace {

constexpr double kNanosecondsPerMicrosecond = 1000;

std::string labelOf(const ProfileView::Site &site) {
  if (site.nodes.empty())
    return site.place.empty() ? site.kind : site.place;
  std::vector<std::string> lines = Plan::Actor{.nodes = site.nodes}.nodeLines();
  bool namesEach = lines.size() == site.nodes.size();
  return site.place + ": " + llvm::join(lines, namesEach ? ", " : " ");
}

struct Row {
  std::string label;
  Profile::Counter counter{};
};

/// The sites of one kind that ran, slowest first. Steps of the same nodes share a row.
std::vector<Row> rowsOf(const ProfileView &profile, llvm::StringRef kind) {
  std::vector<Row> rows;
  std::map<std::vector<std::string>, size_t> rowOfNodes;
  for (auto [index, site] : llvm::enumerate(profile.sites)) {
    const Profile::Counter &counter = profile.data.counters()[index];
    if (site.kind != kind || counter.calls == 0)
      continue;
    auto [entry, isNew] = rowOfNodes.try_emplace(site.nodes, rows.size());
    if (isNew || kind != "step" || site.nodes.empty()) {
      rows.push_back({printable(labelOf(site)), counter});
      continue;
    }
    Profile::Counter &sum = rows[entry->second].counter;
    sum.calls += counter.calls;
    sum.total.time += counter.total.time;
    sum.total.operations += counter.total.operations;
    sum.total.bytes += counter.total.bytes;
  }
  llvm::sort(
      rows, [](const Row &a, const Row &b) { return a.counter.total.time > b.counter.total.time; });
  return rows;
}

double ratio(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

std::string table(llvm::StringRef title, const std::vector<Row> &rows,
                  const Profile::Counter &run) {
  if (rows.empty())
    return "";
  std::string text = fmt::format("\n{:>12} {:>6} {:>9} {:>11} {:>8} {:>8}  {}\n", "us", "share",
                                 "calls", "MFLOP", "GFLOP/s", "GB/s", title.str());
  for (const auto &[label, counter] : rows) {
    auto [time, operations, bytes] = counter.total;
    text += fmt::format("{:12.2f} {:5.1f}% {:9.7g} {:11.3f} {:8.2f} {:8.2f}  {}",
                        ratio(time, run.calls) / kNanosecondsPerMicrosecond,
                        100 * ratio(time, run.total.time), ratio(counter.calls, run.calls),
                        ratio(operations, run.calls) / 1e6, ratio(operations, time),
                        ratio(bytes, time), label);
    if (title == "loop")
      text += fmt::format(" (trips: {:.7g})", ratio(counter.trips, run.calls));
    text += "\n";
  }
  return text;
}

} // namespace

ProfileView::ProfileView(const json::Value &description, Profile &data) : data(data) {
  json::Path::Root root;
  json::ObjectMapper object(description, root);
  if (!object || !object.map("sites", sites))
    throw Error("the profile's description is damaged: {}", llvm::toString(root.getError()));
}

void ProfileView::reset() const { std::memset(&data, 0, Profile::bytesFor(std::ssize(sites))); }

std::string ProfileView::tables() const {
  const Profile::Counter &run = data.counters()[Profile::kRunSite];
  return table(fmt::format("mean of {}", run.calls), rowsOf(*this, "run"), run) +
         table("loop", rowsOf(*this, "loop"), run) + table("actor", rowsOf(*this, "actor"), run) +
         table("nodes", rowsOf(*this, "step"), run);
}

std::string ProfileView::trace() const {
  // Every event repeats its name, so a limit on names is one on the file.
  constexpr size_t kMaxNameBytes = 160;
  auto names = llvm::map_to_vector(
      sites, [](const Site &site) { return shorten(labelOf(site), kMaxNameBytes); });
  llvm::ArrayRef events(data.events, std::min(data.eventCount, Profile::kMaxEvents));
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream);
  auto writeTime = [&](llvm::StringRef key, uint64_t nanoseconds) {
    out.attributeBegin(key);
    out.rawValue(fmt::format("{:.3f}", nanoseconds / kNanosecondsPerMicrosecond));
    out.attributeEnd();
  };
  auto writeEvent = [&](const Profile::Event &event) {
    out.attribute("name", names[event.site]);
    out.attribute("cat", sites[event.site].kind);
    out.attribute("ph", "X");
    out.attribute("pid", 1);
    out.attribute("tid", 1);
    writeTime("ts", event.start - events.front().start);
    writeTime("dur", event.end - event.start);
  };
  out.object([&] {
    out.attributeArray("traceEvents", [&] {
      for (const Profile::Event &event : events)
        if (event.end)
          out.object([&] { writeEvent(event); });
    });
    out.attribute("otherData", json::Object{{"dropped", data.eventCount - std::ssize(events)}});
  });
  return text;
}

} // namespace eddy::cli
