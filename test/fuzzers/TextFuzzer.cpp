// Text: patterns, strings and numbers at run time, option values, equations, .onnxtxt and .mlir.
#include "compiler/frontend/mlir/MlirInput.h"
#include "compiler/frontend/onnx/model/ModelFile.h"
#include "compiler/frontend/onnx/operators/strings/Automaton.h"
#include "runtime/core/Context.h"
#include "runtime/routines/NumberText.h"
#include "runtime/routines/Patterns.h"
#include "runtime/routines/Text.h"
#include "test/fuzzers/Fuzzing.h"
#include "tools/eddyc/Arguments.h"

#include <onnx/defs/parser.h>

namespace eddy::fuzz {
namespace {

using namespace runtime;
using llvm::StringRef;

/// Calls `body` as a model's main function, with a handle of `text`.
void duringRun(StringRef text, llvm::function_ref<void(Context &, int64_t)> body) {
  static constexpr int64_t kZeros[] = {0, 0};
  static llvm::function_ref<void(Context &)> current;
  auto main = [&](Context &context) {
    body(context, eddy_rt_intern(context, {text.data(), text.size()}));
  };
  current = main;
  Variant variant{",", [](State *state, const Slot *, Slot *) { current(contextOf(state)); }};
  Model model{.variants = &variant, .variantCount = 1, .strings = {1, kZeros, "", kZeros}};
  Context *context = nullptr;
  eddy_rt_create(&model, nullptr, &context);
  expect(eddy_rt_run(context, nullptr, nullptr) == EDDY_OK, "routines on strings do not fail");
  eddy_rt_destroy(context);
}

/// A pattern, and on the next line a text.
void matchPattern(StringRef input) {
  // Longer patterns are refused only after seconds.
  constexpr size_t kLongestPattern = 48;
  auto [pattern, text] = input.split('\n');
  std::vector<int32_t> table =
      importer::buildAutomaton(importer::parseRegex(pattern.take_front(kLongestPattern)));
  duringRun(text, [&](Context &context, int64_t handle) {
    bool matches = false;
    const auto *automaton = reinterpret_cast<const runtime::Automaton *>(table.data());
    eddy_rt_string_match(&context, &handle, 1, automaton, &matches);
    for (int64_t separators : {0, 1}) {
      int64_t count = 0;
      eddy_rt_string_count_tokens(&context, &handle, 1, automaton, separators, 1, &count);
    }
  });
}

template <typename Number, auto Parse, auto Format>
void readNumber(StringRef text) {
  duringRun(text, [](Context &context, int64_t handle) {
    auto respell = [&](int64_t spelling) {
      Number number = 0;
      int64_t failure = 0;
      Parse(&context, &spelling, 1, &number, &failure);
      Format(&context, &number, 1, &spelling);
      return failure < 0 ? spelling : 0;
    };
    int64_t written = respell(handle);
    expect(respell(written) == written, "a number that was written reads the same");
  });
}

/// A delimiter, and on the next line a text.
void splitString(StringRef input) {
  auto [delimiter, text] = input.split('\n');
  duringRun(text, [&](Context &context, int64_t handle) {
    static constexpr Replacement kTable[] = {{'i', 0x130}, {0x250, 0x2C6F}};
    eddy_rt_string_replace(&context, &handle, 1, kTable, std::ssize(kTable), &handle);
    int64_t between = eddy_rt_intern(context, {delimiter.data(), delimiter.size()});
    for (int64_t splits : {int64_t{0}, int64_t{2}, INT64_MAX}) {
      int64_t count = 0;
      eddy_rt_string_count_parts(&context, &handle, 1, between, splits, &count);
      auto parts = std::make_unique<int64_t[]>(count);
      eddy_rt_string_split(&context, &handle, 1, between, splits, count, parts.get());
    }
  });
}

onnx::ModelProto modelOf(const char *graph) {
  std::string text = fmt::format(R"(<ir_version: 10, opset_import: ["": 23]> main {})", graph);
  onnx::ModelProto model;
  expect(onnx::OnnxParser::Parse(model, text.c_str()).IsOK(), "the fuzzer's own model is valid");
  return model;
}

void import(const onnx::ModelProto &model, const InputOptions &options = {}) {
  expectValid(importOnnx(scratchFile("model.onnx", model.SerializeAsString()), options, {},
                         sharedContext()));
}

/// An element type's number as a byte, and then the values of --shape, --dim and --bind, by line.
void applyOptions(StringRef input) {
  static onnx::ModelProto model =
      modelOf("(float[n, m] x) => (int64[2] y) { copy = Identity(x) y = Shape(copy) }");
  if (input.empty())
    return;
  model.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(
      input.front());
  auto [shapeText, rest] = input.drop_front().split('\n');
  auto [sizeText, elements] = rest.split('\n');
  InputOptions options;
  if (auto shape = cli::parseShape(shapeText))
    options.shapes["x"] = *shape;
  if (std::optional<int64_t> size = cli::parseSize(sizeText))
    options.dims["n"] = *size;
  if (!elements.empty())
    options.bindings["x"] = elements;
  import(model, options);
}

void readCustomOperator(StringRef text) { parseCustomOperator(text.str()); }

void expandEquation(StringRef equation) {
  static onnx::ModelProto model = modelOf(R"((float[n, 2, 2] a, float[2, m] b) => (float[] y) {
    y = Einsum<equation = "">(a, b) })");
  model.mutable_graph()->mutable_node(0)->mutable_attribute(0)->set_s(equation.str());
  import(model);
}

void readOnnxText(StringRef text) { importer::readModelFile(scratchFile("model.onnxtxt", text)); }

void readProgram(StringRef text) {
  expectValid(readMlir(scratchFile("program.mlir", text), {}, sharedContext()));
}

constexpr Parser kParsers[] = {
    {'r', matchPattern},
    {'f', readNumber<double, eddy_rt_parse_double, eddy_rt_format_double>},
    {'i', readNumber<int64_t, eddy_rt_parse_int64, eddy_rt_format_int64>},
    {'s', splitString},
    {'o', applyOptions},
    {'c', readCustomOperator},
    {'e', expandEquation},
    {'t', readOnnxText},
    {'m', readProgram}};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  return dispatch(kParsers, {data, size});
}

} // namespace eddy::fuzz
