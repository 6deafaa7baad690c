#include "readers/common/linux/tracing_data.h"

#include <map>
#include <mutex>

namespace traceconv {
namespace {

// The kernel stores an event's id in 16 bits.
constexpr uint32_t kMaxTracepointId = UINT16_MAX;
constexpr size_t kMaxSystemName = 256;

template <typename Size>
std::string_view sized_text(ByteCursor& in, const char* what) {
  return in.bytes(in.read<Size>(what), what);
}

std::string_view titled_text(ByteCursor& in, const char* title) {
  const ByteCursor start = in;
  if (in.c_string(title) != title) start.fail(std::string("the tracing header lacks its ") + title);
  return sized_text<uint64_t>(in, title);
}

}  // namespace

struct TracingData::Formats {
  struct Entry {
    std::string system;
    std::string text;
    bool is_parsed = false;
    std::unique_ptr<Tracepoint> tracepoint{};
  };
  std::mutex mutex;
  std::map<uint64_t, Entry> by_id;
};

TracingData::TracingData() : formats_(std::make_unique<Formats>()) {}
TracingData::~TracingData() = default;

void TracingData::read(ByteCursor& in) {
  read_start(in);
  read_page_layout(in);
  read_ftrace_formats(in);
  read_event_formats(in);
  read_kallsyms(in);
  read_printk_strings(in);
  if (version != "0.5") read_task_names(in);
}

void TracingData::read_start(ByteCursor& in) {
  const ByteCursor start = in;
  if (in.bytes(kTracingMagic.size(), "tracing magic") != kTracingMagic) start.fail("no tracing header starts here");
  version = in.c_string("tracing version");
  abi.order = in.read<uint8_t>("byte order") == 0 ? ByteOrder::kLittle : ByteOrder::kBig;
  in.set_order(abi.order);
  abi.long_size = in.read<uint8_t>("size of long") == 4 ? 4 : 8;
  page_size = in.read<uint32_t>("page size");
}

// The size of long at the start is user space's. The kernel's is that of a page's `commit`.
void TracingData::read_page_layout(ByteCursor& in) {
  const auto fields = parse_tracepoint_fields(titled_text(in, "header_page"), abi);
  for (const TracepointField& field : fields.value_or(std::vector<TracepointField>())) {
    if (field.name == "commit" && (field.size == 4 || field.size == 8))
      abi.long_size = static_cast<uint8_t>(field.size);
  }
  titled_text(in, "header_event");
}

void TracingData::read_ftrace_formats(ByteCursor& in) { read_formats(in, "ftrace"); }

void TracingData::read_event_formats(ByteCursor& in) {
  for (auto systems = in.read<uint32_t>("number of systems"); systems > 0; --systems) {
    read_formats(in, in.c_string("system name").substr(0, kMaxSystemName));
  }
}

void TracingData::read_formats(ByteCursor& in, std::string_view system) {
  for (auto count = in.read<uint32_t>("number of formats"); count > 0; --count) {
    const std::string_view text = sized_text<uint64_t>(in, "event format");
    const std::optional<uint32_t> id = tracepoint_id_in(text);
    if (!id || *id > kMaxTracepointId) continue;
    formats_->by_id.try_emplace(*id, Formats::Entry{std::string(system), std::string(text)});
  }
}

void TracingData::read_kallsyms(ByteCursor& in) { kallsyms = sized_text<uint32_t>(in, "kallsyms"); }

void TracingData::read_printk_strings(ByteCursor& in) { strings.add_lines(sized_text<uint32_t>(in, "printk formats")); }

void TracingData::read_task_names(ByteCursor& in) { task_names = sized_text<uint64_t>(in, "task names"); }

const Tracepoint* TracingData::find(uint64_t id) const {
  const std::lock_guard lock(formats_->mutex);
  const auto found = formats_->by_id.find(id);
  if (found == formats_->by_id.end()) return nullptr;
  Formats::Entry& entry = found->second;
  if (!std::exchange(entry.is_parsed, true)) {
    std::optional<TracepointFormat> format = parse_tracepoint_format(entry.system, entry.text, abi);
    if (format) entry.tracepoint = std::make_unique<Tracepoint>(std::move(*format), &strings);
  }
  return entry.tracepoint.get();
}

const Tracepoint* TracingData::find(std::string_view system, std::string_view name) const {
  for (const auto& [id, entry] : formats_->by_id) {
    if (entry.system == system && tracepoint_name_in(entry.text) == name) return find(id);
  }
  return nullptr;
}

}  // namespace traceconv
