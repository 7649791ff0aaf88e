// The text of docs/operators.md.
#pragma once

#include <string>

namespace eddy {

/// Every operator that the importer takes, with its versions and limits, and then those that it
/// does not. The text is Markdown.
std::string describeOperators();

} // namespace eddy
