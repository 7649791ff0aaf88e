// The settings of `generate` in transformers. onnxruntime-genai has some of them, by the same
// names.

#include "compiler/frontend/generator/Folder.h"

#include <llvm/Support/FormatVariadic.h>

namespace eddy::importer {
namespace {

using generation::EarlyStopping;
using generation::Tokens;
using llvm::json::Value;

/// Those that change the tokens and are not built, unless they have the value that does nothing.
void refuseUnsupported(const Config &search) {
  const std::pair<llvm::StringRef, Value> unsupported[] = {
      {"batch_size", 1},
      {"blank_penalty", 0},
      {"compression_ratio_threshold", nullptr},
      {"constraints", nullptr},
      {"diversity_penalty", 0},
      {"dola_layers", nullptr},
      {"encoder_no_repeat_ngram_size", 0},
      {"encoder_repetition_penalty", 1},
      {"epsilon_cutoff", 0},
      {"eta_cutoff", 0},
      {"exponential_decay_length_penalty", nullptr},
      {"force_words_ids", nullptr},
      {"guidance_scale", 1},
      {"logprob_threshold", nullptr},
      {"max_time", nullptr},
      {"no_speech_threshold", nullptr},
      {"num_beam_groups", 1},
      {"num_return_sequences", 1},
      {"penalty_alpha", 0},
      {"random_seed", -1},
      {"remove_invalid_values", false},
      {"return_timestamps", false},
      {"sequence_bias", nullptr},
      {"stop_strings", nullptr},
      {"token_healing", false},
      {"top_h", nullptr},
      {"typical_p", 1},
      {"watermarking_config", nullptr}};
  for (const auto &[key, neutral] : unsupported)
    if (const Value *value = search.find(key); value && *value != neutral)
      search.refuse(key, llvm::formatv("is {0}, which is not supported", *value).str());
  if (search.find("forced_decoder_ids") && !search.find("no_timestamps_token_id"))
    search.refuse("forced_decoder_ids", "is not supported; give decoder_input_ids to each run");
}

EarlyStopping earlyStoppingOf(const Config &search) {
  if (const Value *value = search.find("early_stopping"); value && *value == "never")
    return EarlyStopping::Never;
  return search.get<bool>("early_stopping").value_or(false) ? EarlyStopping::WhenEnough
                                                            : EarlyStopping::WhenUnlikely;
}

std::optional<int64_t> countOf(const Config &search, llvm::StringRef key) {
  std::optional<int64_t> count = search.get<int64_t>(key);
  if (count && (*count < 0 || *count > INT32_MAX))
    search.refuse(key, "is negative or too large");
  return count;
}

int64_t tokenFor(const Config &generation, llvm::StringRef key, const Config &table,
                 const std::string &name) {
  std::optional<int64_t> token = table.get<int64_t>(name);
  if (!token)
    generation.refuse(key, fmt::format("must be one of {}", fmt::join(table.keys(), " ")));
  return *token;
}

} // namespace

void readSettings(const Config &search, const Config &tokens, Folder &folder) {
  refuseUnsupported(search);
  folder.settings = {
      .endTokens = tokens.tokens("eos_token_id"),
      .suppressed = search.tokens("suppress_tokens"),
      .suppressedAtFirst = search.tokens("begin_suppress_tokens"),
      .badWords = search.get<std::vector<Tokens>>("bad_words_ids").value_or(std::vector<Tokens>()),
      .forcedFirst = search.tokens("forced_bos_token_id"),
      .forcedLast = search.tokens("forced_eos_token_id"),
      .noRepeatNgramSize = countOf(search, "no_repeat_ngram_size").value_or(0),
      .minP = search.get<double>("min_p").value_or(0),
      .earlyStopping = earlyStoppingOf(search),
      .renormalises = search.get<bool>("renormalize_logits").value_or(false)};
  if (!(folder.settings.minP >= 0 && folder.settings.minP <= 1))
    search.refuse("min_p", "must lie between 0 and 1");
  bool samples = search.get<bool>("do_sample").value_or(false);
  folder.defaults = {.maxNewTokens = countOf(search, "max_new_tokens"),
                     .minNewTokens = countOf(search, "min_new_tokens"),
                     .maxLength = countOf(search, "max_length"),
                     .minLength = countOf(search, "min_length"),
                     .topK = countOf(search, "top_k").value_or(50),
                     .beams = countOf(search, "num_beams").value_or(1),
                     .temperature = samples ? search.get<double>("temperature").value_or(1) : 0,
                     .topP = search.get<double>("top_p").value_or(1),
                     .repetitionPenalty = search.get<double>("repetition_penalty").value_or(1),
                     .lengthPenalty = search.get<double>("length_penalty").value_or(1)};
  folder.start = tokens.tokens("decoder_start_token_id");
}

void readTranscriptStart(const Config &generation, Folder &folder) {
  Config languages = generation.child("lang_to_id"), tasks = generation.child("task_to_id");
  auto language = generation.get<std::string>("language"),
       task = generation.get<std::string>("task");
  // The tokens after the first. A language that is left open is detected.
  std::vector<std::optional<int64_t>> rest;
  if (!language && !task) {
    using Forced = std::vector<std::vector<std::optional<int64_t>>>;
    for (const auto &pair : generation.get<Forced>("forced_decoder_ids").value_or(Forced())) {
      if (pair.size() != 2 || pair[0] != std::ssize(rest) + 1 || (!pair[1] && !rest.empty()))
        generation.refuse("forced_decoder_ids", "must give a token for each place from 1 on");
      rest.push_back(pair[1]);
    }
  }
  if (language) {
    std::string name = language->starts_with("<|") ? *language : "<|" + *language + "|>";
    rest = {tokenFor(generation, "language", languages, name)};
  } else if (rest.empty() && !languages.keys().empty()) {
    rest.emplace_back();
  }
  if (task || (language && !tasks.keys().empty()))
    rest.emplace_back(tokenFor(generation, "task", tasks, task.value_or("transcribe")));
  if (auto plain = generation.get<int64_t>("no_timestamps_token_id");
      rest.empty() || rest.back() != plain)
    rest.push_back(plain);

  bool detects = !rest[0] && !languages.keys().empty();
  if (detects)
    for (const std::string &name : languages.keys())
      folder.settings.languages.push_back(tokenFor(generation, "lang_to_id", languages, name));
  for (const std::optional<int64_t> &token : rest)
    if (token)
      (detects ? folder.settings.afterLanguage : folder.start).push_back(*token);
}

} // namespace eddy::importer
