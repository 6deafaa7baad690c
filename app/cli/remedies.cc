#include "app/cli/remedies.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/symbols/module_labels.h"

namespace traceconv::cli {
namespace {

// An id without a format stands for that kind of loss in any format, also in a plugin's.
struct Remedy {
  std::string_view ids;  // Each between spaces.
  std::string_view text;
};

constexpr Remedy kRemedies[] = {
    // The recorder lost it.
    {" perf.recorder_lost perf-script.recorder_lost ", "record with a larger buffer, such as -m 64M, or a lower rate"},
    {" perf.samples_lost perf.throttled ", "record with a lower -F"},
    {" perf.thinned_tracepoint ", "record without -F, and with -e cpu-clock/freq=999/"},
    {" perf.maps_timed_out ", "record with a longer --proc-map-timeout"},
    {" perf.unwind_stopped ", "record with --call-graph dwarf,65528, and give every binary"},
    {" perf.no_tracepoint_format ", "record to a file, and let perf finish"},
    {" perf.deferred_stack_missing ", "record without deferred call chains"},
    {" perf-script.perf_message ", "convert the perf.data instead"},
    {" ftrace.recorder_lost ftrace.overwritten ftrace.uncounted_gap ", "record with a larger buffer (trace-cmd's -b)"},
    {" ftrace.unknown_printk ", "record with trace-cmd, as root"},
    {" ctf.recorder_lost ctf.packets_lost ", "record with a larger --subbuf-size"},
    {" nettrace.recorder_lost ", "record with a larger --buffersize, or fewer providers"},
    {" perfetto.recorder_lost perfetto.no_state perfetto.missing_definition ", "record with a larger size_kb"},
    {" jfr.recorder_lost_bytes ", "record with a larger memorysize"},
    {" jfr.recorder_lost perfetto.sample_skipped ", "record at a lower rate"},
    {" perfetto.unwind_error ", "build the program with unwind tables"},
    {" stray_end stray_async_end ", "record from earlier on, or with a larger buffer"},
    {" pw-kernel.unsure_order ", "dump the ring with its index, as 'traceconv capture' does"},
    {" pw-kernel.cut_arguments pw-kernel.extra_arguments ", "change the span's arguments in the firmware"},
    // Names.
    {" pw-kernel.unknown_token pw-kernel.wrong_elf pw-kernel.bad_elf_entry pw-kernel.extra_bytes ",
     "give --elf the very build that ran"},
    {" symbols.mismatch symbols.damaged_file symbols.bad_debug_info ", "put the recorded build in a --symbol-dir"},
    {" symbols.download_failed ", "check the --debuginfod URL, and try again"},
    {" symbols.jitdump_damaged ", "let the program end before you convert"},
    {" symbols.stripped ", "install its debug package, or give --debuginfod"},
    {" symbols.missing ", "give --symfs, --symbol-dir or --kallsyms"},
    {" nettrace.no_rundown ", "stop the session before the process ends"},
    {" input.ctf_passed_over ", "read it with --from ctf"},
    {" name_by.no_such_arg ", "check the arg's name"},
    {" firefox.missing_binary ", "give --symfs or --symbol-dir"},
    {" ir.cannot_add_names ", "convert the recording itself"},
    {" ir.unknown_record ", "upgrade traceconv"},
    // The output has no place for it.
    {" not_carried many_names hidden_args deep_slice speedscope.too_deep long_payload nul_in_text ",
     "a .pftrace output keeps them"},
    {" negative_weight negative_sample negative_stack sample_details short_sample altered_name deep_stack long_symbol "
     "shared_address ",
     "a .pprof output keeps them"},
    {" rounded_cpu_time ", "a .json output keeps them"},
    {" crossed_async swapped_flow ", "a .tcir output keeps them as they are"},
    {" rounded_weight rounded_count ", "give the weights in a smaller unit"},
    {" perfetto.owner_unknown ", "select by time alone to keep them"},
    {" shared_column ", "choose fewer with --event"},
    {" too_many_open too_many_starts too_many_async forgotten_begin out_of_lanes long_ancestry shared_track ",
     "record or select a shorter time"},
    {" split.part_too_large ", "give a larger --split-size"},
    // traceconv does not read it.
    {" unknown_system_event unknown_block unknown_event unknown_field unknown_payload unknown_record unknown_line "
     "aux_trace branch_history registers counter_record other_signal source_column extra_comment side_record "
     "detail_line large_scope too_large key_too_large too_deep too_many_values too_much_metadata name_cut stack_cut ",
     "see them in the recorder's own tool"},
    // The input is odd.
    {" bad_profile bad_time bad_unicode bad_utf8 bad_text repaired_text bad_index bad_event bad_node bad_payload "
     "bad_map_line misfit_event no_phase no_sample no_time no_weight no_duration no_clock unknown_frame uneven_table "
     "early_event late_event step_back stray_close non_finite_counter trailing_bytes ",
     "check the program that wrote the file"},
};

constexpr std::string_view kUnexpectedNotes =
    " large_output merge.unrelated_clocks name_by.no_such_arg split.old_parts_removed split.part_too_large "
    "pw-kernel.empty_ring ir.cannot_add_names firefox.missing_binary ";

bool lists(std::string_view ids, std::string_view id) {
  return ids.find(fmt::format(" {} ", id)) != std::string_view::npos;
}

std::string_view without_format(std::string_view id) { return id.substr(id.find('.') + 1); }

}  // namespace

std::string_view remedy_for(const Loss& loss) {
  if (loss.severity == Severity::kDamage) return "copy or record it again";
  if (loss.message.find("; ") != std::string::npos) return "";
  const auto is_kallsyms = [](const auto& entry) { return symbols::path_in_label(entry.first).ends_with("kallsyms"); };
  if (loss.id == "symbols.mismatch" && !loss.by_name.empty() && std::ranges::all_of(loss.by_name, is_kallsyms))
    return "give --kallsyms a copy made as root on the recorded boot";
  for (const std::string_view id : {std::string_view(loss.id), without_format(loss.id)}) {
    for (const Remedy& remedy : kRemedies) {
      if (lists(remedy.ids, id)) return remedy.text;
    }
  }
  return "";
}

bool needs_attention(const Loss& note) {
  return lists(kUnexpectedNotes, note.id) || lists(kUnexpectedNotes, without_format(note.id));
}

}  // namespace traceconv::cli
