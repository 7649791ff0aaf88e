#include "compiler/frontend/onnx/model/ConstantStrings.h"

namespace eddy::importer {
namespace {

thread_local ConstantStrings *current = nullptr;

} // namespace

ConstantStrings::ConstantStrings(std::vector<std::string> &byHandle)
    : byHandle(byHandle), previous(std::exchange(current, this)) {
  handleOf("");
}

ConstantStrings::~ConstantStrings() { current = previous; }

int64_t ConstantStrings::handleOf(llvm::StringRef text) {
  auto [entry, isNew] = current->handles.try_emplace(text, std::ssize(current->byHandle));
  if (isNew)
    current->byHandle.emplace_back(text);
  return entry->second;
}

} // namespace eddy::importer
