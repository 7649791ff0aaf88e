#include "compiler/link/DataObject.h"

#include "compiler/cpu/Target.h"
#include "compiler/link/Description.h"
#include "compiler/link/Weights.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/MathExtras.h>

#include <array>

namespace eddy::link {
namespace {

using namespace llvm::ELF;

enum Section : uint8_t { kNull, kWeights, kDescription, kSymbols, kNames, kSectionCount };
constexpr uint64_t kAlignment = 64;

template <typename T>
llvm::ArrayRef<char> bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

void writeAt(llvm::raw_ostream &out, uint64_t offset, llvm::ArrayRef<char> bytes) {
  out.write_zeros(offset - out.tell());
  out.write(bytes.data(), bytes.size());
}

Elf64_Ehdr fileHeader(const cpu::Target &target) {
  return {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
          .e_type = ET_REL,
          .e_machine = static_cast<Elf64_Half>(target.isX86() ? EM_X86_64 : EM_AARCH64),
          .e_version = EV_CURRENT,
          .e_shoff = sizeof(Elf64_Ehdr),
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_shentsize = sizeof(Elf64_Shdr),
          .e_shnum = kSectionCount,
          .e_shstrndx = kNames};
}

} // namespace

void writeDataObject(llvm::raw_ostream &out, const cpu::Target &target,
                     llvm::ArrayRef<Weight> weights, llvm::StringRef description) {
  uint64_t weightBytes = totalBytes(weights);

  std::string names(1, '\0');
  auto name = [&](const std::string &text) {
    auto offset = static_cast<Elf64_Word>(names.size());
    names += text + '\0';
    return offset;
  };
  std::array<Elf64_Sym, 2> symbols{};
  symbols[1] = {.st_name = name("eddy_model_weights"),
                .st_other = STV_HIDDEN,
                .st_shndx = kWeights,
                .st_size = weightBytes};
  symbols[1].setBindingAndType(STB_GLOBAL, STT_OBJECT);

  std::array<Elf64_Shdr, kSectionCount> sections{};
  sections[kWeights] = {.sh_name = name(".eddy.weights"),
                        .sh_type = SHT_PROGBITS,
                        .sh_flags = SHF_ALLOC,
                        .sh_size = weightBytes,
                        .sh_addralign = kAlignment};
  sections[kDescription] = {
      .sh_name = name(kDescriptionSection), .sh_type = SHT_PROGBITS, .sh_size = description.size()};
  sections[kSymbols] = {.sh_name = name(".symtab"),
                        .sh_type = SHT_SYMTAB,
                        .sh_size = sizeof symbols,
                        .sh_link = kNames,
                        .sh_info = 1,
                        .sh_entsize = sizeof(Elf64_Sym)};
  sections[kNames] = {.sh_name = name(".strtab"), .sh_type = SHT_STRTAB, .sh_size = names.size()};
  uint64_t end = sizeof(Elf64_Ehdr) + sizeof sections;
  for (Elf64_Shdr &section : llvm::drop_begin(sections)) {
    section.sh_offset = llvm::alignTo(end, kAlignment);
    end = section.sh_offset + section.sh_size;
  }

  writeAt(out, 0, bytesOf(fileHeader(target)));
  writeAt(out, sizeof(Elf64_Ehdr), bytesOf(sections));
  writeAt(out, sections[kWeights].sh_offset, {});
  writeWeights(out, weights);
  writeAt(out, sections[kDescription].sh_offset, {description.data(), description.size()});
  writeAt(out, sections[kSymbols].sh_offset, bytesOf(symbols));
  writeAt(out, sections[kNames].sh_offset, {names.data(), names.size()});
}

} // namespace eddy::link
