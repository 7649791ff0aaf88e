// Like all of the runtime, this is compiled for the baseline instruction set. The tables list the
// features from which LLVM picks instructions by itself.
#include "runtime/core/Context.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace eddy::runtime::os {
namespace {

/// A bit in one of the words that describe the CPU.
struct Feature {
  char name[20];
  uint8_t word;
  uint8_t bit;
  /// The kinds of register that the operating system must save.
  uint32_t registers;
};

struct Cpu {
  uint64_t words[8];
  uint32_t savedRegisters;
};

#ifdef __x86_64__

/// Named for the leaf, subleaf and register of `cpuid`.
enum Word : uint8_t { k1Ecx, k7Ebx, k7Ecx, k7Edx, k71Eax, k71Edx, kExtendedEcx };
constexpr uint32_t kYmm = 0x6;
constexpr uint32_t kZmm = 0xe6;
constexpr uint32_t kApx = 1U << 19;

constexpr Feature kFeatures[] = {
    {"sse3", k1Ecx, 0},
    {"ssse3", k1Ecx, 9},
    {"sse4.1", k1Ecx, 19},
    {"sse4.2", k1Ecx, 20},
    {"movbe", k1Ecx, 22},
    {"popcnt", k1Ecx, 23},
    {"avx", k1Ecx, 28, kYmm},
    {"fma", k1Ecx, 12, kYmm},
    {"f16c", k1Ecx, 29, kYmm},
    {"avx2", k7Ebx, 5, kYmm},
    {"bmi", k7Ebx, 3},
    {"bmi2", k7Ebx, 8},
    {"gfni", k7Ecx, 8},
    {"lzcnt", kExtendedEcx, 5},
    {"sse4a", kExtendedEcx, 6},
    {"xop", kExtendedEcx, 11, kYmm},
    {"fma4", kExtendedEcx, 16, kYmm},
    {"tbm", kExtendedEcx, 21},
    {"avx512f", k7Ebx, 16, kZmm},
    {"avx512dq", k7Ebx, 17, kZmm},
    {"avx512ifma", k7Ebx, 21, kZmm},
    {"avx512cd", k7Ebx, 28, kZmm},
    {"avx512bw", k7Ebx, 30, kZmm},
    {"avx512vl", k7Ebx, 31, kZmm},
    {"avx512vbmi", k7Ecx, 1, kZmm},
    {"avx512vbmi2", k7Ecx, 6, kZmm},
    {"avx512vnni", k7Ecx, 11, kZmm},
    {"avx512bitalg", k7Ecx, 12, kZmm},
    {"avx512vpopcntdq", k7Ecx, 14, kZmm},
    {"avx512fp16", k7Edx, 23, kZmm},
    {"avx512bf16", k71Eax, 5, kZmm},
    {"avxvnni", k71Eax, 4, kYmm},
    {"avxifma", k71Eax, 23, kYmm},
    {"avxvnniint8", k71Edx, 4, kYmm},
    {"avxneconvert", k71Edx, 5, kYmm},
    {"avxvnniint16", k71Edx, 10, kYmm},
    {"avx10.2", k71Edx, 19, kZmm},
    {"egpr", k71Edx, 21, kApx},
};

Cpu queryCpu() {
  struct Leaf {
    unsigned eax, ebx, ecx, edx;
  };
  auto query = [](unsigned leaf, unsigned subleaf) {
    Leaf result{};
    __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
    return result;
  };
  Leaf basic = query(1, 0);
  Leaf seven = query(7, 0);
  Leaf sevenOne = seven.eax >= 1 ? query(7, 1) : Leaf{};
  Cpu cpu = {{basic.ecx, seven.ebx, seven.ecx, seven.edx, sevenOne.eax, sevenOne.edx,
              query(0x80000001, 0).ecx}};
  if (basic.ecx & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(cpu.savedRegisters) : "c"(0) : "edx");
  return cpu;
}

#else

constexpr Feature kFeatures[] = {
    {"lse", 0, 8},     {"fullfp16", 0, 10}, {"rdm", 0, 12},  {"complxnum", 0, 14}, {"rcpc", 0, 15},
    {"sha3", 0, 17},   {"dotprod", 0, 20},  {"sve", 0, 22},  {"fp16fml", 0, 23},   {"sve2", 1, 1},
    {"fptoint", 1, 8}, {"i8mm", 1, 13},     {"bf16", 1, 14}, {"cssc", 1, 34},      {"mops", 1, 43},
};

Cpu queryCpu() { return {{getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}}; }

#endif

bool lists(const char *features, const char *name) {
  for (const char *at = strstr(features, name); at; at = strstr(at + 1, name))
    if (at[-1] == ',' && at[strlen(name)] == ',')
      return true;
  return false;
}

bool lacks(const Cpu &cpu, const Variant &variant, const Feature &feature) {
  bool present = ((cpu.words[feature.word] >> feature.bit) & 1) != 0 &&
                 (cpu.savedRegisters & feature.registers) == feature.registers;
  return !present && lists(variant.features, feature.name);
}

} // namespace

const Variant &chooseVariant(Context &context) {
  Cpu cpu = queryCpu();
  const Model &model = *context.model;
  for (int64_t index = 0; index < model.variantCount; ++index) {
    bool lacksAny = false;
    for (const Feature &feature : kFeatures)
      lacksAny |= lacks(cpu, model.variants[index], feature);
    if (!lacksAny)
      return model.variants[index];
  }
  for (const Feature &feature : kFeatures)
    if (lacks(cpu, model.variants[model.variantCount - 1], feature))
      append(context, "{}{}", *context.message ? ", " : "this CPU lacks ", feature.name);
  fail(context, EDDY_UNSUPPORTED_HARDWARE, "; compile the model with another --cpu");
}

} // namespace eddy::runtime::os
