#include "compiler/target/Target.h"

#include <catch2/catch.hpp>

namespace eddy::codegen::cpu {
namespace {

TEST_CASE("Panels follow the vector registers") {
  CHECK(Target::lookup("x86_64", "x86-64").panelWidth(32) == 8);
  CHECK(Target::lookup("x86_64-linux-gnu", "haswell").panelWidth(32) == 16);
  CHECK(Target::lookup("x86_64", "znver4").panelWidth(32) == 32);
  CHECK(Target::lookup("x86_64", "znver4").panelWidth(64) == 16);
  CHECK(Target::lookup("aarch64-unknown-linux-gnu", "neoverse-n1").panelWidth(32) == 16);
}

TEST_CASE("The baseline drops every extension") {
  Target target = Target::lookup("x86_64", "znver4");
  CHECK(target.hasFeature("avx"));
  CHECK_FALSE(target.baseline().hasFeature("avx"));
  CHECK(target.baseline().triple == target.triple);
}

TEST_CASE("Unknown targets and processors are refused by name") {
  CHECK_THROWS_WITH(Target::lookup("riscv64-linux-gnu", "native"), Catch::Contains("riscv64"));
  CHECK_THROWS_WITH(Target::lookup("x86_64-apple-macos", "native"), Catch::Contains("macos"));
  CHECK_THROWS_WITH(Target::lookup("x86_64", "i386"), Catch::Contains("i386"));
  CHECK_THROWS_WITH(Target::lookup("aarch64", "haswell"), Catch::Contains("haswell"));
}

} // namespace
} // namespace eddy::codegen::cpu
