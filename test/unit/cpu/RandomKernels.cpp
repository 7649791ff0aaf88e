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

enum class Kind { Map, Maximum, Sum, Product, PackedProduct };

/// out = combine(left * right) + 1, over the dimensions from `parallel` on.
class Problem {
public:
  Problem(unsigned seed, const Target &target)
      : name(fmt::format("kernel{}", seed)), random(seed), width(target.panelWidth(32)),
        kind(static_cast<Kind>(seed % 5)) {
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
    draw(kind < Kind::Product ? pick({0, 1, 2, 3}) : pick({1, 2, 2, 3, 4}));
    parallel = sizes.size();
    draw(kind == Kind::Map ? 0 : pick({1, 1, 1, 2, 3}));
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
    // Panels of any other width are read element by element.
    width = pick({width, width, width, width, 3});
    Numbers packed(llvm::ArrayRef(sizes).take_front(batches));
    packed.push_back(llvm::divideCeilSigned(sizes[column], width));
    packed.append(sizes.begin() + parallel, sizes.end());
    packed.push_back(width);
    right = dense(packed);
  }

  std::vector<float> evaluate(std::span<float> a, std::span<float> b) const {
    std::vector<float> result(out.elements(), kind == Kind::Maximum ? -INFINITY : 0);
    Operand domain = dense(sizes);
    for (int64_t number : llvm::seq<int64_t>(domain.elements())) {
      Numbers point = mlir::delinearize(number, domain.strides), weight = point;
      if (kind == Kind::PackedProduct) {
        weight.erase(weight.begin() + batches, weight.begin() + parallel - 1);
        weight.push_back(weight[batches] % width);
        weight[batches] /= width;
      }
      float term = a[left.at(point)] * b[right.at(weight)];
      float &total = result[out.at(llvm::ArrayRef(point).take_front(parallel))];
      total = kind == Kind::Maximum ? std::max(total, term) : total + term;
    }
    for (float &value : result)
      value += 1;
    return result;
  }

  /// Writes a view whose sizes and strides are partly read at run time, and returns its type.
  std::string writeView(const std::string &buffer, const Operand &operand, bool allStatic) {
    std::vector<std::string> values[2], types[2];
    for (auto [list, numbers] : llvm::enumerate(std::array{operand.sizes, operand.strides})) {
      for (int64_t number : numbers) {
        bool isStatic = allStatic || number == 0 || pick({0, 0, 1}) == 0;
        types[list].push_back(isStatic ? std::to_string(number) : "?");
        values[list].push_back(isStatic ? std::to_string(number) : writeDynamic(number));
      }
    }
    types[0].push_back("f32");
    std::string type =
        fmt::format("memref<{}, strided<[{}], offset: {}>>", fmt::join(types[0], "x"),
                    fmt::join(types[1], ", "), operand.offset());
    text += fmt::format("%{0}View = memref.reinterpret_cast %{0} to offset: [{1}], sizes: [{2}], "
                        "strides: [{3}] : memref<?xf32> to {4}\n",
                        buffer, operand.offset(), fmt::join(values[0], ", "),
                        fmt::join(values[1], ", "), type);
    return type;
  }

  std::string writeDynamic(int64_t number) {
    text += fmt::format("%at{0} = arith.constant {0} : index\n"
                        "%n{0} = memref.load %numbers[%at{0}] : memref<?xi64>\n"
                        "%index{0} = arith.index_cast %n{0} : i64 to index\n",
                        dynamic.size());
    dynamic.push_back(number);
    return fmt::format("%index{}", dynamic.size() - 1);
  }

  static std::string dims(size_t begin, size_t end, const char *suffix = "") {
    std::string list;
    for (size_t dim : llvm::seq(begin, end))
      list += fmt::format("d{}{}", dim, dim + 1 < end ? ", " : suffix);
    return list;
  }

  std::string attributes(size_t rank, std::initializer_list<std::string> subscripts) const {
    std::vector<std::string> maps, iterators(parallel, R"("parallel")");
    iterators.resize(rank, R"("reduction")");
    for (const std::string &subscript : subscripts)
      maps.push_back(fmt::format("affine_map<({}) -> ({})>", dims(0, rank), subscript));
    return fmt::format("{{indexing_maps = [{}], iterator_types = [{}]}}", fmt::join(maps, ", "),
                       fmt::join(iterators, ", "));
  }

  void writeText() {
    text = fmt::format("func.func @{}(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, "
                       "%numbers: memref<?xi64>) {} {{\n%one = arith.constant 1.0 : f32\n",
                       name, pick({0, 1}) != 0 ? "attributes {parallel}" : "");
    std::string a = writeView("a", left, false);
    std::string b = writeView("b", right, kind == Kind::PackedProduct);
    std::string c = writeView("c", out, false);
    std::string all = dims(0, sizes.size()), weights = all, kept = dims(0, parallel);
    if (kind == Kind::PackedProduct)
      weights = fmt::format("{0}d{1} floordiv {2}, {3}, d{1} mod {2}", dims(0, batches, ", "),
                            parallel - 1, width, dims(parallel, sizes.size()));
    if (kind != Kind::Map)
      text += fmt::format("%identity = arith.constant {} : f32\n"
                          "linalg.fill ins(%identity : f32) outs(%cView : {})\n",
                          kind == Kind::Maximum ? "0xFF800000" : "0.0", c);
    text += fmt::format(R"(linalg.generic {} ins(%aView, %bView : {}, {}) outs(%cView : {}) {{
      ^bb0(%x: f32, %y: f32, %total: f32):
        %term = arith.mulf %x, %y : f32
        %next = arith.{} {}, %term : f32
        linalg.yield %next : f32
      }}
      )",
                        attributes(sizes.size(), {all, weights, kept}), a, b, c,
                        kind == Kind::Maximum ? "maximumf" : "addf",
                        kind == Kind::Map ? "%one" : "%total");
    if (kind != Kind::Map)
      text += fmt::format(R"(linalg.generic {} outs(%cView : {}) {{
        ^bb0(%total: f32):
          %result = arith.addf %total, %one : f32
          linalg.yield %result : f32
        }}
        )",
                          attributes(parallel, {kept}), c);
    text += "return\n}\n";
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
    std::vector<Problem> problems = drawProblems(100, target);
    LoadedKernels kernels(textOf(problems), target);
    for (Problem &problem : problems)
      problem.check(kernels);
  }
}

TEST_CASE("Kernels compile to the same objects every time, on every kind of processor") {
  for (const Target &target :
       {Target::lookup("x86_64", "skylake-avx512"), Target::lookup("aarch64", "neoverse-n1")}) {
    std::string text = textOf(drawProblems(25, target));
    std::vector<std::string> objects = compileText(text, target);
    CHECK(objects.size() > 1);
    CHECK((objects == compileText(text, target)));
  }
}

} // namespace
} // namespace eddy::codegen::cpu::test
