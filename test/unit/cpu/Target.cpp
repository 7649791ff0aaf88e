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
  CHECK(target.baseline().platform == target.platform);
}

TEST_CASE("Processors come best first, once each, and share a width of panels") {
  Processors all = Processors::lookup("x86_64", {"x86-64-v3", "x86-64", "portable"});
  std::vector<std::string> names;
  for (const Target &target : all)
    names.push_back(target.cpu + target.changes);
  CHECK(names == std::vector<std::string>{"x86-64-v4+avx512vnni", "x86-64-v4", "x86-64-v3+avxvnni",
                                          "x86-64-v3", "x86-64-v2", "x86-64"});
  CHECK(all.panelBits() == 512);
  CHECK(all[0].addsOnlyByteProductsTo(all[1]));
  CHECK_FALSE(all[1].addsOnlyByteProductsTo(all[0]));
  CHECK_FALSE(all[1].addsOnlyByteProductsTo(all[3]));
}

TEST_CASE("Targets go by the names that build systems have for them") {
  for (auto [spelled, name] : {std::pair("aarch64", "aarch64-linux-gnu"),
                               {"x86_64-alpine-linux-musl", "x86_64-linux-musl"},
                               {"x86_64-pc-windows-msvc", "x86_64-windows"},
                               {"x86_64-w64-mingw32", "x86_64-windows"},
                               {"wasm32-unknown-unknown", "wasm32"}})
    CHECK(Platform::lookup(spelled).name == name);
  for (const Platform &platform : Platform::all())
    CHECK(&Platform::lookup(platform.name) == &platform);
  for (const char *unknown : {"thumbv7em-none-eabi", "aarch64-windows", "aarch64-linux-android"})
    CHECK_THROWS_WITH(Platform::lookup(unknown), Catch::Contains(unknown));
}

TEST_CASE("Layouts are those of the target") {
  CHECK(Platform::lookup("aarch64").layout().slotRank == 16);
  CHECK(Platform::lookup("wasm32").layout().slotRank == 8);
  CHECK(Platform::lookup("thumbv7em-none-eabihf").layout().pointer == 4);
}

TEST_CASE("Unknown targets and processors are refused by name") {
  CHECK_THROWS_WITH(Target::lookup("riscv64-linux-gnu", "native"), Catch::Contains("riscv64"));
  CHECK_THROWS_WITH(Target::lookup("x86_64-apple-macos", "native"), Catch::Contains("macos"));
  CHECK_THROWS_WITH(Target::lookup("x86_64", "i386"), Catch::Contains("i386"));
  CHECK_THROWS_WITH(Target::lookup("aarch64", "haswell"), Catch::Contains("haswell"));
}

} // namespace
} // namespace eddy::codegen::cpu
