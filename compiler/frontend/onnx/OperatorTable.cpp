#include "compiler/frontend/onnx/OperatorTable.h"

#include "compiler/frontend/onnx/operators/Registry.h"
#include "compiler/frontend/support/Limits.h"

#include <onnx/defs/schema.h>

#include <set>

namespace eddy {
namespace {

using namespace importer;

/// All the versions of one operator.
struct Row {
  const Operator *expansion = nullptr;
  std::set<int> supported, unsupported;
};

/// Whether no model that the importer reads can use this version.
bool isObsolete(const onnx::OpSchema &schema) {
  bool isSuperseded =
      schema.domain().empty() && schema.since_version() < kOldestOpset &&
      onnx::OpSchemaRegistry::Schema(schema.Name(), kOldestOpset)->since_version() !=
          schema.since_version();
  return isSuperseded || schema.deprecated();
}

/// By domain and name.
std::map<std::string, std::map<std::string, Row>> collectRows() {
  const Registry &registry = operators();
  std::map<std::string, std::map<std::string, Row>> rows;
  for (const onnx::OpSchema &schema : onnx::OpSchemaRegistry::get_all_schemas_with_history()) {
    if (isObsolete(schema))
      continue;
    Row &row = rows[schema.domain().empty() ? "ai.onnx" : schema.domain()][schema.Name()];
    row.expansion = registry.find(schema);
    bool isSupported =
        row.expansion || schema.HasFunction() || schema.HasContextDependentFunction();
    (isSupported ? row.supported : row.unsupported).insert(schema.since_version());
  }
  return rows;
}

std::string describeDomain(const std::string &domain, const std::map<std::string, Row> &rows) {
  std::string table;
  std::vector<std::string> missing;
  for (const auto &[name, row] : rows) {
    if (!row.supported.empty())
      table += fmt::format("| {} | {} | {} | {} |\n", name, fmt::join(row.supported, ", "),
                           row.expansion ? "expansion" : "function",
                           row.expansion ? row.expansion->limits : "");
    if (!row.unsupported.empty())
      missing.push_back(row.supported.empty()
                            ? name
                            : fmt::format("{} ({})", name, fmt::join(row.unsupported, ", ")));
  }
  std::string text = fmt::format("## {}\n", domain);
  if (!table.empty())
    text += "\n| Operator | Versions | Through | Limits |\n| --- | --- | --- | --- |\n" + table;
  if (!missing.empty())
    text += fmt::format("\nNot supported: {}.\n", fmt::join(missing, ", "));
  return text;
}

} // namespace

std::string describeOperators() {
  std::vector<std::string> sections;
  for (const auto &[domain, rows] : collectRows())
    sections.push_back(describeDomain(domain, rows));
  return llvm::join(sections, "\n");
}

} // namespace eddy
