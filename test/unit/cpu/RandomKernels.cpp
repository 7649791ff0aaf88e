// Maps, reductions and products of random shapes and strides, against plain loops. The values are
// small integers, so that every order of summation gives the same bits.

#include "test/unit/cpu/Harness.h"

#include <catch2/catch.hpp>
#include <fmt/ranges.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <random>

namespace eddy::codegen::cpu::test {
namespace {

using Numbers = llvm::SmallVector<int64_t>;

constexpr int64_t kMostPoints = 100'000;

struct Operand {
  Numbers sizes, strides;

  bool isEmpty() const { return llvm::is_contained(sizes, 0); }
  /// The distance that negative strides, or all strides, cover.
  int64_t reach(bool backwardsOnly) const {
    int64_t distance = 0;
    for (auto [size, stride] : llvm::zip(sizes, strides))
      distance += stride < 0 || !backwardsOnly ? (size - 1) * std::abs(stride) : 0;
    return isEmpty() ? 0 : distance;
  }
  int64_t offset() const { return reach(true); }
  size_t elements() const { return isEmpty() ? 0 : reach(false) + 1; }
  int64_t at(llvm::ArrayRef<int64_t> point) const {
    return offset() + mlir::linearize(point, strides);
  }
};

Operand dense(const Numbers &sizes) { return {sizes, mlir::computeSuffixProduct(sizes)}; }

enum class Kind { Map, Maximum, Sum, PlaceOfMaximum, Product, PackedProduct };

/// out = combine(left * right) + 1, over the dimensions from `parallel` on. The place of a maximum
/// stands in for the 1.
class Problem {
public:
  Problem(unsigned seed, const Target &target)
      : name(fmt::format("kernel{}", seed)), random(seed), width(target.panelWidth(32)),
        kind(static_cast<Kind>(seed % 6)) {
    do
      drawSizes();
    while (mlir::computeProduct(sizes) > kMostPoints);
    left = drawOperand();
    right = drawOperand();
    if (kind == Kind::Product || kind == Kind::PackedProduct)
      makeProduct();
    out = dense(Numbers(llvm::ArrayRef(sizes).take_front(parallel)));
    writeText();
  }

  void check(LoadedKernels &kernels) {
    auto side = pick({0, 1}) == 0 ? GuardedFloats::Side::Before : GuardedFloats::Side::After;
    GuardedFloats a(left.elements(), side), b(right.elements(), side), c(out.elements(), side);
    for (float &value : llvm::concat<float>(a.values, b.values))
      value = static_cast<float>(pick({-3, -2, -1, 1, 2, 3}));
    std::vector<float> expected = evaluate(a.values, b.values);
    for (int64_t parts : {1, 3}) {
      llvm::fill(c.values, NAN);
      for (int64_t part : llvm::seq(parts))
        kernels.call(name, a.values.data(), b.values.data(), c.values.data(), dynamic.data(), part,
                     parts);
      INFO(text << "in " << parts << " parts, with " << fmt::to_string(fmt::join(dynamic, ", ")));
      CHECK(llvm::equal(c.values, expected));
    }
  }

  std::string name, text;

private:
  int64_t pick(std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  }

  void drawSizes() {
    sizes.clear();
    auto draw = [&](int64_t count) {
      while (count-- > 0) {
        int64_t size = count > 0 ? pick({1, 2, 3, 5, 7}) : pick({1, 3, 4, 8, 13, 32, 37, 70, 300});
        sizes.push_back(random() % 50 == 0 ? 0 : size);
      }
    };
    draw(kind < Kind::Product ? pick({1, 1, 2, 3}) : pick({1, 2, 2, 3, 4}));
    parallel = sizes.size();
    draw(kind == Kind::Map ? 0 : kind == Kind::PlaceOfMaximum ? 1 : pick({1, 1, 1, 2, 3}));
    if (kind >= Kind::Product)
      std::replace(sizes.begin() + parallel, sizes.end(), 0, 1);
  }

  Operand drawOperand() {
    Operand operand = dense(sizes);
    if (pick({0, 0, 0, 1}) != 0)
      std::reverse(operand.strides.begin(), operand.strides.end());
    for (int64_t &stride : operand.strides)
      stride = std::min<int64_t>(stride, 1000) * pick({1, 1, 1, 1, 1, 1, 0, -1, 2});
    return operand;
  }

  void makeProduct() {
    size_t column = parallel - 1;
    batches = column > 1 ? pick({0, 1}) : 0;
    left.strides[column] = 0;
    std::fill(right.strides.begin() + batches, right.strides.begin() + column, 0);
    if (kind != Kind::PackedProduct)
      return;
    Numbers packed(llvm::ArrayRef(sizes).take_front(batches));
    packed.push_back(llvm::divideCeilSigned(sizes[column], width));
    packed.append(sizes.begin() + parallel, sizes.end());
    packed.push_back(width);
    right = dense(packed);
  }

  std::vector<float> evaluate(std::span<float> a, std::span<float> b) const {
    bool isMaximum = kind == Kind::Maximum || kind == Kind::PlaceOfMaximum;
    std::vector<float> result(out.elements(), isMaximum ? -INFINITY : 0);
    std::vector<float> added(out.elements(), kind == Kind::PlaceOfMaximum ? 0 : 1);
    Operand domain = dense(sizes);
    for (int64_t number : llvm::seq<int64_t>(domain.elements())) {
      Numbers point = mlir::delinearize(number, domain.strides), weight = point;
      if (kind == Kind::PackedProduct) {
        weight.erase(weight.begin() + batches, weight.begin() + parallel - 1);
        weight.push_back(weight[batches] % width);
        weight[batches] /= width;
      }
      float term = a[left.at(point)] * b[right.at(weight)];
      int64_t at = out.at(llvm::ArrayRef(point).take_front(parallel));
      if (kind == Kind::PlaceOfMaximum && term > result[at])
        added[at] = static_cast<float>(point.back());
      result[at] = isMaximum ? std::max(result[at], term) : result[at] + term;
    }
    for (auto [value, more] : llvm::zip_equal(result, added))
      value += more;
    return result;
  }

  /// A list of numbers, of which some are read at run time.
  std::string writeList(llvm::ArrayRef<int64_t> numbers, bool allStatic = false) {
    std::vector<std::string> items;
    for (int64_t number : numbers) {
      bool isStatic = allStatic || number == 0 || pick({0, 0, 1}) == 0;
      items.push_back(isStatic ? std::to_string(number) : writeDynamic(number));
    }
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  std::string writeDynamic(int64_t number) {
    text += fmt::format("%at{0} = arith.constant {0} : i64\n"
                        "%n{0} = kernel.load %numbers[%at{0}] : i64\n",
                        dynamic.size());
    dynamic.push_back(number);
    return fmt::format("%n{}", dynamic.size() - 1);
  }

  void writeView(const std::string &buffer, const Operand &operand, bool allStatic = false) {
    std::string strides = writeList(operand.strides, allStatic);
    text += fmt::format("%{0}First = arith.constant {1} : i64\n"
                        "%{0}View = kernel.view %{0} from %{0}First by {2} : !kernel.buffer<f32>\n",
                        buffer, operand.offset(), strides);
  }

  /// The packed weight as the [batch..., columns, terms...] that it stands for.
  Operand unpacked() const {
    Numbers padded = sizes;
    std::fill(padded.begin() + batches, padded.begin() + parallel - 1, 1);
    padded[parallel - 1] = right.sizes[batches] * width;
    Operand weight = dense(padded);
    std::fill(weight.strides.begin() + batches, weight.strides.begin() + parallel - 1, 0);
    return weight;
  }

  static std::string region(size_t loops, const std::string &given, const std::string &ops) {
    auto indices = llvm::map_to_vector(llvm::seq(loops),
                                       [](size_t loop) { return fmt::format("%i{}: i64", loop); });
    return fmt::format("{{\n^bb0({}{}):\n{}\n}}", fmt::join(indices, ", "), given, ops);
  }

  void writeText() {
    text =
        fmt::format("func.func @{0}(%a: {1}, %b: {1}, %c: {1}, %numbers: !kernel.buffer<i64>) "
                    "{2} {{\n%one = arith.constant 1.0 : f32\n",
                    name, "!kernel.buffer<f32>", pick({0, 1}) != 0 ? "attributes {parallel}" : "");
    bool isPacked = kind == Kind::PackedProduct;
    writeView("a", left);
    writeView("b", isPacked ? unpacked() : right, isPacked);
    writeView("c", out);
    std::string loops = writeList(out.sizes);
    std::string terms = writeList(llvm::ArrayRef(sizes).drop_front(parallel), isPacked);
    text += formOf(loops, terms) + "\nreturn\n}\n";
  }

  std::string formOf(const std::string &loops, const std::string &terms) const {
    std::string product = "%x = kernel.read %aView : f32\n%y = kernel.read %bView : f32\n"
                          "%total = arith.mulf %x, %y : f32\n";
    auto finish = [](const char *added) {
      return fmt::format("%result = arith.addf %total, {} : f32\n"
                         "kernel.write %result to %cView : f32\nkernel.yield",
                         added);
    };
    if (kind == Kind::Map)
      return fmt::format("kernel.map {} {}", loops, region(parallel, "", product + finish("%one")));
    if (kind == Kind::PlaceOfMaximum)
      return fmt::format(
          "kernel.reduce {} max, arg_max over {} {} then {}", loops, terms,
          region(sizes.size(), "", product + "kernel.yield %total, %total : f32, f32"),
          region(parallel, ", %total: f32, %at: i64",
                 "%place = arith.sitofp %at : i64 to f32\n" + finish("%place")));
    std::string epilogue = region(parallel, ", %total: f32", finish("%one"));
    if (kind < Kind::Product)
      return fmt::format("kernel.reduce {} {} over {} {} then {}", loops,
                         kind == Kind::Sum ? "add" : "max", terms,
                         region(sizes.size(), "", product + "kernel.yield %total : f32"), epilogue);
    return fmt::format(
        "kernel.contraction {0} over {1} %aView : {2}, %bView : {2} {3} then {4}", loops, terms,
        "!kernel.view<f32>",
        kind == Kind::Product ? "" : fmt::format("encoding <f32, panel = {}>", width), epilogue);
  }

  std::mt19937 random;
  int64_t width;
  Kind kind;
  Numbers sizes, dynamic;
  size_t parallel = 0, batches = 0;
  Operand left, right, out;
};

std::vector<Problem> drawProblems(unsigned count, const Target &target) {
  std::vector<Problem> problems;
  for (unsigned seed : llvm::seq(count))
    problems.emplace_back(seed, target);
  return problems;
}

std::string textOf(const std::vector<Problem> &problems) {
  return llvm::join(llvm::map_range(problems, [](const Problem &p) { return p.text; }), "\n");
}

TEST_CASE("Random kernels agree with plain loops and stay inside their buffers") {
  for (const Target &target : runnableTargets()) {
    CAPTURE(target.cpu, target.vectorBits, target.vectorRegisters);
    std::vector<Problem> problems = drawProblems(120, target);
    LoadedKernels kernels(textOf(problems), target);
    for (Problem &problem : problems)
      problem.check(kernels);
  }
}

TEST_CASE("Kernels compile to the same objects every time, on every kind of processor") {
  for (const Target &target :
       {Target::lookup("x86_64", "skylake-avx512"), Target::lookup("aarch64", "neoverse-n1")}) {
    std::string text = textOf(drawProblems(30, target));
    std::vector<std::string> objects = compileText(text, target);
    CHECK(objects.size() > 1);
    CHECK((objects == compileText(text, target)));
  }
}

} // namespace
} // namespace eddy::codegen::cpu::test
