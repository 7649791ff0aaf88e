#include "compiler/onnx/model/ModelFile.h"

#include "compiler/onnx/Limits.h"
#include "compiler/onnx/model/SourceText.h"
#include "dialects/Error.h"
#include "dialects/Text.h"

#include <google/protobuf/io/coded_stream.h>
#include <llvm/Support/MemoryBuffer.h>
#include <onnx/defs/parser.h>

namespace eddy::importer {
namespace {

/// Recognises the files that people mistake for models.
void rejectOtherFormats(llvm::StringRef content) {
  if (content.empty())
    throw Error("the file is empty");
  if (content.starts_with("version https://git-lfs"))
    throw Error("this is a Git LFS pointer, not the model itself; fetch it with `git lfs pull`");
  if (content.starts_with("PK\x03\x04"))
    throw Error("this is a zip archive, such as a PyTorch checkpoint; export it to ONNX first");
  if (content.starts_with_insensitive("<!doctype html") || content.starts_with_insensitive("<html"))
    throw Error("this is a web page, not a model; download the raw file");
  if (content.starts_with("\x1f\x8b"))
    throw Error("this is a gzip archive; unpack it first");
  if (content.starts_with("\x7f"
                          "ELF"))
    throw Error("this is a compiled library or program, not a model");
}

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

onnx::ModelProto parseBinary(llvm::StringRef content) {
  if (content.starts_with("<"))
    throw Error("this is text; if it is ONNX's, give the file the extension .onnxtxt");
  if (content.size() > std::numeric_limits<int>::max())
    throw Error("a model file cannot exceed 2 GiB; save its weights as external data");
  google::protobuf::io::CodedInputStream stream(content.bytes_begin(),
                                                static_cast<int>(content.size()));
  constexpr int kMessagesPerSubgraph = 3;
  stream.SetRecursionLimit(kMessagesPerSubgraph * (kMaxNesting + 4));
  onnx::ModelProto model;
  if (!model.ParseFromCodedStream(&stream) || !stream.ConsumedEntireMessage())
    throw Error("the file is truncated or corrupt, is not an ONNX model, or nests more than {} "
                "subgraphs",
                kMaxNesting);
  return model;
}

} // namespace

onnx::ModelProto readModelFile(const std::filesystem::path &file) {
  auto buffer = llvm::MemoryBuffer::getFile(file.string());
  if (!buffer)
    throw Error("cannot read the file: {}", buffer.getError().message());
  llvm::StringRef content = (*buffer)->getBuffer();
  rejectOtherFormats(content);
  bool isText = llvm::StringRef(file.extension().string()).equals_insensitive(".onnxtxt");
  onnx::ModelProto model = isText ? parseText(content) : parseBinary(content);
  if (!model.has_graph())
    throw Error("the file holds no graph; it is truncated or is not an ONNX model");
  return model;
}

} // namespace eddy::importer
