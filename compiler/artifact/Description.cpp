#include "compiler/artifact/Description.h"

#include "compiler/artifact/Ports.h"
#include "dialects/support/Error.h"
#include "dialects/support/Text.h"

#include <llvm/Object/Decompressor.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Compression.h>

namespace eddy::artifact {
namespace {

namespace json = llvm::json;

json::Value describePort(const Port &port) {
  return json::Object{{"name", validText(port.name)}, {"type", validText(typeText(port))}};
}

json::Value describeDimension(const Port::Dimension &dimension) {
  if (dimension.size)
    return *dimension.size;
  return dimension.name.empty() ? json::Value(nullptr) : validText(dimension.name);
}

json::Object describeConstant(const ConstantInput &input) {
  json::Object described = *describePort(input.port).getAsObject();
  described["element_type"] = input.port.elementType;
  if (input.port.position >= 0)
    described["position"] = input.port.position;
  if (input.port.shape)
    described["shape"] = json::Array(llvm::map_range(*input.port.shape, describeDimension));
  if (input.value)
    described["value"] =
        json::Object{{"shape", input.value->shape},
                     {"elements", json::Array(llvm::map_range(input.value->elements, validText))}};
  return described;
}

/// Leaves out what is empty, for the sake of small libraries.
json::Object describeMetadata(const Metadata &metadata) {
  json::Object described;
  for (auto [key, text] :
       {std::pair("producer_name", &metadata.producerName),
        std::pair("graph_name", &metadata.graphName),
        std::pair("graph_description", &metadata.graphDescription),
        std::pair("domain", &metadata.domain), std::pair("description", &metadata.description)})
    if (!text->empty())
      described[key] = validText(*text);
  if (metadata.version)
    described["version"] = *metadata.version;
  if (metadata.irVersion)
    described["ir_version"] = *metadata.irVersion;
  json::Object properties;
  for (const auto &[key, text] : metadata.properties)
    properties[validText(key)] = validText(text);
  if (!properties.empty())
    described["metadata_props"] = std::move(properties);
  return described;
}

llvm::Expected<std::string> contentsOf(const llvm::object::SectionRef &section) {
  llvm::Expected<llvm::StringRef> stored = section.getContents();
  if (!stored)
    return stored.takeError();
  if (!section.isCompressed())
    return stored->str();
  auto decompressor = llvm::object::Decompressor::create(kDescriptionSection, *stored,
                                                         /*IsLE=*/true, /*Is64Bit=*/true);
  if (!decompressor)
    return decompressor.takeError();
  std::string text;
  if (llvm::Error error = decompressor->resizeAndDecompress(text))
    return error;
  return text;
}

/// The section has the text's length in 32 bits, and then the text in zlib's format.
llvm::Expected<std::string> unpack(const llvm::object::SectionRef &section) {
  llvm::Expected<llvm::StringRef> stored = section.getContents();
  if (!stored)
    return stored.takeError();
  if (stored->size() < sizeof(uint32_t))
    return llvm::createStringError("its description is damaged");
  llvm::SmallVector<uint8_t> text;
  if (llvm::Error error = llvm::compression::zlib::decompress(
          llvm::arrayRefFromStringRef(stored->drop_front(sizeof(uint32_t))), text,
          llvm::support::endian::read32le(stored->data())))
    return error;
  return llvm::toStringRef(text).str();
}

llvm::Expected<std::string> findDescription(const std::filesystem::path &library) {
  auto file = llvm::object::ObjectFile::createObjectFile(library.string());
  if (!file)
    return file.takeError();
  for (const llvm::object::SectionRef &section : file->getBinary()->sections())
    if (llvm::expectedToOptional(section.getName()) == kDescriptionSection)
      return contentsOf(section);
    else if (llvm::expectedToOptional(section.getName()) == kPackedDescriptionSection)
      return unpack(section);
  return llvm::createStringError("it was not compiled by eddyc");
}

} // namespace

std::string packDescription(llvm::StringRef text) {
  std::string length(sizeof(uint32_t), '\0');
  llvm::support::endian::write32le(length.data(), text.size());
  llvm::SmallVector<uint8_t> packed;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), packed);
  return length + llvm::toStringRef(packed).str();
}

json::Object parseDescription(llvm::StringRef text) {
  llvm::Expected<json::Value> parsed = json::parse(text);
  if (!parsed)
    throw Error("the plan's description is damaged: {}", llvm::toString(parsed.takeError()));
  if (!parsed->getAsObject())
    throw Error("the plan's description is damaged: it is not an object");
  return std::move(*parsed->getAsObject());
}

std::string withSignature(const std::string &plan, const Signature &signature) {
  json::Object description = parseDescription(plan);
  description["inputs"] = json::Array(llvm::map_range(signature.inputs, describePort));
  description["outputs"] = json::Array(llvm::map_range(signature.outputs, describePort));
  if (signature.isStateful())
    description["states"] = json::Array(llvm::map_range(
        signature.states, [](const StatePort &state) { return describePort(state.port); }));
  if (signature.isGenerator)
    description["generator"] = true;
  for (const ConstantInput &input : signature.constantInputs) {
    const char *key = input.isBound ? "bound_inputs" : "initialized_inputs";
    json::Value &list = description.try_emplace(key, json::Array()).first->second;
    list.getAsArray()->push_back(describeConstant(input));
  }
  if (json::Object metadata = describeMetadata(signature.metadata); !metadata.empty())
    description["metadata"] = std::move(metadata);
  return llvm::formatv("{0}", json::Value(std::move(description)));
}

std::string readDescription(const std::filesystem::path &library) {
  llvm::Expected<std::string> text = findDescription(library);
  if (!text)
    throw Error("cannot use '{}': {}", library.string(), llvm::toString(text.takeError()));
  return std::move(*text);
}

} // namespace eddy::artifact
