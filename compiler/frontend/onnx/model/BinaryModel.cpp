// Protobuf would hold a copy of every weight, and four bytes for each element of an int8 one. So
// the messages that are large enough to hold a weight are taken apart here, and protobuf parses
// what lies between. A tensor notes where its elements are among the entries of `external_data`,
// which survive the conversion of old opsets.

#include "compiler/frontend/onnx/model/BinaryModel.h"

#include "compiler/frontend/support/Limits.h"
#include "dialects/support/Error.h"
#include "dialects/support/MappedFiles.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace eddy::importer {
namespace {

namespace protobuf = google::protobuf;
using onnx::TensorProto;
using protobuf::internal::WireFormatLite;

constexpr size_t kLargeBytes = 4096;
constexpr int kMessagesPerSubgraph = 3;
constexpr std::array<int, 6> kElementFields{
    TensorProto::kRawDataFieldNumber,    TensorProto::kFloatDataFieldNumber,
    TensorProto::kDoubleDataFieldNumber, TensorProto::kInt32DataFieldNumber,
    TensorProto::kInt64DataFieldNumber,  TensorProto::kUint64DataFieldNumber};

std::string keyOf(int field) { return fmt::format("eddyc.field{}", field); }

struct Field {
  int number = 0;
  /// With its tag.
  llvm::StringRef whole;
  /// Empty unless it is a string, a message or a packed list.
  llvm::StringRef contents;
};

/// False if the bytes are malformed, or `visit` says so.
bool forEachField(llvm::StringRef bytes, llvm::function_ref<bool(const Field &)> visit) {
  protobuf::io::CodedInputStream stream(bytes.bytes_begin(), static_cast<int>(bytes.size()));
  for (size_t start = 0; start < bytes.size(); start = stream.CurrentPosition()) {
    uint32_t tag = stream.ReadTag();
    int length = 0;
    bool hasLength =
        WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    if (!(hasLength ? stream.ReadVarintSizeAsInt(&length) && stream.Skip(length)
                    : WireFormatLite::SkipField(&stream, tag)))
      return false;
    llvm::StringRef whole = bytes.slice(start, stream.CurrentPosition());
    if (!visit({WireFormatLite::GetTagFieldNumber(tag), whole, whole.take_back(length)}))
      return false;
  }
  return true;
}

bool mergeAll(llvm::StringRef bytes, protobuf::MessageLite &message, int depthLeft) {
  protobuf::io::CodedInputStream stream(bytes.bytes_begin(), static_cast<int>(bytes.size()));
  stream.SetRecursionLimit(depthLeft);
  return message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
}

/// A list may be written in several parts, which are left to protobuf to join.
bool hasElementsInOnePart(llvm::StringRef tensor) {
  int parts = 0;
  return forEachField(tensor, [&](const Field &field) {
    parts += llvm::is_contained(kElementFields, field.number) ? 1 : 0;
    return parts <= 1;
  });
}

/// Parses messages, down to the tensors in them.
class Parser {
public:
  Parser(llvm::StringRef file, int depthLeft) : file(file), depthLeft(depthLeft) {}

  template <typename Message>
  bool merge(llvm::StringRef bytes, Message &message) const {
    const char *parsed = bytes.begin();
    auto parseUpTo = [&](const char *end) {
      return mergeAll({parsed, static_cast<size_t>(end - parsed)}, message, depthLeft);
    };
    auto visit = [&](const Field &field) {
      if (field.contents.size() < kLargeBytes)
        return true;
      if (depthLeft == 0 || !parseUpTo(field.whole.begin()))
        return false;
      std::optional<bool> taken = Parser(file, depthLeft - 1).take(field, message);
      parsed = taken ? field.whole.end() : field.whole.begin();
      return taken.value_or(true);
    };
    return forEachField(bytes, visit) && parseUpTo(bytes.end());
  }

private:
  // Each of these says whether the field is well formed, or nothing if it leaves it to protobuf.
  // ONNX's messages have no reflection to do this with.

  std::optional<bool> take(const Field &field, onnx::ModelProto &model) const {
    if (field.number == onnx::ModelProto::kGraphFieldNumber)
      return merge(field.contents, *model.mutable_graph());
    if (field.number == onnx::ModelProto::kFunctionsFieldNumber)
      return merge(field.contents, *model.add_functions());
    return std::nullopt;
  }

  std::optional<bool> take(const Field &field, onnx::FunctionProto &function) const {
    if (field.number == onnx::FunctionProto::kNodeFieldNumber)
      return merge(field.contents, *function.add_node());
    return std::nullopt;
  }

  std::optional<bool> take(const Field &field, onnx::GraphProto &graph) const {
    if (field.number == onnx::GraphProto::kNodeFieldNumber)
      return merge(field.contents, *graph.add_node());
    if (field.number == onnx::GraphProto::kInitializerFieldNumber)
      return mergeTensor(field.contents, *graph.add_initializer());
    return std::nullopt;
  }

  std::optional<bool> take(const Field &field, onnx::NodeProto &node) const {
    if (field.number == onnx::NodeProto::kAttributeFieldNumber)
      return merge(field.contents, *node.add_attribute());
    return std::nullopt;
  }

  std::optional<bool> take(const Field &field, onnx::AttributeProto &attribute) const {
    if (field.number == onnx::AttributeProto::kGFieldNumber)
      return merge(field.contents, *attribute.mutable_g());
    if (field.number == onnx::AttributeProto::kTFieldNumber)
      return mergeTensor(field.contents, *attribute.mutable_t());
    return std::nullopt;
  }

  std::optional<bool> take(const Field &field, TensorProto &tensor) const {
    if (!llvm::is_contained(kElementFields, field.number))
      return std::nullopt;
    onnx::StringStringEntryProto &entry = *tensor.add_external_data();
    entry.set_key(keyOf(field.number));
    entry.set_value(
        fmt::format("{} {}", field.contents.begin() - file.begin(), field.contents.size()));
    releasePagesAfter(field.contents.size());
    return true;
  }

  bool mergeTensor(llvm::StringRef bytes, TensorProto &tensor) const {
    return hasElementsInOnePart(bytes) ? merge(bytes, tensor) : mergeAll(bytes, tensor, depthLeft);
  }

  llvm::StringRef file;
  int depthLeft;
};

} // namespace

bool parseBinaryModel(llvm::StringRef file, onnx::ModelProto &model) {
  return Parser(file, kMessagesPerSubgraph * (kMaxNesting + 4)).merge(file, model);
}

std::optional<llvm::StringRef> fieldLeftInFile(const TensorProto &tensor, int field,
                                               llvm::StringRef file) {
  for (const onnx::StringStringEntryProto &entry : llvm::reverse(tensor.external_data())) {
    auto [offsetText, sizeText] = llvm::StringRef(entry.value()).split(' ');
    size_t offset = 0, size = 0;
    if (entry.key() == keyOf(field) && !offsetText.getAsInteger(10, offset) &&
        !sizeText.getAsInteger(10, size))
      return file.substr(offset, size);
  }
  return std::nullopt;
}

} // namespace eddy::importer
