#include "dialects/support/Text.h"
#include "tools/eddyc/Session.h"
#include "tools/eddyc/Terminal.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Inputs.h"

#include <cmath>

namespace eddy::cli {
namespace {

/// Says how a value differs from the expected one; empty if it does not.
using Difference = std::string;

std::string indexText(const eddy_value &tensor, int64_t flat) {
  std::vector<int64_t> index(tensor.rank);
  for (int32_t axis = tensor.rank - 1; axis >= 0; --axis) {
    index[axis] = flat % tensor.dims[axis];
    flat /= tensor.dims[axis];
  }
  return fmt::format("[{}]", fmt::join(index, ", "));
}

class Comparer {
public:
  explicit Comparer(const VerifyCommand &command) : command(command) {}

  Difference compare(const eddy_value &got, const eddy_value &want) {
    if (got.kind == EDDY_TENSOR)
      return compareTensors(got, want);
    if (got.kind == EDDY_MAP)
      return compareMaps(got, want);
    if (got.count != want.count)
      return fmt::format("has {} items, expected {}", got.count, want.count);
    for (size_t item = 0; item < got.count; ++item)
      if (Difference found = compare(got.items[item], want.items[item]); !found.empty())
        return got.kind == EDDY_SEQUENCE ? fmt::format("item {}: {}", item, found) : found;
    return {};
  }

  /// Among the elements that were within the tolerance.
  double largestError = 0;

private:
  /// How far an element is beyond the tolerance. Only floats have one, and NaN equals NaN.
  double excess(const eddy_value &got, int64_t index, const eddy_value &want, int64_t place) {
    if (got.type == EDDY_STRING)
      return elementString(got, index) == elementString(want, place) ? 0 : 1;
    double actual = elementNumber(got, index);
    double expected = elementNumber(want, place);
    double error = std::abs(actual - expected);
    if (!isFloat(got.type))
      return elementBits(got, index) == elementBits(want, place) ? 0 : std::max(error, 1.0);
    if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
      return 0;
    if (!std::isfinite(error))
      return INFINITY;
    double allowed = command.absoluteTolerance + command.relativeTolerance * std::abs(expected);
    if (error <= allowed)
      largestError = std::max(largestError, error);
    return error - allowed;
  }

  Difference compareTensors(const eddy_value &got, const eddy_value &want) {
    if (typeText(got) != typeText(want))
      return fmt::format("is {}, expected {}", typeText(got), typeText(want));
    int64_t count = elementCount(got);
    int64_t wrong = 0;
    int64_t worst = 0;
    double worstExcess = 0;
    for (int64_t index = 0; index < count; ++index) {
      double beyond = excess(got, index, want, index);
      wrong += beyond > 0;
      if (beyond > worstExcess) {
        worst = index;
        worstExcess = beyond;
      }
    }
    if (wrong == 0)
      return {};
    return fmt::format("{} of {} elements differ; the worst, at {}, is {}, expected {}", wrong,
                       count, indexText(got, worst), elementText(got, worst),
                       elementText(want, worst));
  }

  /// The order of the entries does not matter.
  Difference compareMaps(const eddy_value &got, const eddy_value &want) {
    std::map<std::string, int64_t> indices;
    for (int64_t index : llvm::seq(elementCount(got.items[0])))
      indices[elementText(got.items[0], index)] = index;
    for (int64_t place : llvm::seq(elementCount(want.items[0]))) {
      std::string key = elementText(want.items[0], place);
      auto entry = indices.extract(key);
      if (!entry)
        return fmt::format("lacks the key {}", key);
      if (excess(got.items[1], entry.mapped(), want.items[1], place) > 0)
        return fmt::format("has {} for the key {}, expected {}",
                           elementText(got.items[1], entry.mapped()), key,
                           elementText(want.items[1], place));
    }
    return indices.empty() ? "" : fmt::format("has the unexpected key {}", indices.begin()->first);
  }

  const VerifyCommand &command;
};

bool verifyDataSet(const VerifyCommand &command, Sessions &sessions,
                   const std::filesystem::path &folder) {
  auto [session, inputs] = sessions.prepare({.dataSet = folder});
  Values expected = readExpectedOutputs(folder, session.outputPorts());
  std::span<const eddy_value> outputs = session.run(inputs);

  Comparer comparer(command);
  bool matches = true;
  for (auto [port, got, want] : llvm::zip_equal(session.outputPorts(), outputs, expected.views())) {
    Difference found = comparer.compare(got, want);
    if (!found.empty())
      fmt::print(stderr, "{}: output '{}': {}\n", folder.string(), printable(port.name), found);
    matches &= found.empty();
  }
  if (matches)
    fmt::print("{}: {}, largest error {:.2g}\n", folder.string(),
               styled(stdout, Style::Success, "ok"), comparer.largestError);
  return matches;
}

} // namespace

void VerifyCommand::execute(const Source &source) const {
  for (double tolerance : {relativeTolerance, absoluteTolerance})
    if (!std::isfinite(tolerance) || tolerance < 0)
      throw UsageError("a tolerance cannot be {}", tolerance);
  Sessions sessions(source, threads, seed);
  int failures = 0;
  for (const std::filesystem::path &folder : dataSets)
    failures += !verifyDataSet(*this, sessions, folder);
  if (failures > 0)
    throw Error("mismatch in {} of {} data sets", failures, dataSets.size());
}

} // namespace eddy::cli
