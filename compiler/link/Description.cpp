#include "compiler/link/Description.h"

#include "compiler/link/Ports.h"
#include "dialects/Error.h"

#include <llvm/Object/Decompressor.h>
#include <llvm/Object/ELFObjectFile.h>

namespace eddy::link {
namespace {

namespace json = llvm::json;

json::Array describePorts(const std::vector<Port> &ports) {
  json::Array described;
  for (const Port &port : ports)
    described.push_back(
        json::Object{{"name", validText(port.name)}, {"type", validText(typeText(port))}});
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

llvm::Expected<std::string> findDescription(const std::filesystem::path &library) {
  auto file = llvm::object::ObjectFile::createObjectFile(library.string());
  if (!file)
    return file.takeError();
  for (const llvm::object::SectionRef &section : file->getBinary()->sections())
    if (llvm::expectedToOptional(section.getName()) == kDescriptionSection)
      return contentsOf(section);
  return llvm::createStringError("it was not compiled by eddyc");
}

} // namespace

std::string validText(llvm::StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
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
  description["inputs"] = describePorts(signature.inputs);
  description["outputs"] = describePorts(signature.outputs);
  return llvm::formatv("{0}", json::Value(std::move(description)));
}

std::string readDescription(const std::filesystem::path &library) {
  llvm::Expected<std::string> text = findDescription(library);
  if (!text)
    throw Error("cannot use '{}': {}", library.string(), llvm::toString(text.takeError()));
  return std::move(*text);
}

} // namespace eddy::link
