#include "converter/symbols/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own.
#include <libiberty/demangle.h>

#include <csetjmp>
#include <string_view>

namespace traceconv::symbols {
namespace {

// Back-references let a short name expand without limit. The callback forms of the demanglers keep their state on the
// stack, so jumping out of one is the way to stop it.
constexpr size_t kMaxDemangledSize = size_t{1} << 16;

struct Demangled {
  std::string text;
  std::jmp_buf too_long;
};

void append_piece(const char* piece, size_t size, void* state) {
  auto& result = *static_cast<Demangled*>(state);
  if (result.text.size() + size > kMaxDemangledSize) std::longjmp(result.too_long, 1);  // NOLINT(cert-err52-cpp)
  result.text.append(piece, size);
}

bool run_demanglers(const char* name, Demangled& result) {
  if (setjmp(result.too_long) != 0) return false;  // NOLINT(cert-err52-cpp)
  // Older Rust names are valid C++ names too, so Rust goes first.
  if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, &result) != 0) return true;
  result.text.clear();
  return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append_piece, &result) != 0;
}

}  // namespace

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R") && !name.starts_with("_GLOBAL_")) return name;
  Demangled result{};
  if (!run_demanglers(name.c_str(), result)) return name;
  if (std::string_view(name).ends_with("@plt") && !result.text.ends_with("@plt")) result.text += "@plt";
  return std::move(result.text);
}

}  // namespace traceconv::symbols
