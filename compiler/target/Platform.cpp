#include "compiler/target/Platform.h"

#include "dialects/support/Error.h"
#include "runtime/embedded/Files.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/TargetParser/Host.h>

namespace eddy {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

std::vector<Platform> listPlatforms() {
  using enum System;
  using Names = std::vector<std::string>;
  Names x86 = {"x86-64-v2", "x86-64-v3", "x86-64-v3+avxvnni", "x86-64-v4", "x86-64-v4+avx512vnni"};
  Names arm = {"generic", "generic+dotprod", "generic+dotprod+i8mm"};
  // The largest region of a Cortex-M's memory map has 1 GiB.
  auto cortexM = [](const std::string &name, const char *runtime, const std::string &cpu) {
    return Platform{name, name, BareMetal, runtime, {}, cpu, {cpu}, kGiB, kGiB};
  };
  return {
      {"x86_64-linux-gnu", "x86_64-unknown-linux-gnu", Linux, "x86_64-linux",
       Names{"x86_64-libc.so", "x86_64-libm.so"}, "x86-64", x86},
      {"aarch64-linux-gnu", "aarch64-unknown-linux-gnu", Linux, "aarch64-linux",
       Names{"aarch64-libc.so", "aarch64-libm.so"}, "generic", arm},
      {"x86_64-linux-musl", "x86_64-unknown-linux-musl", Linux, "x86_64-linux",
       Names{"x86_64-musl.so"}, "x86-64", x86},
      {"aarch64-linux-musl", "aarch64-unknown-linux-musl", Linux, "aarch64-linux",
       Names{"aarch64-musl.so"}, "generic", arm},
      // An image has at most 2 GiB, code included.
      {.name = "x86_64-windows",
       .triple = "x86_64-pc-windows-msvc",
       .system = Windows,
       .runtime = "windows",
       .libraries = {"windows.a"},
       .baseline = "x86-64",
       .portable = x86,
       .embeddedBytes = 3 * kGiB / 2},
      // Browsers take modules of up to 1 GiB, code included.
      {.name = "wasm32",
       .triple = "wasm32-unknown-wasip1",
       .system = Wasm,
       .runtime = "wasm",
       .libraries = {"wasm-printf.a", "wasm-libc.a", "wasm-builtins.a"},
       .baseline = "generic+simd128",
       .portable = {"generic+simd128"},
       .memoryBytes = 4 * kGiB,
       .tensorBytes = 2 * kGiB,
       .embeddedBytes = kGiB - kGiB / 32},
      // On both, double precision is an option of the chip's maker.
      cortexM("thumbv7em-none-eabihf", "armv7em", "cortex-m7+nofp64"),
      cortexM("thumbv8.1m.main-none-eabihf", "armv8.1m", "cortex-m55+nofp64"),
  };
}

/// Build systems spell a platform with a vendor, and people without its system.
bool spells(const llvm::Triple &given, const llvm::Triple &known) {
  bool isAnyWindows = known.isOSWindows() && given.isOSWindows();
  bool namesSystem = !given.getOSName().empty() || !given.getEnvironmentName().empty();
  bool sameSystem = given.getOS() == known.getOS() ||
                    (known.isWasm() && llvm::is_contained({"unknown", ""}, given.getOSName()));
  return given.getArch() == known.getArch() && given.getSubArch() == known.getSubArch() &&
         (isAnyWindows || !namesSystem ||
          (sameSystem && (given.getEnvironmentName().empty() ||
                          given.getEnvironment() == known.getEnvironment())));
}

} // namespace

const std::vector<Platform> &Platform::all() {
  static const std::vector<Platform> kPlatforms = listPlatforms();
  return kPlatforms;
}

const Platform &Platform::lookup(const std::string &name) {
  llvm::Triple given(llvm::Triple::normalize(name.empty() ? llvm::sys::getProcessTriple() : name));
  for (const Platform &platform : all())
    if (spells(given, llvm::Triple(llvm::Triple::normalize(platform.triple))))
      return platform;
  throw Error("unknown target '{}': the targets are {}", name,
              fmt::join(llvm::map_range(all(), std::mem_fn(&Platform::name)), ", "));
}

std::string_view Platform::runtimeObject() const { return runtime::embeddedFile(runtime + ".o"); }

runtime::Layout Platform::layout() const {
  llvm::LLVMContext context;
  auto module =
      llvm::cantFail(llvm::parseBitcodeFile({runtime::embeddedFile(runtime + ".bc"), ""}, context));
  const llvm::Constant *stated = module->getNamedGlobal("eddy_layout")->getInitializer();
  std::array<int64_t, sizeof(runtime::Layout) / sizeof(int64_t)> fields{};
  for (auto [index, field] : llvm::enumerate(fields))
    field = stated->getAggregateElement(index)->getUniqueInteger().getSExtValue();
  return std::bit_cast<runtime::Layout>(fields);
}

uint16_t Platform::elfMachine() const {
  return llvm::Triple(triple).isX86() ? llvm::ELF::EM_X86_64 : llvm::ELF::EM_AARCH64;
}

} // namespace eddy
