#include "compiler/frontend/onnx/model/ModelFile.h"

#include "compiler/frontend/onnx/model/BinaryModel.h"
#include "compiler/frontend/onnx/model/OtherFormats.h"
#include "compiler/frontend/support/Limits.h"
#include "compiler/frontend/support/SourceText.h"
#include "dialects/support/Error.h"
#include "dialects/support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <onnx/defs/parser.h>

namespace eddy::importer {
namespace {

onnx::ModelProto parseText(llvm::StringRef content) {
  // The parser quotes a whole line, which may hold all of a weight.
  constexpr size_t kLongestMessage = 600;
  std::string text = cleanSourceText(content, "#");
  onnx::OnnxParser parser(text.c_str());
  onnx::ModelProto model;
  onnx::Common::Status status;
  try {
    status = parser.Parse(model);
  } catch (const std::logic_error &) {
    status = parser.ParseError("A number is malformed, or out of range for its type.");
  } catch (const std::runtime_error &error) {
    status = parser.ParseError(error.what());
  }
  if (!status.IsOK())
    throw Error("this is not valid ONNX text: {}", shorten(status.ErrorMessage(), kLongestMessage));
  return model;
}

void rejectText(llvm::StringRef content) {
  constexpr size_t kQuoted = 60;
  llvm::StringRef start = content.take_front(kQuoted);
  if (!llvm::all_of(start, [](char byte) { return llvm::isPrint(byte) || llvm::isSpace(byte); }))
    return;
  throw Error("this is text, starting with '{}'; if it is ONNX's, give the file the extension "
              ".onnxtxt",
              start.ltrim().split('\n').first.rtrim().str());
}

onnx::ModelProto parseBinary(llvm::StringRef content) {
  if (content.size() > std::numeric_limits<int>::max())
    throw Error("a model file cannot exceed 2 GiB; save its weights as external data");
  onnx::ModelProto model;
  bool isWellFormed = parseBinaryModel(content, model);
  if (!isWellFormed || !model.has_graph())
    rejectText(content);
  if (!isWellFormed)
    throw Error("the file is truncated or corrupt, is not an ONNX model, or nests more than {} "
                "subgraphs",
                kMaxNesting);
  return model;
}

} // namespace

ModelFile readModelFile(const std::filesystem::path &path) {
  llvm::ErrorOr<MappedFile> file = mapFile(path);
  if (!file)
    throw Error("cannot read the file: {}", file.getError().message());
  llvm::StringRef content = (*file)->getBuffer();
  bool isText = llvm::StringRef(path.extension().string()).equals_insensitive(".onnxtxt");
  try {
    onnx::ModelProto model = isText ? parseText(content) : parseBinary(content);
    if (!model.has_graph())
      throw Error("the file holds no graph; it is truncated or is not an ONNX model");
    return {path, *file, std::move(model)};
  } catch (const Error &) {
    rejectOtherFormats(content);
    throw;
  }
}

} // namespace eddy::importer
