#include "compiler/frontend/generator/Interface.h"

#include "compiler/frontend/onnx/Inputs.h"
#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/support/Limits.h"

namespace eddy::importer {
namespace {

using enum ElementType;

/// What transformers generates if nothing says how much.
constexpr int64_t kUsualNewTokens = 20;

onnx::TypeProto tensorType(ElementType element, const char *axis = nullptr) {
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(static_cast<int32_t>(element));
  onnx::TensorShapeProto *shape = type.mutable_tensor_type()->mutable_shape();
  if (axis)
    shape->add_dim()->set_dim_param(axis);
  return type;
}

/// Without its batch, and as int64 or float whatever the encoder takes.
onnx::TypeProto typeOfSource(const onnx::ValueInfoProto &source) {
  const onnx::TypeProto::Tensor &declared = source.type().tensor_type();
  onnx::TypeProto type =
      tensorType(isFloat(elementTypeFromCode(declared.elem_type())) ? Float : Int64);
  if (declared.shape().dim_size() < 2)
    reject("the encoder's input '{}' must declare a batch and a length", source.name());
  for (const auto &dimension : llvm::drop_begin(declared.shape().dim()))
    *type.mutable_tensor_type()->mutable_shape()->add_dim() = dimension;
  return type;
}

} // namespace

GeneratorInputs::GeneratorInputs(const onnx::ValueInfoProto *source, const InputOptions &options,
                                 GraphImporter &importer, Signature &signature) {
  Graph graph{&proto};
  auto add = [&](const std::string &name, const onnx::TypeProto &type) {
    // Only a plain tensor can be bound.
    bool isOptional = !graph.inputs.empty() && !options.bindings.contains(name);
    onnx::ValueInfoProto &info = *proto.add_input();
    info.set_name(name);
    *(isOptional ? info.mutable_type()->mutable_optional_type()->mutable_elem_type()
                 : info.mutable_type()) = type;
    graph.inputs.push_back(&graph.symbols.emplace_back(name));
  };
  if (source) {
    onnx::TypeProto type = typeOfSource(*source);
    bool isText = type.tensor_type().elem_type() == onnx::TensorProto::INT64;
    add(isText ? "input_ids" : "input_features", type);
    add("decoder_input_ids", tensorType(Int64, "start"));
  } else {
    add("input_ids", tensorType(Int64, "length"));
  }
  for (const char *name : {"max_new_tokens", "min_new_tokens", "top_k", "num_beams"})
    add(name, tensorType(Int64));
  for (const char *name : {"temperature", "top_p", "repetition_penalty"})
    add(name, tensorType(Float));
  if (!source)
    add("resume", tensorType(Bool));
  values = declareInputs(graph, options, importer, signature);
}

const Datum &GeneratorInputs::named(llvm::StringRef name) const {
  auto input = llvm::find_if(proto.input(), [&](const auto &one) { return one.name() == name; });
  return values[input - proto.input().begin()].value();
}

Scalar GeneratorInputs::isGiven(llvm::StringRef name) const {
  return wrapInOptional(named(name)).present;
}

Tensor GeneratorInputs::tensorOr(llvm::StringRef name, const Tensor &fallback) const {
  return branch(
             isGiven(name), [&] { return unwrapOptional(named(name)); }, [&] { return fallback; })
      .versions[0];
}

Scalar GeneratorInputs::scalarOr(llvm::StringRef name, const Scalar &fallback) const {
  return tensorOr(name, Tensor::fromScalar(fallback.to(named(name).element))).item();
}

generation::Request GeneratorInputs::request(const Folder &folder,
                                             const Scalar &promptLength) const {
  const Defaults &usual = folder.defaults;
  Scalar room = kMaxSize;
  if (folder.context) {
    require(promptLength < *folder.context,
            "the prompt has {} tokens, which leave no room in the model's context of {}",
            {promptLength, *folder.context});
    room = *folder.context - promptLength;
  }
  Scalar most = usual.maxNewTokens.value_or(kUsualNewTokens);
  if (!usual.maxNewTokens && usual.maxLength) {
    most = *usual.maxLength - promptLength;
    require(isGiven("max_new_tokens") || most > 0,
            "the prompt has {} tokens, but the folder's max_length is {}; give max_new_tokens",
            {promptLength, *usual.maxLength});
  }
  Scalar least =
      usual.minNewTokens ? *usual.minNewTokens : max(usual.minLength.value_or(0) - promptLength, 0);
  auto count = [&](const char *name, const Scalar &fallback) {
    Scalar given = scalarOr(name, fallback);
    require(given >= 0, std::string(name) + " cannot be {}", {given});
    return given;
  };
  generation::Request request{.promptLength = promptLength,
                              .most = min(count("max_new_tokens", most), room),
                              .least = count("min_new_tokens", least),
                              .beams = scalarOr("num_beams", usual.beams),
                              .topK = count("top_k", usual.topK),
                              .temperature = scalarOr("temperature", usual.temperature),
                              .topP = scalarOr("top_p", usual.topP),
                              .repetitionPenalty =
                                  scalarOr("repetition_penalty", usual.repetitionPenalty),
                              .lengthPenalty = Scalar(usual.lengthPenalty).to(Float)};
  require(request.beams >= 1 && request.beams <= kMaxBeams,
          "num_beams is {}, but must lie between 1 and {}", {request.beams, kMaxBeams});
  Scalar infinity = Scalar::highest(Float);
  require(request.temperature >= 0 && request.temperature < infinity,
          "temperature must be zero or a positive number");
  require(request.topP >= 0 && request.topP <= 1, "top_p must lie between 0 and 1");
  require(request.repetitionPenalty > 0 && request.repetitionPenalty < infinity,
          "repetition_penalty must be a positive number");
  return request;
}

} // namespace eddy::importer
