#include "compiler/frontend/onnx/model/OtherFormats.h"

#include "dialects/support/Error.h"

#include <llvm/Support/Endian.h>

namespace eddy::importer {
namespace {

struct Format {
  size_t offset;
  llvm::StringLiteral magic;
  const char *description;
};

constexpr auto kFormats = std::to_array<Format>({
    {0, "version https://git-lfs",
     "a Git LFS pointer, not the model itself; fetch it with `git lfs pull`"},
    {0, "\177ELF", "a compiled library or program, not a model"},
    {4, "ORTM",
     "a model in onnxruntime's own ORT format (.ort); give the .onnx file that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX first"},
    {4, "ET12", "an ExecuTorch program (.pte); export its model to ONNX instead"},
    {0, "GGUF", "a GGUF file, as for llama.cpp; give an ONNX export of the model"},
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint; export it to ONNX first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; convert it to ONNX first"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\3757zXZ", "an xz archive; unpack it first"},
    {0, "(\xb5/\xfd", "a Zstandard archive; unpack it first"},
    {0, "BZh", "a bzip2 archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
});

/// The size of a JSON header, and then the header.
bool isSafetensors(llvm::StringRef content) {
  return content.substr(sizeof(uint64_t)).starts_with("{\"") &&
         llvm::isUInt<32>(llvm::support::endian::read64le(content.data()));
}

/// An instruction that names the protocol, from 2 to 5.
bool isPickle(llvm::StringRef content) {
  return content.consume_front("\x80") && content.take_front().find_first_of("\2\3\4\5") == 0;
}

const char *describeText(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  text = text.ltrim();
  if (text.starts_with_insensitive("<!doctype html") || text.starts_with_insensitive("<html"))
    return "a web page, not a model; download the raw file";
  if (text.starts_with("<?xml"))
    return "XML, such as a server's error message or an OpenVINO model, and not ONNX";
  if (text.consume_front("{") && text.ltrim().starts_with("\""))
    return "JSON, such as a configuration or a server's error message, and not a binary model";
  return nullptr;
}

const char *describe(llvm::StringRef content) {
  for (const Format &format : kFormats)
    if (content.substr(format.offset).starts_with(format.magic))
      return format.description;
  if (isSafetensors(content))
    return "a safetensors file, which has weights but no graph; export its model to ONNX first";
  if (isPickle(content))
    return "a Python pickle, such as a PyTorch or scikit-learn model; export it to ONNX first";
  return describeText(content);
}

} // namespace

void rejectOtherFormats(llvm::StringRef content) {
  if (content.empty())
    throw Error("the file is empty");
  if (const char *description = describe(content))
    throw Error("this is {}", description);
}

} // namespace eddy::importer
