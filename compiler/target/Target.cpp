#include "compiler/target/Target.h"

#include "dialects/support/Error.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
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
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });
  std::string message;
  return *llvm::TargetRegistry::lookupTarget(triple, message);
}

llvm::Triple parseTriple(const std::string &name) {
  llvm::Triple given(llvm::Triple::normalize(name));
  bool knownArchitecture =
      given.getArch() == llvm::Triple::x86_64 || given.getArch() == llvm::Triple::aarch64;
  bool knownSystem =
      (given.isOSLinux() || given.getOSName().empty()) &&
      (given.getEnvironment() == llvm::Triple::GNU || given.getEnvironmentName().empty());
  if (!knownArchitecture || !knownSystem)
    throw Error("unknown target '{}': the targets are x86_64-linux-gnu and aarch64-linux-gnu",
                name);
  return {llvm::Triple::getArchTypeName(given.getArch()), "unknown", "linux", "gnu"};
}

std::string baselineCpu(const llvm::Triple &triple) {
  return triple.isX86() ? "x86-64" : "generic";
}

/// A hypervisor may hide features that the processor's name implies, so absences count too.
std::string spell(const llvm::StringMap<bool> &states) {
  std::vector<std::string> features;
  for (const auto &feature : states)
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

std::string namedFeatures(const llvm::Triple &triple, const std::string &cpu) {
  std::unique_ptr<llvm::MCSubtargetInfo> info(
      findBackEnd(triple).createMCSubtargetInfo(triple, baselineCpu(triple), ""));
  bool known = info->isCPUStringValid(cpu) &&
               (!triple.isX86() || llvm::X86::parseArchX86(cpu, true) != llvm::X86::CK_None);
  if (!known)
    throw Error("unknown processor '{}' for {}", cpu, triple.getArchName().str());
  if (!triple.isX86())
    return "+neon";
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(cpu, listed);
  llvm::StringMap<bool> features;
  for (llvm::StringRef name : listed) {
    features[name] = true;
    llvm::X86::updateImpliedFeatures(name, true, features);
  }
  return spell(features);
}

/// On AArch64, LLVM lists neither for a processor's name nor for the host what it implies.
std::string impliedDotProducts(const llvm::Triple &triple, const Target &target) {
  std::unique_ptr<llvm::MCSubtargetInfo> info(
      findBackEnd(triple).createMCSubtargetInfo(triple, target.cpu, target.features));
  std::string features;
  for (std::string name : {"+dotprod", "+i8mm"})
    if (info->checkFeatures(name))
      features += "," + name;
  return features;
}

} // namespace

Target Target::lookup(const std::string &triple, const std::string &cpu) {
  llvm::Triple host(llvm::sys::getProcessTriple());
  llvm::Triple parsed = parseTriple(triple.empty() ? host.getArchName().str() : triple);
  Target target{.triple = parsed.str()};
  if (cpu == "native" && parsed.getArch() == host.getArch()) {
    target.cpu = llvm::sys::getHostCPUName();
    target.features = spell(llvm::sys::getHostCPUFeatures());
  } else {
    target.cpu = cpu == "native" ? baselineCpu(parsed) : cpu;
    target.features = namedFeatures(parsed, target.cpu);
  }
  if (!target.isX86()) {
    target.features += impliedDotProducts(parsed, target);
    target.vectorRegisters = 32;
  } else if (target.hasFeature("avx512vl")) {
    target.vectorBits = 512;
    target.vectorRegisters = 32;
    target.l2Bytes = 1 << 20;
  } else if (target.hasFeature("avx")) {
    target.vectorBits = 256;
  }
  return target;
}

Target Target::baseline() const { return lookup(triple, baselineCpu(llvm::Triple(triple))); }

int64_t Target::panelWidth(unsigned elementBits) const {
  // Two registers a row leave room for six rows among 16 registers. NEON has twice as many
  // registers, half as long.
  return (vectorRegisters == 32 && vectorBits == 128 ? 4 : 2) * lanes(elementBits);
}

bool Target::hasMaskedAccess(unsigned elementBits) const {
  return hasFeature(elementBits >= 32 ? "avx" : "avx512bw");
}

std::string_view Target::pairProduct() const {
  if (vectorBits == 512)
    return hasFeature("avx512bw") ? "llvm.x86.avx512.pmaddw.d.512" : "";
  if (vectorBits == 256)
    return hasFeature("avx2") ? "llvm.x86.avx2.pmadd.wd" : "";
  return isX86() ? "llvm.x86.sse2.pmadd.wd" : "";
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

uint16_t Target::elfMachine() const {
  return isX86() ? llvm::ELF::EM_X86_64 : llvm::ELF::EM_AARCH64;
}

const runtime::TargetFiles &Target::runtimeFiles() const {
  return isX86() ? runtime::kX86Files : runtime::kAArch64Files;
}

bool Target::isX86() const { return llvm::Triple(triple).isX86(); }

bool Target::hasFeature(const std::string &name) const {
  return llvm::is_contained(llvm::split(features, ','), "+" + name);
}

std::unique_ptr<llvm::TargetMachine> Target::createMachine() const {
  llvm::Triple parsed(triple);
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.DataSections = true;
  return std::unique_ptr<llvm::TargetMachine>(
      findBackEnd(parsed).createTargetMachine(parsed, cpu, features, options, llvm::Reloc::PIC_));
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

} // namespace eddy
