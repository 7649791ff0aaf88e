// What a generator's folder holds, as onnxruntime-genai's builder or Optimum leaves it.
#pragma once

#include "compiler/frontend/generator/Config.h"
#include "compiler/frontend/onnx/generation/Decoder.h"
#include "compiler/frontend/onnx/generation/Settings.h"

namespace eddy::importer {

/// What a run takes for the options that it is not given.
struct Defaults {
  std::optional<int64_t> maxNewTokens, minNewTokens;
  /// With the prompt. They count where the two above are absent.
  std::optional<int64_t> maxLength, minLength;
  int64_t topK, beams;
  double temperature, topP, repetitionPenalty, lengthPenalty;
};

struct Folder {
  /// Within the folder. Only `decoder` is never empty.
  std::filesystem::path encoder, firstDecoder, decoder;
  std::vector<std::filesystem::path> configs;
  generation::Names names;

  generation::Settings settings;
  Defaults defaults;
  /// The most tokens that the decoder takes, and that the encoder does.
  std::optional<int64_t> context, encoderContext;
  /// What an encoder's decoder starts with. If this is empty, each run must say.
  generation::Tokens start;
  /// Whether the first of those is put before `decoder_input_ids` that lack it.
  bool addsStart = false;
};

/// Throws an `Error` that names any file that is missing and any setting that is not supported.
Folder readFolder(const std::filesystem::path &path, llvm::StringRef variant);

// In Settings.cpp.
/// `search` has transformers' settings, and `tokens` has the special tokens among them.
void readSettings(const Config &search, const Config &tokens, Folder &folder);
/// For a decoder that starts from a language and a task, as Whisper's does.
void readTranscriptStart(const Config &generation, Folder &folder);

} // namespace eddy::importer
