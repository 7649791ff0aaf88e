#include "compiler/frontend/generator/Folder.h"

namespace eddy::importer {
namespace {

namespace fs = std::filesystem;

class FolderReader {
public:
  FolderReader(const fs::path &root, llvm::StringRef variant)
      : root(root), suffix(variant.empty() ? "" : "_" + variant.ltrim('_').str()) {}

  Folder read() {
    if (has("genai_config.json"))
      readGenAi(config("genai_config.json"));
    else if (has("generation_config.json") || has("config.json"))
      readOptimum();
    else
      throw Error("a folder needs a genai_config.json, a generation_config.json or a config.json");
    return std::move(folder);
  }

private:
  /// A broken link counts, so that reading it says what is wrong.
  bool has(const fs::path &file) const {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(root / file, ignored));
  }

  Config config(const char *name) {
    folder.configs.emplace_back(name);
    return Config::read(root / name);
  }

  /// Empty if there is no such model.
  fs::path find(const std::string &stem) const {
    for (fs::path place : {"", "onnx"})
      if (fs::path file = place / (stem + suffix + ".onnx"); has(file))
        return file;
    return {};
  }

  [[noreturn]] void reportMissing(std::initializer_list<std::string> stems) const {
    std::set<std::string> present;
    std::error_code ignored;
    for (fs::path place : {"", "onnx"})
      for (const fs::directory_entry &entry : fs::directory_iterator(root / place, ignored))
        if (entry.path().extension() == ".onnx")
          present.insert(place / entry.path().filename());
    throw Error("it has no {}{}.onnx{}", fmt::join(stems, suffix + ".onnx or "), suffix,
                present.empty() ? ""
                                : fmt::format("; --variant chooses among its models, which are: {}",
                                              fmt::join(present, ", ")));
  }

  fs::path require(const std::string &stem) const {
    fs::path file = find(stem);
    if (file.empty())
      reportMissing({stem});
    return file;
  }

  void readOptimum() {
    Config model = has("config.json") ? config("config.json") : Config();
    Config generation = has("generation_config.json") ? config("generation_config.json") : model;
    readSettings(generation, generation, folder);
    if (folder.start.empty())
      folder.start = model.tokens("decoder_start_token_id");
    if (folder.start.empty())
      folder.start = generation.tokens("bos_token_id");
    if (generation.find("no_timestamps_token_id"))
      readTranscriptStart(generation, folder);
    else
      folder.addsStart = !folder.start.empty();

    bool encodes = model.get<bool>("is_encoder_decoder").value_or(!find("encoder_model").empty());
    if (encodes)
      folder.encoder = require("encoder_model");
    findDecoders(encodes);
    Config text = model.find("text_config") ? model.child("text_config") : model;
    folder.names.vocabulary = text.get<int64_t>("vocab_size");
    folder.names.headSize = text.get<int64_t>("head_dim");
    folder.encoderContext = text.get<int64_t>("max_position_embeddings");
    // T5 has an `n_positions` too, but its positions are relative and have no end.
    for (const char *key : {"max_target_positions", "max_position_embeddings", "n_positions"})
      if (!folder.context && !(encodes && llvm::StringRef(key) == "n_positions"))
        folder.context = text.get<int64_t>(key);
  }

  void findDecoders(bool encodes) {
    if (!encodes)
      folder.decoder = find("model");
    if (folder.decoder.empty())
      folder.decoder = find("decoder_model_merged");
    if (!folder.decoder.empty())
      return;
    folder.decoder = find("decoder_with_past_model");
    if (!folder.decoder.empty())
      folder.firstDecoder = require("decoder_model");
    else
      folder.decoder = find("decoder_model");
    if (folder.decoder.empty())
      reportMissing({encodes ? "decoder_model" : "model", "decoder_model_merged"});
  }

  void readGenAi(const Config &whole) {
    Config model = whole.child("model"), decoder = model.child("decoder");
    for (const char *key : {"embedding", "vision", "speech"})
      if (model.find(key))
        model.refuse(key, "is a further model, which is not supported");
    for (const char *key : {"pipeline", "sliding_window"})
      if (decoder.find(key))
        decoder.refuse(key, "is not supported");
    readSettings(whole.child("search"), model, folder);
    folder.decoder = fileOf(decoder);
    if (model.find("encoder"))
      folder.encoder = fileOf(model.child("encoder"));
    folder.context = model.get<int64_t>("context_length");
    folder.names.vocabulary = model.get<int64_t>("vocab_size");
    folder.names.headSize = decoder.get<int64_t>("head_size");
    readNames(decoder, model.child("encoder"));
  }

  fs::path fileOf(const Config &part) const {
    fs::path file = fs::path(part.get<std::string>("filename").value_or("")).lexically_normal();
    if (file.extension() != ".onnx" || file.is_absolute() || *file.begin() == "..")
      part.refuse("filename", "must name an .onnx file within the folder");
    return require(file.replace_extension());
  }

  /// A key is a role, or ends in `_names` for a pattern with the number of a layer.
  void readNames(const Config &decoder, const Config &encoder) {
    std::map<std::string, std::string> patterns;
    for (const Config &part : {decoder, encoder})
      for (const Config &ports : {part.child("inputs"), part.child("outputs")})
        for (const std::string &key : ports.keys()) {
          std::string name = ports.get<std::string>(key).value_or("");
          if (!key.ends_with("_names"))
            folder.names.usual.emplace(name, key);
          else if (size_t at = name.find("%d");
                   at != std::string::npos && !llvm::is_contained(name, '*'))
            patterns[key] = name.replace(at, 2, "*");
        }
    for (const auto &[key, past] : patterns)
      if (size_t at = key.find("past"); at != std::string::npos)
        if (auto present = patterns.find(std::string(key).replace(at, 4, "present"));
            present != patterns.end())
          folder.names.caches.emplace(folder.names.caches.begin(), past, present->second);
  }

  const fs::path &root;
  std::string suffix;
  Folder folder;
};

} // namespace

Folder readFolder(const fs::path &path, llvm::StringRef variant) {
  return FolderReader(path, variant).read();
}

} // namespace eddy::importer
