// libFuzzer's entry points: `fuzzer --target=NAME [FLAG...] [FOLDER... | FILE...]`. Without a target it lists them.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "fuzz/mutator.h"
#include "fuzz/targets.h"

namespace {
traceconv::fuzz::Target chosen_target;
}

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer sets these signatures.
extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const auto target = traceconv::fuzz::choose_target({*argv + 1, *argv + *argc});
  if (!target) std::exit(*argc == 1 ? 0 : 2);
  chosen_target = *target;
  return 0;
}

// The size chooses the variant, so that an input stays a plain file of its format.
extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target.run({reinterpret_cast<const char*>(data), size}, size % chosen_target.variants);
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" [[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                                                         unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  char* bytes = reinterpret_cast<char*>(data);
  return traceconv::fuzz::with_extreme_number({bytes, size}, seed).copy(bytes, max_size);
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
