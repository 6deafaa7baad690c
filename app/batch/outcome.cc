#include "app/batch/outcome.h"

#include <simdjson.h>

#include "converter/symbols/module_labels.h"

namespace traceconv::batch {

Outcome::Outcome(std::string report_line) : line(std::move(report_line)) {
  simdjson::dom::parser parser;
  const simdjson::dom::element report = parser.parse(line);
  exit_code = static_cast<ExitCode>(report["exit_code"].get_int64().value());
  input = report["inputs"].at(0)["path"].get_string().value();
  for (const simdjson::dom::element loss : report["losses"].get_array()) {
    has_loss |= loss["severity"].get_string().value() == "loss";
    const std::string_view id = loss["id"].get_string().value();
    if (!id.starts_with("symbols.") || id == "symbols.unverified") continue;
    lacks_names = true;
    if (loss["by_name"].error() != simdjson::SUCCESS) continue;
    for (const simdjson::dom::key_value_pair named : loss["by_name"].get_object()) {
      const std::string module(symbols::path_in_label(named.key));
      unnamed_modules.insert(module);
      if (id != "symbols.unnamed") missing_symbols.insert(module);
    }
  }
}

}  // namespace traceconv::batch
