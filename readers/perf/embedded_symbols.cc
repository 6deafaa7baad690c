#include "readers/perf/embedded_symbols.h"

#include <algorithm>
#include <charconv>

#include "converter/base/proto/wire_reader.h"
#include "converter/base/text/text.h"

namespace traceconv::perf {
namespace {

constexpr std::string_view kEmbeddedKernelPath = "[kernel.kallsyms]";

// Returns the path.
std::string_view parse_file_message(const Message& message, EmbeddedFile& file) {
  file.type = EmbeddedFile::Type{static_cast<uint32_t>(message[2])};
  file.text_address = message[3];
  message.each_message(4, [&](const Message& symbol) {
    file.symbols.push_back({symbol[1], symbol[2], std::string(symbol.bytes(3))});
  });
  for (const uint32_t details : {6, 7}) {  // Of an ELF file, or of a kernel module.
    if (message.has_bytes(details)) file.text_offset = Message(message.bytes(details))[1];
  }
  return message.bytes(1);
}

// The address by which the file's symbols know a run-time address.
uint64_t address_in_file(const EmbeddedFile& file, const Mapping& mapping, uint64_t address) {
  const uint64_t in_mapping = address - mapping.start;
  switch (file.type) {
    case EmbeddedFile::Type::kElf:
      if (file.is_jit) return address;
      if (!file.text_offset) return in_mapping + file.text_address;
      return in_mapping + mapping.file_offset - *file.text_offset + file.text_address;
    case EmbeddedFile::Type::kKernelModule:
      return file.text_offset ? in_mapping - *file.text_offset + file.text_address : address;
    case EmbeddedFile::Type::kDex:
      return in_mapping + mapping.file_offset;
    default:
      return address;
  }
}

}  // namespace

std::string_view EmbeddedFile::name_at(const Mapping& mapping, uint64_t address) const {
  const uint64_t wanted = address_in_file(*this, mapping, address);
  const auto after = std::upper_bound(symbols.begin(), symbols.end(), wanted,
                                      [](uint64_t value, const Entry& entry) { return value < entry.start; });
  if (after == symbols.begin() || wanted - after[-1].start >= after[-1].size) return {};
  return after[-1].name;
}

void EmbeddedSymbols::read_packed_files(ByteCursor in) {
  while (!in.empty()) {
    ByteCursor entry = in.take(in.read<uint32_t>("size of a file's symbols"), "a file's symbols");
    const std::string_view path = entry.c_string("path");
    EmbeddedFile file;
    file.type = entry.read<EmbeddedFile::Type>("file type");
    file.text_address = entry.read<uint64_t>("text address");
    for (auto left = entry.read<uint32_t>("number of symbols"); left > 0; --left) {
      file.symbols.push_back({entry.read<uint64_t>("symbol address"), entry.read<uint32_t>("symbol size"),
                              std::string(entry.c_string("symbol name"))});
    }
    if (file.type != EmbeddedFile::Type::kDex && !entry.empty()) {
      if (const auto offset = entry.read<uint64_t>("text offset"); offset != UINT64_MAX) file.text_offset = offset;
    }
    add(path, std::move(file));
  }
}

void EmbeddedSymbols::read_protobuf_files(ByteCursor in) {
  while (!in.empty()) {
    const ByteCursor entry = in.take(in.read<uint32_t>("size of a file's symbols"), "a file's symbols");
    try {
      EmbeddedFile file;
      const std::string_view path = parse_file_message(Message(entry.rest()), file);
      add(path, std::move(file));
    } catch (const MalformedMessage&) {
      entry.fail("a file's symbols are not a valid protobuf message");
    }
  }
}

// Lines are "ADDRESS TYPE NAME", and a function reaches to the next symbol.
void EmbeddedSymbols::read_kallsyms(std::string_view text) {
  if (find(kEmbeddedKernelPath) != nullptr) return;
  EmbeddedFile file;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    uint64_t start = 0;
    const std::string_view rest = line.substr(std::from_chars(line.begin(), line.end(), start, 16).ptr - line.begin());
    if (start == 0 || rest.size() < 4) continue;
    const bool is_code = std::string_view("TtWw").find(rest[1]) != std::string_view::npos;
    const std::string_view name = rest.substr(3, rest.find('\t', 3) - 3);
    file.symbols.push_back({start, is_code ? UINT64_MAX : 0, std::string(is_code ? name : "")});
  }
  if (!file.symbols.empty()) add(kEmbeddedKernelPath, std::move(file));
}

void EmbeddedSymbols::add(std::string_view path, EmbeddedFile file) {
  size_t bytes = sizeof(file) + path.size() + file.symbols.capacity() * sizeof(EmbeddedFile::Entry);
  for (const EmbeddedFile::Entry& symbol : file.symbols) bytes += symbol.name.size();
  charge_.add(static_cast<int64_t>(bytes));
  // Code that ART compiled is in "[JIT app cache]" or, from older versions, "...jit_app_cache:OFFSET-END".
  file.is_jit = path.starts_with("[JIT ") || path.find("jit_app_cache") != std::string_view::npos ||
                path.find("jit_zygote_cache") != std::string_view::npos;
  std::stable_sort(file.symbols.begin(), file.symbols.end(),
                   [](const auto& a, const auto& b) { return a.start < b.start; });
  files_.insert_or_assign(std::string(path), std::move(file));
}

const EmbeddedFile* EmbeddedSymbols::find(std::string_view path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? nullptr : &found->second;
}

}  // namespace traceconv::perf
