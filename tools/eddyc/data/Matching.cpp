#include "tools/eddyc/data/Matching.h"

#include "dialects/support/Suggestion.h"
#include "tools/eddyc/Commands.h"
#include "tools/eddyc/data/Npz.h"
#include "tools/eddyc/data/Protobuf.h"

#include <llvm/ADT/StringMap.h>

namespace eddy::cli {
namespace {

namespace fs = std::filesystem;

/// As in "'a', 'b' and 7 more".
std::string listed(llvm::ArrayRef<llvm::StringRef> names) {
  constexpr size_t kMostListed = 20;
  if (names.empty())
    return "none";
  std::string text = "'" + llvm::join(names.take_front(kMostListed), "', '") + "'";
  return names.size() > kMostListed
             ? fmt::format("{} and {} more", text, names.size() - kMostListed)
             : text;
}

/// The K of a name that is `prefix`, K and `suffix`.
std::optional<int64_t> numberIn(llvm::StringRef name, llvm::StringRef prefix,
                                llvm::StringRef suffix) {
  uint32_t number = 0;
  if (name.consume_front(prefix) && name.consume_back(suffix) && !name.getAsInteger(10, number) &&
      name == std::to_string(number))
    return number;
  return std::nullopt;
}

std::unique_ptr<llvm::MemoryBuffer> readFile(const fs::path &path) {
  auto file = llvm::MemoryBuffer::getFile(path.string());
  if (!file)
    throw Error("{}", file.getError().message());
  return std::move(*file);
}

/// Of an archive, it gives the array with this name, or the only one.
Stored storedFile(const fs::path &path, const std::string &name) {
  auto read = [=] {
    std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
    if (!isNpz(file->getBuffer()))
      return file;
    Npz archive(std::move(file));
    const auto &arrays = archive.arrays();
    auto found = arrays.size() == 1 ? arrays.begin() : arrays.find(name);
    if (found == arrays.end())
      throw Error("it has no array of that name; its arrays are: {}",
                  listed(llvm::to_vector_of<llvm::StringRef>(llvm::make_first_range(arrays))));
    return archive.read(found->second);
  };
  return {fmt::format("'{}'", path.string()), read};
}

class Matcher {
public:
  explicit Matcher(Ports ports) : ports(ports), matches(ports.size()) {
    for (const eddy_port &port : ports) {
      byName.try_emplace(port.name, &port);
      byPosition.emplace(port.position, &port);
    }
  }

  void addFolder(const fs::path &folder, const std::string &role) {
    std::map<int64_t, fs::path> files;
    std::error_code failure;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, failure))
      if (auto number = numberIn(entry.path().filename().native(), role + "_", ".pb"))
        files[*number] = entry.path();
    if (failure && !ports.empty())
      throw Error("cannot read the data set '{}': {}", folder.string(), failure.message());

    std::map<int64_t, const eddy_port *> named;
    std::map<const eddy_port *, int> claims;
    for (const auto &[number, path] : files)
      ++claims[named[number] = portNamedIn(path)];
    for (const auto &[number, path] : files) {
      // A name that several files have tells none of them apart.
      const eddy_port *port = named[number];
      if (!port || claims[port] > 1 || isNamed(at(number), port->name))
        port = at(number);
      if (port)
        add(*port, storedFile(path, port->name));
      else
        checkStray(path);
    }
  }

  void addArchive(const fs::path &path, Excuse isExcused) {
    std::shared_ptr<Npz> archive;
    try {
      archive = std::make_shared<Npz>(readFile(path));
    } catch (const Error &error) {
      throw Error("cannot read '{}': {}", path.string(), error.what());
    }
    for (const auto &[name, place] : archive->arrays()) {
      const eddy_port *port = byName.lookup(name);
      if (!port && isExcused(name))
        continue;
      if (std::optional<int64_t> number = numberIn(name, "arr_", ""); number && !port)
        port = at(*number);
      if (!port)
        throw Error("'{}': {}", path.string(), unknownInput(name));
      add(*port, {fmt::format("the array '{}' of '{}'", name, path.string()),
                  [archive, place] { return archive->read(place); }});
    }
  }

  /// Names and paths may both hold an `=`, so the longest input name that fits is the one meant.
  void addArgument(llvm::StringRef argument, Excuse isExcused) {
    for (size_t end = argument.rfind('='); end != llvm::StringRef::npos;
         end = argument.rfind('=', end))
      if (const eddy_port *port = byName.lookup(argument.take_front(end))) {
        if (matchOf(*port))
          throw UsageError("--input is given twice for '{}'", port->name);
        return add(*port, storedFile(argument.substr(end + 1).str(), port->name));
      }
    std::error_code ignored;
    bool hasName = argument.contains('=') && !fs::exists(argument.str(), ignored);
    if (!hasName && argument.ends_with_insensitive(".npz"))
      return addArchive(argument.str(), isExcused);
    if (!hasName)
      throw UsageError("--input takes NAME=FILE or FILE.npz, not '{}'", argument.str());
    throw Error("{}", unknownInput(argument.split('=').first.str()));
  }

  Matches take() { return std::move(matches); }

private:
  static bool isNamed(const eddy_port *port, llvm::StringRef name) {
    return port && name == port->name;
  }

  const eddy_port *at(int64_t position) const {
    auto found = byPosition.find(position);
    return found == byPosition.end() ? nullptr : found->second;
  }

  std::optional<Stored> &matchOf(const eddy_port &port) { return matches[&port - ports.data()]; }

  void add(const eddy_port &port, Stored stored) {
    std::optional<Stored> &match = matchOf(port);
    if (match)
      throw Error("{} and {} are both for '{}'", match->place, stored.place, port.name);
    match = std::move(stored);
  }

  /// A file that cannot be read has no name, and is reported only if it is needed.
  const eddy_port *portNamedIn(const fs::path &path) const {
    auto file = llvm::MemoryBuffer::getFile(path.string());
    ProtobufNames names = file ? namesInProtobuf((*file)->getBuffer()) : ProtobufNames();
    if (!names.ofTensor.empty())
      return byName.lookup(names.ofTensor);
    const eddy_port *port = names.ofContainer.empty() ? nullptr : byName.lookup(names.ofContainer);
    return port && (port->optional || port->kind != EDDY_TENSOR) ? port : nullptr;
  }

  /// A file that is left over may be meant for an input that has an initializer.
  void checkStray(const fs::path &path) const {
    std::vector<llvm::StringRef> names;
    for (const eddy_port &port : ports)
      if (port.position < 0)
        names.emplace_back(port.name);
    if (!names.empty())
      throw Error("'{}' is for no input; a tensor must have the name of an input with an "
                  "initializer to be for it, and those are: {}",
                  path.string(), listed(names));
  }

  std::string unknownInput(const std::string &name) const {
    auto names = llvm::map_to_vector(ports, [](auto &port) { return llvm::StringRef(port.name); });
    return fmt::format("the model has no input '{}'{}; its inputs are: {}", name,
                       suggestion(name, names), listed(names));
  }

  Ports ports;
  Matches matches;
  llvm::StringMap<const eddy_port *> byName;
  std::map<int64_t, const eddy_port *> byPosition;
};

} // namespace

fs::path dataSetFile(const fs::path &folder, const char *role, const eddy_port &port) {
  return folder / fmt::format("{}_{}.pb", role, port.position);
}

bool isArchive(const fs::path &dataSet) {
  std::error_code ignored;
  return !fs::is_directory(dataSet, ignored) &&
         llvm::StringRef(dataSet.native()).ends_with_insensitive(".npz");
}

Matches matchFolder(const fs::path &folder, const char *role, Ports ports) {
  Matcher matcher(ports);
  matcher.addFolder(folder, role);
  return matcher.take();
}

Matches matchArchive(const fs::path &archive, Ports ports, Excuse isExcused) {
  Matcher matcher(ports);
  matcher.addArchive(archive, isExcused);
  return matcher.take();
}

Matches matchArguments(const std::vector<std::string> &arguments, Ports ports, Excuse isExcused) {
  Matcher matcher(ports);
  for (const std::string &argument : arguments)
    matcher.addArgument(argument, isExcused);
  return matcher.take();
}

} // namespace eddy::cli
