#include "readers/common/json/number_columns.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "readers/common/json/array_pieces.h"
#include "readers/common/json/values.h"

namespace traceconv::json {
namespace {

// For digits with a point among them, at most 15 in all: then one division rounds as the text asks. Else it returns
// null. A column of such weights converts an eighth faster than through parse_number().
const char* take_short_decimal(const char* at, double& value) {
  static constexpr std::array kPowers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                         1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const first = at;
    for (; *at >= '0' && *at <= '9'; ++at) digits = digits * 10 + static_cast<uint64_t>(*at - '0');
    return static_cast<size_t>(at - first);
  };
  const size_t whole = take_digits();
  if (whole == 0 || *at++ != '.') return nullptr;
  const size_t decimals = take_digits();
  if (decimals == 0 || whole + decimals > kPowers.size() || (*at != ',' && *at != ']')) return nullptr;
  value = static_cast<double>(static_cast<int64_t>(digits)) / kPowers[decimals];
  return at;
}

// Turns the text of one piece into cells.
class CellBlock {
 public:
  void parse() {
    // A cell takes at most 9 bytes, for the three of "0.1"; a list takes 5, for the two of "[]".
    cells.clear();
    char* to = cells.room(3 * piece.text.size() + kMaxVarintSize);
    rows = non_numbers = 0;
    fault.reset();
    const char* const end = piece.text.data() + piece.text.size();
    try {
      for (const char* at = skip_gap(piece.text.data()); at != end; ++rows) {
        char* cell = to;
        at = *at == '[' ? take_list(at, cell) : take_cell(at, cell);
        at = after_cell(at, '\0');
        to = cell;
      }
    } catch (const SyntaxError& error) {
      fault = piece.fault_at(error.at, error.cause);
    }
    cells.advance_to(to);
  }

  ArrayPiece piece;
  Buffer cells;
  uint64_t rows = 0;
  uint64_t non_numbers = 0;
  std::optional<TextFault> fault;

 private:
  [[gnu::always_inline]] static const char* skip_gap(const char* at) {
    while (*at <= ',' && (*at == ',' || is_json_space(*at))) ++at;
    return at;
  }

  [[gnu::always_inline]] static const char* after_cell(const char* at, char closer) {
    if (*at == ',') return skip_gap(at + 1);
    while (is_json_space(*at)) ++at;
    if (*at != ',' && (*at != closer || closer == '\0')) throw SyntaxError{at, "expected ',' or ']'"};
    return skip_gap(at);
  }

  [[gnu::always_inline]] const char* take_list(const char* at, char*& to) {
    char* const size = store(to, ColumnCursor::kList);
    to = size + sizeof(uint32_t);
    for (at = skip_gap(at + 1); *at != ']';) at = after_cell(take_cell(at, to), ']');
    store(size, static_cast<uint32_t>(to - size - sizeof(uint32_t)));
    return at + 1;
  }

  [[gnu::always_inline]] const char* take_cell(const char* at, char*& to) {
    const uint64_t digits = load<uint64_t>(at) ^ 0x3030303030303030;
    const size_t size = std::countr_zero((digits | (digits + 0x7676767676767676)) & 0x8080808080808080) / 8U;
    if (size == 0 || size == 8 || (at[size] != ',' && at[size] != ']')) {
      char* cell = to;  // Keeps `to` in a register.
      at = take_other(at, cell);
      to = cell;
      return at;
    }
    // Four bytes of a varint, without a branch on its size.
    const auto bits = static_cast<uint32_t>(parse_eight_digits(at, size)) << 3;
    const uint32_t more = (std::bit_width(bits | 1) - 1) / 7U;
    const uint32_t spread = (bits & 0x7f) | (bits << 1 & 0x7f00) | (bits << 2 & 0x7f0000) | (bits << 3 & 0x7f000000);
    store(to, spread | 0x808080U >> (24 - 8 * more));
    to += more + 1;
    return at + size;
  }

  const char* take_other(const char* at, char*& to) {
    double decimal = 0;
    if (const char* end = take_short_decimal(at, decimal)) {
      to = store(store(to, ColumnCursor::kDouble), decimal);
      return end;
    }
    const std::string_view rest(at, piece.text.data() + piece.text.size());
    if (*at == '"' || *at == '{' || *at == '[') {
      const ScannedValue scanned = scan_value(rest, index_);
      if (scanned.status != ScannedValue::Status::kWhole) throw SyntaxError{at, "expected a number"};
      ++non_numbers;
      to = store(to, ColumnCursor::kNull);
      return at + scanned.end;
    }
    const char* end = at;
    while (*end > ' ' && *end != ',' && *end != ']') ++end;
    const std::string_view word(at, end);
    constexpr int64_t kLargest = int64_t{1} << 60;
    const std::optional<Value> number = parse_number(word);
    if (number && number->kind == ValueKind::kInt && number->as_int() < kLargest && number->as_int() > -kLargest) {
      to = store_varint(to, zigzag(number->as_int()) << 2);
    } else if (number && number->kind != ValueKind::kNumber) {
      to = store(store(to, ColumnCursor::kDouble), real_of(*number));
    } else if (word == "true" || word == "false") {
      to = store_varint(to, zigzag(word == "true" ? 1 : 0) << 2);
    } else if (word == "null" || number || parse_non_finite(word)) {
      non_numbers += word == "null" ? 0 : 1;
      to = store(to, ColumnCursor::kNull);
    } else {
      throw SyntaxError{at, "expected a number"};
    }
    return end;
  }

  std::vector<uint32_t> index_;
};

}  // namespace

void NumberColumns::read(TextStream& text, NumberColumn& column) {
  column = {.first_block = blocks_.size(), .block_limit = blocks_.size()};
  if (text.peek() == 'n' && text.value()) return;
  if (!text.take('[')) text.fail("expected a list");
  const auto commit = [&](CellBlock& block) {
    if (block.rows != 0) {
      blocks_.add(block.cells.view());
      first_rows_.push_back(std::exchange(column.rows, column.rows + block.rows));
      column.non_numbers += block.non_numbers;
      ++column.block_limit;
      charge_.set(first_rows_.capacity() * 3 * sizeof(uint64_t));
    }
    if (block.fault) throw TextFault(*block.fault);
  };

  ArrayCutter cutter(text);
  CellBlock first;  // Most arrays end with it, and need no worker.
  cutter.cut(first.piece);
  first.parse();
  commit(first);
  OrderedJobs<CellBlock> jobs(workspace_.pool, workspace_.budget, &CellBlock::parse, commit);
  while (cutter.more()) {
    cutter.cut(jobs.next().piece);
    jobs.submit();
  }
  jobs.drain();
  cutter.check_end();
}

ColumnCursor::ColumnCursor(const NumberColumns& columns, const NumberColumn& column, uint64_t row)
    : columns_(&columns), next_block_(column.block_limit), block_limit_(column.block_limit) {
  if (row >= column.rows) return;
  const uint64_t* rows = columns.first_rows_.data();
  next_block_ = std::upper_bound(rows + column.first_block, rows + block_limit_, row) - rows - 1;
  for (uint64_t skipped = rows[next_block_]; skipped < row; ++skipped) number();
}

std::string_view ColumnCursor::list() {
  if (!has_cell()) return {};
  const char* start = at_;
  take_number(at_);
  return *start == kList ? std::string_view(start + 1 + sizeof(uint32_t), at_) : std::string_view();
}

bool ColumnCursor::load_block() {
  if (next_block_ == block_limit_) return false;
  const std::string_view block = columns_->blocks_.get(next_block_++, scratch_);
  at_ = block.data();
  end_ = at_ + block.size();
  return true;
}

}  // namespace traceconv::json
