#include "compiler/artifact/PendingFile.h"
#include "dialects/support/Text.h"
#include "tools/eddyc/Session.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Npy.h"
#include "tools/eddyc/data/Protobuf.h"

namespace eddy::cli {
namespace {

constexpr int64_t kShownElements = 8;
constexpr int64_t kShownItems = 3;

/// Lists the first `shown` of `count` things.
std::string abridge(int64_t count, int64_t shown, llvm::function_ref<std::string(int64_t)> text) {
  llvm::SmallVector<std::string> parts;
  for (int64_t index = 0; index < std::min(count, shown); ++index)
    parts.push_back(text(index));
  if (count > shown)
    parts.emplace_back("...");
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

std::string entriesOf(const eddy_value &map) {
  return abridge(elementCount(map.items[0]), kShownElements, [&](int64_t at) {
    return elementText(map.items[0], at) + ": " + elementText(map.items[1], at);
  });
}

std::string summary(const eddy_value &value) {
  if (value.kind == EDDY_OPTIONAL)
    return value.count ? summary(*value.items) : "none";
  if (value.kind == EDDY_MAP)
    return fmt::format("map of {} {}", elementCount(value.items[0]), entriesOf(value));
  if (value.kind == EDDY_SEQUENCE)
    return fmt::format("sequence of {} ", value.count) +
           abridge(value.count, kShownItems, [&](int64_t at) {
             const eddy_value &item = value.items[at];
             return item.kind == EDDY_MAP ? entriesOf(item) : typeText(item);
           });
  return typeText(value) + " " + abridge(elementCount(value), kShownElements, [&](int64_t at) {
           return elementText(value, at);
         });
}

void save(const std::filesystem::path &folder, const eddy_port &port, const eddy_value &value) {
  std::filesystem::path path = dataSetFile(folder, "output", port);
  artifact::writeFile(path, encodeProtobuf(value, port.name));
  if (std::optional<std::string> array = encodeNpy(value))
    artifact::writeFile(path.replace_extension(".npy"), *array);
}

/// Also saves them, unless `folder` is empty.
void report(Ports ports, std::span<const eddy_value> outputs, const std::filesystem::path &folder) {
  std::error_code failure;
  if (!folder.empty())
    std::filesystem::create_directories(folder, failure);
  if (failure)
    throw Error("cannot make the folder '{}': {}", folder.string(), failure.message());
  for (auto [port, output] : llvm::zip_equal(ports, outputs)) {
    fmt::print("{}: {}\n", printable(port.name), summary(output));
    if (!folder.empty())
      save(folder, port, output);
  }
}

} // namespace

void RunCommand::execute(const Source &source) const {
  Sessions sessions(source, threads, seed);
  std::vector<InputFiles> files = steps.files();
  std::optional<ProfileView> profile;
  for (auto [number, step] : llvm::enumerate(files)) {
    auto [session, inputs] = sessions.prepare(step);
    if (!profile)
      if (std::optional<ProfileView> view = session.profile(trace))
        profile.emplace(std::move(*view));
    std::filesystem::path folder = outputFolder;
    if (files.size() > 1)
      fmt::print("step {}, {}\n", number, printable(step.dataSet.string()));
    if (files.size() > 1 && !folder.empty())
      folder /= fmt::format("step_{}", number);
    report(session.outputPorts(), session.run(inputs), folder);
  }
  if (profile)
    fmt::print("{}", profile->tables());
  if (profile && !trace.empty())
    artifact::writeFile(trace, profile->trace());
}

} // namespace eddy::cli
