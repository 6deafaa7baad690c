#include "app/plugin/formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/plugin/child.h"
#include "converter/base/text/text.h"
#include "readers/ir/format.h"
#include "readers/ir/records.h"
#include "schemas/ir_stream.h"
#include "writers/ir/format.h"

namespace traceconv::plugin {
namespace {

// What a plugin gives while it is fed `input`, which may be null.
class PluginSource final : public ByteSource {
 public:
  PluginSource(const Plugin& plugin, const char* action, const std::string& subject, Input* input)
      : child_(plugin, action, subject), input_(input) {}

  size_t read(char* to, size_t size) override {
    if (given_ == received_.size()) {
      received_.clear();
      given_ = 0;
      do {
        refill();
      } while (child_.exchange(unsent_, received_) && received_.empty());
    }
    size = received_.view().copy(to, size, given_);
    given_ += size;
    return size;
  }

 private:
  void refill() {
    constexpr size_t kFeedSize = 256 << 10;
    if (!unsent_.empty()) return;
    feed_.clear();
    if (input_ != nullptr) input_->read(feed_, kFeedSize);
    unsent_ = feed_.view();
    if (unsent_.empty()) child_.close_input();
  }

  Child child_;
  Input* input_;
  Buffer feed_;
  std::string_view unsent_;
  Buffer received_;
  size_t given_ = 0;
};

std::unique_ptr<Input> open_stream(const Plugin& plugin, const char* action, const std::string& subject, Input* input) {
  return Input::from_source(subject, std::make_unique<PluginSource>(plugin, action, subject, input), "");
}

// The IR writer, with the plugin between it and the output.
class PluginWriter final : public Writer, private Output {
 public:
  PluginWriter(const Plugin& plugin, const Workspace& workspace, Output& output)
      : child_(plugin, "write", plugin.title()),
        output_(output),
        stream_(ir_writer::writer_format().open(workspace, *this)) {}

  void write(const ChunkPtr& batch) override { stream_->write(batch); }

  void finish() override {
    stream_->finish();
    child_.close_input();
    for (std::string_view nothing; pump(nothing);) {
    }
  }

 private:
  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (!pump(bytes)) child_.fail("it ended before it had read the whole trace");
    }
  }

  bool pump(std::string_view& unsent) {
    received_.clear();
    const bool running = child_.exchange(unsent, received_);
    output_.write(received_.view());
    return running;
  }

  Child child_;
  Output& output_;
  Buffer received_;
  std::unique_ptr<Writer> stream_;
};

bool is_plain_word(std::string_view word, std::string_view punctuation) {
  return !word.empty() && std::all_of(word.begin(), word.end(), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || punctuation.find(c) != std::string_view::npos;
  });
}

ir::Description ask_description(const Plugin& plugin) {
  const std::unique_ptr<Input> stream = open_stream(plugin, "describe", plugin.title(), nullptr);
  ir_reader::RecordStream records(*stream, /*is_from_plugin=*/true);
  const ir_reader::StreamRecord record = records.next();
  ir::Description description;
  if (record.field != ir::Record::kDescriptionFieldNumber || !description.ParseFromString(std::string(record.body))) {
    throw InputError(record.place, "it answered `describe` with something other than a description");
  }
  if (!is_plain_word(description.name(), "-_"))
    throw InputError(plugin.title(), "its name needs lower-case letters, digits, - or _");
  if (!description.reads() && !description.writes())
    throw InputError(plugin.title(), "it says that it neither reads nor writes");
  for (const std::string& extension : description.extensions()) {
    if (!extension.starts_with('.') || extension.size() < 2 || !is_plain_word(extension, "-_.")) {
      throw InputError(plugin.title(), fmt::format("'{}' is not a dot and a lower-case extension", extension));
    }
  }
  return description;
}

Match sniff_signatures(const ir::Description& description, const Input& input) {
  const std::string_view head = input.head();
  const auto fits = [&](const ir::Description::Signature& signature) {
    if (!signature.has_offset()) return head.find(signature.bytes()) != std::string_view::npos;
    return signature.offset() <= head.size() && head.substr(signature.offset()).starts_with(signature.bytes());
  };
  return !input.is_folder() && std::any_of(description.signatures().begin(), description.signatures().end(), fits)
             ? Match::kSure
             : Match::kNo;
}

ReaderFormat plugin_reader(const Plugin& plugin, const ir::Description& description) {
  const auto read = [plugin, name = description.name()](Input& input, TraceBuilder& trace) {
    ir_reader::read_plugin_stream(*open_stream(plugin, "read", input.name() + ": " + plugin.title(), &input), trace,
                                  name);
  };
  return {
      .name = description.name(),
      .summary = repair_utf8(description.summary()),
      .sniff = [description](const Input& input, const FormatOptions&) { return sniff_signatures(description, input); },
      .read = read,
      .plugin = plugin.path};
}

WriterFormat plugin_writer(const Plugin& plugin, const ir::Description& description) {
  KindSet carries = description.carries().empty() ? KindSet::all() : KindSet();
  for (const int kind : description.carries()) carries.add(static_cast<Kind>(kind));
  const auto open = [plugin](const Workspace& workspace, Output& output) {
    return std::make_unique<PluginWriter>(plugin, workspace, output);
  };
  return {.name = description.name(),
          .summary = repair_utf8(description.summary()),
          .extensions = {description.extensions().begin(), description.extensions().end()},
          .carries = carries,
          .open = open,
          .plugin = plugin.path};
}

// A plugin goes before a built-in format of its name or alias, so that one of a later release cannot displace it.
template <typename Format>
void add_format(Format format, std::vector<Format>& formats) {
  const auto namesake =
      std::find_if(formats.begin(), formats.end(), [&](const Format& other) { return other.name == format.name; });
  if (namesake != formats.end() && !namesake->plugin.empty()) {
    throw UsageError(
        fmt::format("the plugins {} and {} are both called '{}'", namesake->plugin, format.plugin, format.name));
  }
  const auto has_alias = [&](const Format& other) { return std::ranges::count(other.aliases, format.name) != 0; };
  const auto place = std::find_if(formats.begin(), namesake, has_alias);
  formats.insert(place, std::move(format));
}

}  // namespace

void add_formats(const Plugin& plugin, FormatList& formats) {
  const ir::Description description = ask_description(plugin);
  if (description.reads()) add_format(plugin_reader(plugin, description), formats.readers);
  if (description.writes()) add_format(plugin_writer(plugin, description), formats.writers);
}

}  // namespace traceconv::plugin
