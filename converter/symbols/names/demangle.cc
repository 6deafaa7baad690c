#include "converter/symbols/names/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own.
#include <libiberty/demangle.h>

#include <charconv>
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

// "camlShelf__pack_271" is Shelf.pack_271, and "$3e" is ">". The runtime's own functions start with "caml_".
constexpr std::string_view kOcamlPrefix = "caml";

bool is_ocaml_name(std::string_view name) {
  return name.starts_with(kOcamlPrefix) && name.size() > kOcamlPrefix.size() && name[kOcamlPrefix.size()] >= 'A' &&
         name[kOcamlPrefix.size()] <= 'Z';
}

std::string demangle_ocaml(std::string_view name) {
  std::string text;
  for (name.remove_prefix(kOcamlPrefix.size()); !name.empty();) {
    unsigned code = 0;
    if (name.starts_with("__")) {
      text += '.';
      name.remove_prefix(2);
    } else if (name.size() >= 3 && name[0] == '$' &&
               std::from_chars(name.data() + 1, name.data() + 3, code, 16).ptr == name.data() + 3 && code > ' ' &&
               code <= '~') {
      text += static_cast<char>(code);
      name.remove_prefix(3);
    } else {
      text += name.front();
      name.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace

std::string demangle(const std::string& name) {
  if (is_ocaml_name(name)) return demangle_ocaml(name);
  if (!name.starts_with("_Z") && !name.starts_with("_R") && !name.starts_with("_GLOBAL_")) return name;
  Demangled result{};
  if (!run_demanglers(name.c_str(), result)) return name;
  if (std::string_view(name).ends_with("@plt") && !result.text.ends_with("@plt")) result.text += "@plt";
  return std::move(result.text);
}

}  // namespace traceconv::symbols
