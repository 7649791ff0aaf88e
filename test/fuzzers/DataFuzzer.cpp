// Binary files: .npy, .npz, .pb, weights, a library's description, and the WAV files of the
// example.
#include "compiler/artifact/Description.h"
#include "runtime/core/Context.h"
#include "runtime/os/hosted/WeightFile.h"
#include "test/fuzzers/Fuzzing.h"
#include "tools/eddyc/data/Elements.h"
#include "tools/eddyc/data/Npy.h"
#include "tools/eddyc/data/Npz.h"
#include "tools/eddyc/data/Protobuf.h"
#include "tools/eddyc/render/Plan.h"

extern "C" {
#include "docs/examples/silero/wav.h"
}

namespace eddy::fuzz {
namespace {

using namespace cli;
using llvm::StringRef;

/// Reads every element.
std::string textOf(const eddy_value &value) {
  std::string text = value.kind == EDDY_TENSOR ? typeText(value) : "items";
  for (const eddy_value &item : std::span(value.items, value.count))
    text += textOf(item);
  if (value.kind == EDDY_TENSOR && value.type != EDDY_COMPLEX64 && value.type != EDDY_COMPLEX128)
    for (int64_t index : llvm::seq(elementCount(value)))
      text += elementText(value, index);
  return text;
}

void readNpy(StringRef bytes) {
  if (!isNpy(bytes))
    return;
  Values values;
  eddy_value tensor = decodeNpy(bytes, values);
  std::string text = textOf(tensor);
  if (std::optional<std::string> saved = encodeNpy(tensor))
    expect(textOf(decodeNpy(*saved, values)) == text, "a saved .npy reads the same");
}

void readNpz(StringRef bytes) {
  Npz archive(llvm::MemoryBuffer::getMemBufferCopy(bytes));
  for (const auto &[name, place] : archive.arrays())
    readNpy(archive.read(place)->getBuffer());
}

template <int32_t Kind, bool IsOptional>
void readProtobuf(StringRef bytes) {
  eddy_port port{.name = "x", .kind = Kind, .optional = IsOptional, .type = EDDY_FLOAT32};
  Values values;
  eddy_value value = decodeProtobuf(bytes, port, values);
  expect(textOf(decodeProtobuf(encodeProtobuf(value, "x"), port, values)) == textOf(value),
         "a saved .pb reads the same");
}

void mapWeights(StringRef bytes) {
  static constexpr runtime::WeightHeader kHeader{.bytes = 16, .identifier = {1, 2}};
  StringRef header(reinterpret_cast<const char *>(&kHeader), sizeof kHeader);
  constexpr StringRef kWeights = "sixteen letters!";
  runtime::ExpectedWeights expected{kHeader,
                                    runtime::checksumOf(kWeights.data(), kWeights.size(), 0)};
  runtime::Variant variant{.features = ","};
  runtime::Model model{.variants = &variant, .variantCount = 1, .expectedWeights = &expected};
  std::string path = scratchFile("weights", bytes);
  eddy_options options = eddy_default_options();
  options.weights_path = path.c_str();
  runtime::Context *context = nullptr;
  eddy_status status = eddy_rt_create(&model, &options, &context);
  if (bytes.consume_front(header) && bytes == kWeights)
    expect(status == EDDY_OK && bytes == StringRef(context->weights, kHeader.bytes),
           "the library's own weights are mapped");
  else
    expect(status == EDDY_INVALID_WEIGHTS, "other weights are refused");
  eddy_rt_destroy(context);
}

void renderDescription(StringRef text) {
  Plan plan = Plan::from(artifact::parseDescription(text));
  renderText(plan);
  renderDot(plan);
}

void readWav(StringRef bytes) {
  std::string copy = bytes.str();
  FILE *file = fmemopen(copy.data(), copy.size(), "r");
  wav_reader wav = wav_open(file);
  std::array<float, 16> samples{};
  size_t total = 0;
  while (size_t count = wav.error ? 0 : wav_read(&wav, samples.data(), samples.size()))
    total += count;
  expect(total <= bytes.size(), "each sample comes from the file");
  std::fclose(file);
}

constexpr Parser kParsers[] = {{'n', readNpy},
                               {'t', readProtobuf<EDDY_TENSOR, false>},
                               {'T', readProtobuf<EDDY_TENSOR, true>},
                               {'s', readProtobuf<EDDY_SEQUENCE, false>},
                               {'S', readProtobuf<EDDY_SEQUENCE, true>},
                               {'m', readProtobuf<EDDY_MAP_BY_STRING, false>},
                               {'M', readProtobuf<EDDY_MAP_SEQUENCE_BY_INT64, false>},
                               {'z', readNpz},
                               {'w', mapWeights},
                               {'d', renderDescription},
                               {'a', readWav}};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  return dispatch(kParsers, {data, size});
}

} // namespace eddy::fuzz
