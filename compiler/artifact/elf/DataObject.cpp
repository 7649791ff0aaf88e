#include "compiler/artifact/elf/DataObject.h"

#include "compiler/artifact/Description.h"
#include "compiler/artifact/WeightFile.h"
#include "dialects/support/Error.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <cstring>

namespace eddy::artifact {
namespace {

using namespace llvm::ELF;

enum Section : uint8_t { kNull, kWeights, kHash, kDescription, kSymbols, kNames, kSectionCount };
constexpr uint64_t kAlignment = 64;

template <typename T>
llvm::ArrayRef<char> bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

void writeAt(llvm::raw_ostream &out, uint64_t offset, llvm::ArrayRef<char> bytes) {
  out.write_zeros(offset - out.tell());
  out.write(bytes.data(), bytes.size());
}

Elf64_Ehdr fileHeader(const Platform &platform, uint64_t sectionTable) {
  return {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
          .e_type = ET_REL,
          .e_machine = platform.elfMachine(),
          .e_version = EV_CURRENT,
          .e_shoff = sectionTable,
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_shentsize = sizeof(Elf64_Shdr),
          .e_shnum = kSectionCount,
          .e_shstrndx = kNames};
}

template <typename T>
T load(llvm::StringRef file, size_t offset) {
  T value;
  std::memcpy(&value, &file.data()[offset], sizeof value);
  return value;
}

template <typename T>
void store(std::string &file, size_t offset, const T &value) {
  std::memcpy(&file[offset], &value, sizeof value);
}

/// Returns the offset of its entry in the table.
size_t findWeightSection(llvm::StringRef file, llvm::StringRef table, const Elf64_Ehdr &header) {
  // With very many sections, the first entry holds what the header cannot.
  size_t namesIndex =
      header.e_shstrndx == SHN_XINDEX ? load<Elf64_Shdr>(table, 0).sh_link : header.e_shstrndx;
  const char *names =
      &file.data()[load<Elf64_Shdr>(table, namesIndex * sizeof(Elf64_Shdr)).sh_offset];
  for (size_t entry = 0; entry < table.size(); entry += sizeof(Elf64_Shdr))
    if (names + load<Elf64_Shdr>(table, entry).sh_name == kWeightSection)
      return entry;
  throw Error("internal error: the linker left no room for the weights");
}

/// Has the section's segment map what will follow `file`, and returns the offset of that.
uint64_t fillSegment(std::string &file, const Elf64_Ehdr &header, const Elf64_Shdr &section) {
  for (size_t index = 0; index < header.e_phnum; ++index) {
    size_t entry = header.e_phoff + index * sizeof(Elf64_Phdr);
    auto segment = load<Elf64_Phdr>(file, entry);
    if (segment.p_type != PT_LOAD || segment.p_vaddr != section.sh_addr ||
        segment.p_memsz != section.sh_size)
      continue;
    segment.p_offset = llvm::alignTo(file.size(), segment.p_align, segment.p_vaddr);
    segment.p_filesz = segment.p_memsz;
    store(file, entry, segment);
    return segment.p_offset;
  }
  throw Error("internal error: the linker gave the weights no segment of their own");
}

} // namespace

std::string makeDataObject(const Platform &platform, llvm::ArrayRef<Weight> weights,
                           llvm::StringRef description) {
  uint64_t weightBytes = totalBytes(weights);
  codegen::Hash hash = hashOf(weights);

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
  sections[kWeights] = {.sh_name = name(kWeightSection.str()),
                        .sh_type = weightBytes > 0 ? SHT_NOBITS : SHT_PROGBITS,
                        .sh_flags = SHF_ALLOC,
                        .sh_size = weightBytes,
                        .sh_addralign = kAlignment};
  // It makes a library's build ID depend on the weights.
  sections[kHash] = {
      .sh_name = name(".eddy.hash"), .sh_type = SHT_PROGBITS, .sh_size = sizeof hash};
  sections[kDescription] = {
      .sh_name = name(kDescriptionSection), .sh_type = SHT_PROGBITS, .sh_size = description.size()};
  sections[kSymbols] = {.sh_name = name(".symtab"),
                        .sh_type = SHT_SYMTAB,
                        .sh_size = sizeof symbols,
                        .sh_link = kNames,
                        .sh_info = 1,
                        .sh_entsize = sizeof(Elf64_Sym)};
  sections[kNames] = {.sh_name = name(".strtab"), .sh_type = SHT_STRTAB, .sh_size = names.size()};
  uint64_t end = sizeof(Elf64_Ehdr);
  for (Elf64_Shdr &section : llvm::drop_begin(sections)) {
    section.sh_offset = llvm::alignTo(end, kAlignment);
    end = section.sh_offset + (section.sh_type == SHT_NOBITS ? 0 : section.sh_size);
  }
  end = llvm::alignTo(end, kAlignment);

  std::string object;
  llvm::raw_string_ostream out(object);
  writeAt(out, 0, bytesOf(fileHeader(platform, end)));
  writeAt(out, sections[kHash].sh_offset, bytesOf(hash));
  writeAt(out, sections[kDescription].sh_offset, {description.data(), description.size()});
  writeAt(out, sections[kSymbols].sh_offset, bytesOf(symbols));
  writeAt(out, sections[kNames].sh_offset, {names.data(), names.size()});
  writeAt(out, end, bytesOf(sections));
  return object;
}

FilledElf::FilledElf(std::string elf, llvm::ArrayRef<Weight> weights)
    : head(std::move(elf)), weights(weights) {
  if (totalBytes(weights) == 0)
    return;
  auto header = load<Elf64_Ehdr>(head, 0);
  sectionTable = head.substr(header.e_shoff);
  head.resize(header.e_shoff);
  size_t entry = findWeightSection(head, sectionTable, header);
  auto section = load<Elf64_Shdr>(sectionTable, entry);
  section.sh_name += kWeightSection.find('.', 1);
  section.sh_type = SHT_PROGBITS;
  section.sh_offset = llvm::alignTo(head.size(), kAlignment);
  if (header.e_type == ET_DYN)
    section.sh_offset = fillSegment(head, header, section);
  store(sectionTable, entry, section);
  head.resize(section.sh_offset);
  header.e_shoff = llvm::alignTo(section.sh_offset + section.sh_size, kAlignment);
  store(head, 0, header);
  sectionTable.insert(0, header.e_shoff - section.sh_offset - section.sh_size, '\0');
}

uint64_t FilledElf::size() const { return head.size() + totalBytes(weights) + sectionTable.size(); }

void FilledElf::write(llvm::raw_ostream &out) const {
  out << head;
  writeWeights(out, weights);
  out << sectionTable;
}

} // namespace eddy::artifact
