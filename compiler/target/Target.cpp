#include "compiler/target/Target.h"

#include "dialects/support/Error.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <mutex>

namespace eddy {
namespace {

const llvm::Target &findBackEnd(const llvm::Triple &triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
#define EDDY_INITIALIZE(name)                                                                      \
  LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(),                              \
      LLVMInitialize##name##TargetMC(), LLVMInitialize##name##AsmPrinter()
    EDDY_INITIALIZE(X86);
    EDDY_INITIALIZE(AArch64);
    EDDY_INITIALIZE(ARM);
    EDDY_INITIALIZE(WebAssembly);
#undef EDDY_INITIALIZE
  });
  std::string message;
  return *llvm::TargetRegistry::lookupTarget(triple, message);
}

std::unique_ptr<llvm::MCSubtargetInfo> describe(const llvm::Triple &triple, llvm::StringRef cpu,
                                                llvm::StringRef changes) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      findBackEnd(triple).createMCSubtargetInfo(triple, cpu, changes));
}

/// A hypervisor may hide features that the processor's name implies, so absences count too.
std::string spell(const llvm::StringMap<bool> &states) {
  std::vector<std::string> features;
  for (const auto &feature : states)
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

void parseProcessor(Target &target, const llvm::Triple &triple, llvm::StringRef name) {
  llvm::SmallVector<llvm::StringRef> parts;
  name.split(parts, '+');
  target.cpu = parts.front();
  auto known = describe(triple, llvm::StringRef(target.platform->baseline).split('+').first, "");
  if (!known->isCPUStringValid(target.cpu) ||
      (triple.isX86() && llvm::X86::parseArchX86(target.cpu, true) == llvm::X86::CK_None))
    throw Error("unknown processor '{}' for {}", target.cpu, target.platform->name);
  auto isFeature = [&](llvm::StringRef feature) {
    return llvm::any_of(known->getAllProcessorFeatures(),
                        [&](const auto &each) { return feature == each.Key; });
  };
  std::vector<std::string> changes;
  if (triple.isAArch64())
    changes.emplace_back("+neon");
  for (llvm::StringRef feature : llvm::drop_begin(parts)) {
    bool isTakenAway = !isFeature(feature) && feature.consume_front("no");
    if (!isFeature(feature))
      throw Error("unknown feature '{}' for {}", feature.str(), target.platform->name);
    changes.push_back((isTakenAway ? "-" : "+") + feature.str());
  }
  target.changes = llvm::join(changes, ",");
}

/// The features without which the platform's runtime, or its way to pass floats, cannot work.
std::vector<std::string> requiredFeatures(const llvm::Triple &triple) {
  if (triple.isX86())
    return {"sse2"};
  if (triple.isAArch64())
    return {"neon"};
  if (triple.isWasm())
    return {"bulk-memory", "nontrapping-fptoint", "sign-ext"};
  if (triple.getSubArch() == llvm::Triple::ARMSubArch_v7em)
    return {"mclass", "dsp", "vfp4d16sp"};
  return {"mclass", "v8.1m.main", "fp-armv8d16sp"};
}

Target withSanitizer(Target target) {
  llvm::StringRef setting = std::getenv("EDDYC_SANITIZE");
  if (setting.empty())
    return target;
  auto [name, path] = setting.split(':');
  auto runtime = llvm::MemoryBuffer::getFile(path);
  if (!runtime || (name != "address" && name != "thread"))
    throw Error("EDDYC_SANITIZE must be address:FILE or thread:FILE, with a runtime's object file");
  target.sanitizer = name == "address" ? Sanitizer::Address : Sanitizer::Thread;
  target.sanitizedRuntime = (*runtime)->getBuffer();
  return target;
}

} // namespace

Target Target::lookup(const std::string &triple, const std::string &cpu) {
  Target target{.platform = &Platform::lookup(triple)};
  llvm::Triple parsed(llvm::Triple::normalize(target.platform->triple));
  if (cpu == "native" &&
      parsed.getArch() == llvm::Triple(llvm::sys::getProcessTriple()).getArch()) {
    target.cpu = llvm::sys::getHostCPUName();
    target.changes = spell(llvm::sys::getHostCPUFeatures());
  } else {
    parseProcessor(target, parsed, cpu == "native" ? target.platform->baseline : cpu);
  }
  target.features = ",";
  for (const auto &each :
       describe(parsed, target.cpu, target.changes)->getEnabledProcessorFeatures())
    target.features += std::string(each.Key) + ",";
  for (const std::string &feature : requiredFeatures(parsed))
    if (!target.hasFeature(feature))
      throw Error("the processor '{}' lacks {}, which {} needs", cpu, feature,
                  target.platform->name);

  if (parsed.isAArch64()) {
    target.vectorRegisters = 32;
  } else if (parsed.isThumb()) {
    // Without Helium, LLVM takes each vector apart into four of the 32 scalar registers.
    target.vectorRegisters = 8;
    target.l2Bytes = 64 << 10;
    target.stackThrift = 4;
  } else if (parsed.isWasm()) {
    // On x86, V8 has 14, and wants one for each row's factor too.
    target.vectorRegisters = 9;
  } else if (target.hasFeature("avx512vl")) {
    target.vectorBits = 512;
    target.vectorRegisters = 32;
    target.l2Bytes = 1 << 20;
  } else if (target.hasFeature("avx")) {
    target.vectorBits = 256;
  }
  return target;
}

Target Target::baseline() const {
  // Where a library cannot choose, all of it is for the one processor.
  return platform->isHosted() ? lookup(platform->name, platform->baseline) : *this;
}

int64_t Target::panelWidth(unsigned elementBits) const {
  // Two registers a row leave room for six rows among 16 registers. NEON has twice as many
  // registers, half as long.
  return (vectorRegisters == 32 && vectorBits == 128 ? 4 : 2) * lanes(elementBits);
}

bool Target::hasMaskedAccess(unsigned elementBits) const {
  return hasFeature(elementBits >= 32 ? "avx" : "avx512bw") ||
         (elementBits <= 32 && hasFeature("mve"));
}

std::string_view Target::pairProduct() const {
  if (vectorBits == 512)
    return hasFeature("avx512bw") ? "llvm.x86.avx512.pmaddw.d.512" : "";
  if (vectorBits == 256)
    return hasFeature("avx2") ? "llvm.x86.avx2.pmadd.wd" : "";
  if (hasFeature("simd128"))
    return "llvm.wasm.dot";
  return hasFeature("sse2") ? "llvm.x86.sse2.pmadd.wd" : "";
}

ByteProduct Target::byteProduct() const {
  struct Row {
    int64_t vectorBits;
    const char *feature;
    ByteProduct product;
  };
  using enum ByteProduct::Kind;
  static constexpr Row kBestFirst[] = {{512, "avx512vnni", {Quads, "llvm.x86.avx512.vpdpbusd.512"}},
                                       {512, "avx512bw", {Pairs, "llvm.x86.avx512.pmaddubs.w.512"}},
                                       {256, "avxvnni", {Quads, "llvm.x86.avx512.vpdpbusd.256"}},
                                       {256, "avx2", {Pairs, "llvm.x86.avx2.pmadd.ub.sw"}},
                                       {128, "ssse3", {Pairs, "llvm.x86.ssse3.pmadd.ub.sw.128"}},
                                       {128, "i8mm", {Quads, "llvm.aarch64.neon.usdot"}},
                                       {128, "dotprod", {SignedQuads, "llvm.aarch64.neon.sdot"}}};
  for (const Row &row : kBestFirst)
    if (row.vectorBits == vectorBits && hasFeature(row.feature))
      return row.product;
  return {};
}

bool Target::addsOnlyByteProductsTo(const Target &other) const {
  auto isCovered = [&](llvm::StringRef name) { return name.empty() || hasFeature(name.str()); };
  auto isKnown = [&](llvm::StringRef name) {
    return llvm::is_contained({"", "avxvnni", "avx512vnni", "dotprod", "i8mm"}, name) ||
           other.hasFeature(name.str());
  };
  return cpu == other.cpu && llvm::all_of(llvm::split(other.features, ','), isCovered) &&
         llvm::all_of(llvm::split(features, ','), isKnown);
}

bool Target::hasFeature(const std::string &name) const {
  return llvm::StringRef(features).contains("," + name + ",");
}

std::unique_ptr<llvm::TargetMachine> Target::createMachine() const {
  llvm::Triple parsed(llvm::Triple::normalize(platform->triple));
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.DataSections = true;
  return std::unique_ptr<llvm::TargetMachine>(findBackEnd(parsed).createTargetMachine(
      parsed, cpu, changes, options,
      platform->isHosted() ? llvm::Reloc::PIC_ : llvm::Reloc::Static));
}

Processors Processors::lookup(const std::string &triple, const std::vector<std::string> &names) {
  const Platform &platform = Platform::lookup(triple);
  Processors all;
  for (const std::string &name : names.empty() ? std::vector<std::string>{"portable"} : names)
    for (const std::string &cpu : name == "portable" ? platform.portable : std::vector{name}) {
      Target target = withSanitizer(Target::lookup(triple, cpu));
      if (llvm::none_of(all, [&](const Target &each) { return each.features == target.features; }))
        all.push_back(std::move(target));
    }
  if (all.size() > 1 && !platform.isHosted())
    throw Error("--cpu takes only one processor for {}, where a library cannot choose",
                platform.name);
  std::ranges::sort(all, std::greater(), [](const Target &target) {
    return std::tuple(target.vectorBits, target.byteProduct().kind,
                      llvm::count(target.features, ','), target.features);
  });
  return all;
}

int64_t Processors::panelBits() const {
  // Wider panels would have narrow registers use only a part of each cache line, or spill.
  constexpr int64_t kCacheLineBits = 512;
  return std::min(32 * front().panelWidth(32), kCacheLineBits);
}

} // namespace eddy
