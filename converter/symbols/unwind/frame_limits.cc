#include "converter/symbols/unwind/frame_limits.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <map>

#include "converter/base/byte_cursor.h"

namespace traceconv::symbols {
namespace {

constexpr uint64_t kMaxFrameRegister = 1024;  // x86-64 and arm64 number fewer than 200.
constexpr size_t kMaxRememberedStates = 1024;

// What a CIE says of the FDEs that refer to it.
struct EntryLayout {
  uint8_t address_encoding = DW_EH_PE_absptr;
  bool has_augmentation = false;
};

ByteCursor cursor_between(const uint8_t* start, const uint8_t* end) {
  return {{reinterpret_cast<const char*>(start), start < end ? static_cast<size_t>(end - start) : 0}, {}};
}

// Unlike ByteCursor::varint, libdw takes any ten bytes, and so must we.
uint64_t take_leb128(ByteCursor& in) {
  uint64_t value = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    const auto byte = in.read<uint8_t>("operand");
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return UINT64_MAX;
}

void skip_encoded_address(ByteCursor& in, uint8_t encoding) {
  const int form = encoding & 7;
  if (form == DW_EH_PE_uleb128) {
    take_leb128(in);
  } else {
    in.skip(form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8, "address");
  }
}

EntryLayout entry_layout(const Dwarf_CIE& common) {
  EntryLayout layout{.has_augmentation = common.augmentation[0] == 'z'};
  ByteCursor in = cursor_between(common.augmentation_data, common.augmentation_data + common.augmentation_data_size);
  for (const char letter : std::string_view(common.augmentation)) {
    if (letter != 'L' && letter != 'P' && letter != 'R') continue;
    const auto encoding = in.read<uint8_t>("encoding");
    if (letter == 'P') skip_encoded_address(in, encoding);
    if (letter == 'R') layout.address_encoding = encoding;
  }
  return layout;
}

// r: a register that gets a rule; n: another LEB128 number; b: a block; a: an address; a digit: that many bytes.
std::string_view operands_of(uint8_t instruction) {
  if (instruction >= DW_CFA_advance_loc) return (instruction & 0xc0) == DW_CFA_offset ? "n" : "";
  switch (instruction) {
    case DW_CFA_set_loc:
      return "a";
    case DW_CFA_advance_loc1:
      return "1";
    case DW_CFA_advance_loc2:
      return "2";
    case DW_CFA_advance_loc4:
      return "4";
    case DW_CFA_MIPS_advance_loc8:
      return "8";
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
      return "r";
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_GNU_negative_offset_extended:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
      return "rn";
    case DW_CFA_expression:
    case DW_CFA_val_expression:
      return "rb";
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
      return "nn";
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_GNU_args_size:
      return "n";
    case DW_CFA_def_cfa_expression:
      return "b";
    default:
      return "";
  }
}

bool instructions_are_modest(ByteCursor in, const EntryLayout& layout, bool after_augmentation) try {
  if (after_augmentation) in.skip(take_leb128(in), "augmentation");
  size_t remembered = 0;
  while (!in.empty()) {
    const auto instruction = in.read<uint8_t>("instruction");
    if (instruction == DW_CFA_remember_state && ++remembered > kMaxRememberedStates) return false;
    if (instruction == DW_CFA_restore_state && remembered != 0) --remembered;
    for (const char operand : operands_of(instruction)) {
      switch (operand) {
        case 'r':
          if (take_leb128(in) > kMaxFrameRegister) return false;
          break;
        case 'n':
          take_leb128(in);
          break;
        case 'b':
          in.skip(take_leb128(in), "expression");
          break;
        case 'a':
          skip_encoded_address(in, layout.address_encoding);
          break;
        default:
          in.skip(operand - '0', "distance");
      }
    }
  }
  return true;
} catch (const InputError&) {
  return false;  // The entry ends inside an operand, which libdw does not always notice.
}

// The bytes are libelf's copy of the section. libdw gives up at an instruction that it does not know.
void disable(std::string_view instructions) {
  std::fill_n(const_cast<char*>(instructions.data()), instructions.size(), DW_CFA_high_user);
}

void limit_entry(const Dwarf_CFI_Entry& entry, Dwarf_Off offset, std::map<Dwarf_Off, EntryLayout>& layouts) try {
  if (dwarf_cfi_cie_p(&entry)) {
    const ByteCursor in = cursor_between(entry.cie.initial_instructions, entry.cie.initial_instructions_end);
    if (!instructions_are_modest(in, layouts[offset] = entry_layout(entry.cie), false)) disable(in.rest());
  } else if (const auto common = layouts.find(entry.fde.CIE_pointer); common != layouts.end()) {
    const EntryLayout& layout = common->second;
    ByteCursor in = cursor_between(entry.fde.start, entry.fde.end);
    skip_encoded_address(in, layout.address_encoding);  // Where the function starts,
    skip_encoded_address(in, layout.address_encoding);  // and its size.
    if (!instructions_are_modest(in, layout, layout.has_augmentation)) disable(in.rest());
  }
} catch (const InputError&) {
  // It ends before its instructions.
}

}  // namespace

void limit_frame_table(Elf* elf, const Section* table) {
  if (table == nullptr) return;
  const bool is_eh_frame = table->name == ".eh_frame";
  Elf_Scn* section = elf_getscn(elf, table->index);
  Elf_Data* data = is_eh_frame ? elf_rawdata(section, nullptr) : elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return;
  const auto* ident = reinterpret_cast<const unsigned char*>(elf_getident(elf, nullptr));
  std::map<Dwarf_Off, EntryLayout> layouts;
  Dwarf_CFI_Entry entry;
  // libdw moves `next` on after a damaged entry too, if it can.
  for (Dwarf_Off at = 0, next = 0;; at = next) {
    const int result = dwarf_next_cfi(ident, data, is_eh_frame, at, &next, &entry);
    if (result > 0 || next <= at) return;
    if (result == 0) limit_entry(entry, at, layouts);
  }
}

}  // namespace traceconv::symbols
