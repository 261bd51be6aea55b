#include "script/script.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/error.h"
#include "perfdata/side_band.h"
#include "samples/data_source.h"
#include "samples/query.h"
#include "script/call_indent.h"
#include "script/sample_json.h"
#include "script/sample_text.h"
#include "script/snippet.h"
#include "script/trace_text.h"
#include "session/sample_address.h"

namespace perfly::script {
namespace {

bool has_decoded_events(const perfdata::Header& header) {
  return std::ranges::any_of(header.events, &perfdata::Event::is_decoded);
}

// `inject` stores a decoder's errors, and keeps the event of the trace, which has a PMU of its own.
bool may_have_trace_errors(const perfdata::Header& header) {
  return std::ranges::any_of(header.events, [](const perfdata::Event& event) {
    return event.attr.type > perfdata::event_type::kBreakpoint && event.attr.sample_period == 1;
  });
}

std::vector<ScriptEvent> plan_script_events(samples::Query& query, const ScriptOptions& options) {
  size_t name_width = 0;
  for (const perfdata::Event& event : query.header().events) name_width = std::max(name_width, event.name.size());

  const auto chosen = options.fields.for_events(query.header(), query.filter().events(), query.attributes(),
                                                {.call_graph = !options.hide_call_graph,
                                                 .has_decoded_events = has_decoded_events(query.header()),
                                                 .json = options.json});
  std::vector<ScriptEvent> plans;
  for (const perfdata::Event& event : query.header().events) {
    ScriptEvent& plan = plans.emplace_back();
    plan.hidden = !chosen[event.index];
    if (!plan.hidden) {
      plan.fields = chosen[event.index]->fields;
      plan.by_name = chosen[event.index]->by_name;
      if (chosen[event.index]->lacks_branches)
        query.diagnostics().warn(fmt::format("the samples of '{}' have no branches; record with -b", event.name));
    }
    if (options.kernel_path) plan.fields.add({ScriptField::KernelPath});
    if (plan.fields.has(ScriptField::TimeOfDay)) {
      if (!query.header().clock_reference)
        throw Error(ErrorKind::Usage, "the field 'tod' needs the time of day, which a recording has with -k mono");
      plan.clock = *query.header().clock_reference;
    }
    plan.label.right(printable(event.name) + ": ", name_width + 2);
    plan.label.reserve(kSnippetBlock);
    plan.shows_stack = plan.fields.has(ScriptField::Ip) && !options.hide_call_graph &&
                       event.attr.samples(perfdata::sample_bit::kCallchain);
    plan.is_branch_trace = session::is_branch_trace(event.attr) && event.attr.samples(perfdata::sample_bit::kAddr);
    plan.has_repeating_lines =
        event.is_decoded && plan.is_branch_trace && !plan.shows_stack && plan.by_name.empty() &&
        !plan.fields.has_any({ScriptField::CallIndent, ScriptField::Ipc, ScriptField::SourceCode});
    plan.addr_is_location = session::addr_is_location(event.attr);
    if (!plan.fields.has(ScriptField::Trace) || !event.attr.samples(perfdata::sample_bit::kRaw)) continue;
    if (event.format != nullptr) {
      if (plan.printer.emplace(*event.format).is_over_limit()) {
        query.diagnostics().warn("the print format of " + event.name + " is not used: " + plan.printer->obstacle());
      }
    } else {
      query.diagnostics().warn("the recording has no format for " + event.name + ", so its fields cannot be shown");
    }
  }
  return plans;
}

// Decides which items become lines.
class ScriptSelector {
 public:
  ScriptSelector(const samples::Filter& filter, samples::SampleView& view, const ScriptOptions& options,
                 std::span<const ScriptEvent> events)
      : filter_(filter), view_(view), options_(options), events_(events) {}

  // Null if the item is not shown. Only one pass over an item should count its faults.
  const ScriptEvent* select(const session::Batch& batch, const session::Item& item, bool counts_faults) {
    if (item.event == nullptr) return nullptr;
    const ScriptEvent& event = events_[item.event->index];
    if (!item.is_sample()) return select_record(item) ? &event : nullptr;
    if (event.hidden || !filter_.has_event(*item.event)) return nullptr;
    view_.move_to(item, &batch);
    return (counts_faults ? view_.is_intact() : !view_.is_malformed()) && filter_.accepts(view_) ? &event : nullptr;
  }
  // Of the item that was selected last.
  const perfdata::Sample& values(const session::Item& item) const {
    return item.is_sample() ? view_.values() : trailer_;
  }

 private:
  // As in perf, of all the filters only that by CPU applies to these.
  bool select_record(const session::Item& item) {
    if (!shows(item.record.type)) return false;
    const bool has_trailer = item.event->attr.has(perfdata::AttrFlag::SampleIdAll);
    const perfdata::Trailer trailer = has_trailer ? perfdata::parse_trailer(item.record, *item.event)
                                                  : perfdata::Trailer{item.thread->pid, item.thread->tid, 0, 0, 0};
    trailer_.pid = trailer.pid;
    trailer_.tid = trailer.tid;
    trailer_.time = trailer.time;
    trailer_.cpu = trailer.cpu;
    const bool is_task =
        item.record.type == perfdata::RecordType::Fork || item.record.type == perfdata::RecordType::Exit;
    if (!has_trailer && is_task) trailer_.time = perfdata::parse_task(item.record).time;
    return filter_.on_cpu(trailer_.cpu);
  }

  bool shows(perfdata::RecordType type) const {
    using enum perfdata::RecordType;
    if (type == Comm || type == Fork || type == Exit) return options_.task_events;
    if (type == Mmap || type == Mmap2) return options_.mmap_events;
    if (type == Switch || type == SwitchCpuWide) return options_.switch_events;
    if (type == Namespaces) return options_.namespace_events;
    if (type == Cgroup) return options_.cgroup_events;
    if (type == Ksymbol || type == BpfEvent)
      return options_.bpf_events || (type == Ksymbol && options_.text_poke_events);
    if (type == TextPoke) return options_.text_poke_events;
    return type == Lost && options_.lost_events;
  }

  const samples::Filter& filter_;
  samples::SampleView& view_;
  perfdata::Sample trailer_;
  const ScriptOptions& options_;
  std::span<const ScriptEvent> events_;
};

// What a line takes from the lines before it.
struct ScriptHistory {
  uint64_t time_base = 0;  // 0 until a line has a time
  size_t data_source_width = 0;

  void note_time(uint64_t time, ScriptOptions::TimeBase kind) {
    if (kind == ScriptOptions::TimeBase::Previous || time_base == 0) time_base = time;
  }
};

// Tells each batch the history at its start, looking at as few items as that takes.
class ScriptHistoryStage : public session::Stage {
 public:
  ScriptHistoryStage(samples::Query& query, const ScriptOptions& options, std::span<const ScriptEvent> events,
                     bool tracks_data_sources)
      : view_(query),
        selector_(query.filter(), view_, options, events),
        time_base_(options.time_base),
        tracks_data_sources_(tracks_data_sources) {}

  void advance(session::Batch& batch) override {
    batch.attach<ScriptHistory>() = history_;
    const size_t count = batch.items.size();
    if (time_base_ == ScriptOptions::TimeBase::Previous) {
      for (size_t left = count; left > 0 && !note_time(batch, batch.items[left - 1]);) --left;
    } else if (time_base_ == ScriptOptions::TimeBase::First) {
      for (size_t at = 0; at < count && history_.time_base == 0; ++at) note_time(batch, batch.items[at]);
    }
    if (!tracks_data_sources_) return;
    for (const session::Item& item : batch.items) {
      const ScriptEvent* event = item.is_sample() ? selector_.select(batch, item, false) : nullptr;
      if (event && event->fields.has(ScriptField::DataSource) &&
          data_sources_.insert(view_.values().data_source).second) {
        history_.data_source_width =
            std::max(history_.data_source_width, samples::data_source_text(view_.values().data_source).size());
      }
    }
  }

 private:
  bool note_time(const session::Batch& batch, const session::Item& item) {
    const ScriptEvent* event = selector_.select(batch, item, false);
    if (event == nullptr || !event->fields.has(ScriptField::Time)) return false;
    history_.note_time(selector_.values(item).time, time_base_);
    return true;
  }

  samples::SampleView view_;
  ScriptSelector selector_;
  ScriptOptions::TimeBase time_base_;
  bool tracks_data_sources_;
  ScriptHistory history_;
  absl::flat_hash_set<uint64_t> data_sources_;
};

// Gives each batch the source code of its samples, by the index of the item.
class SourceCodeStage : public session::Stage {
 public:
  using Lines = std::vector<SourceCodeLine>;

  SourceCodeStage(samples::Query& query, const ScriptOptions& options, std::span<const ScriptEvent> events)
      : view_(query),
        selector_(query.filter(), view_, options, events),
        code_(query.options().symbols.symfs, options.json) {}

  void advance(session::Batch& batch) override {
    auto& lines = batch.attach<Lines>();
    lines.clear();
    for (const session::Item& item : batch.items) {
      const ScriptEvent* event = item.is_sample() ? selector_.select(batch, item, false) : nullptr;
      const bool is_wanted = event != nullptr && event->fields.has(ScriptField::SourceCode);
      lines.push_back(is_wanted ? code_.line_of(view_) : SourceCodeLine{});
    }
  }

 private:
  samples::SampleView view_;
  ScriptSelector selector_;
  SourceCode code_;
};

// Gives each batch the field `callindent` of its samples, by the index of the item.
class CallIndentStage : public session::Stage {
 public:
  using Indents = std::vector<CallIndent>;

  CallIndentStage(samples::Query& query, const ScriptOptions& options, std::span<const ScriptEvent> events)
      : view_(query), selector_(query.filter(), view_, options, events) {}

  void advance(session::Batch& batch) override {
    auto& indents = batch.attach<Indents>();
    indents.clear();
    for (const session::Item& item : batch.items) {
      const ScriptEvent* event = item.is_sample() ? selector_.select(batch, item, false) : nullptr;
      const bool is_wanted = event != nullptr && event->is_branch_trace && event->fields.has(ScriptField::CallIndent);
      CallIndent& indent = indents.emplace_back(is_wanted ? call_indent_of(view_) : CallIndent{});
      indent.width = width_ = call_column_width(width_, indent.length());
    }
  }

 private:
  samples::SampleView view_;
  ScriptSelector selector_;
  size_t width_ = 0;
};

// One event's part of a batch, for ScriptOptions::write_by_event.
struct EventText {
  TextBuffer text;
  uint64_t samples = 0;
};
using TextsByEvent = std::map<uint32_t, EventText>;

class ScriptWorker : public session::Worker {
 public:
  ScriptWorker(samples::Query& query, const ScriptOptions& options, std::span<const ScriptEvent> events)
      : options_(options),
        context_(query, options),
        selector_(query.filter(), context_.view(), options, events),
        text_(context_),
        json_(context_) {}

  void process(const session::Batch& batch, TextBuffer& out) override {
    ScriptHistory history = batch.found<ScriptHistory>();  // empty without the stage
    text_.begin_batch(history.data_source_width);
    const auto* source_code = batch.slots.find<SourceCodeStage::Lines>();
    const auto* indents = batch.slots.find<CallIndentStage::Indents>();
    TextsByEvent* by_event = options_.write_by_event ? &batch.found<TextsByEvent>() : nullptr;
    for (const session::Item& item : batch.items) {
      batch.prefetch_after(item);
      const ScriptEvent* event = selector_.select(batch, item, true);
      if (event == nullptr) {
        if (item.record.type == perfdata::RecordType::AuxtraceError) write_trace_error(batch, item, out);
        if (options_.round_events && item.record.type == perfdata::RecordType::FinishedRound)
          out.append(options_.json ? "{\"type\":\"FINISHED_ROUND\",\"fields\":{}}\n" : "PERF_RECORD_FINISHED_ROUND\n");
        continue;
      }
      const perfdata::Sample& sample = selector_.values(item);
      ScriptLine line{batch, item, *event, sample, sample.time, false};
      if (options_.time_base != ScriptOptions::TimeBase::Absolute && event->fields.has(ScriptField::Time)) {
        const uint64_t base = history.time_base == 0 || sample.time == 0 ? sample.time : history.time_base;
        line.time_is_negative = sample.time < base;
        line.time = line.time_is_negative ? base - sample.time : sample.time - base;
        history.note_time(sample.time, options_.time_base);
      }
      if (item.is_sample()) {
        if (source_code != nullptr) line.source_code = (*source_code)[&item - batch.items.data()];
        if (indents != nullptr) line.call_indent = &(*indents)[&item - batch.items.data()];
        EventText* own = by_event != nullptr ? &(*by_event)[item.event->index] : nullptr;
        if (own != nullptr) ++own->samples;
        TextBuffer& to = own != nullptr ? own->text : out;
        options_.json ? json_.write_sample(line, to) : text_.write_sample(line, to);
      } else {
        write_record(line, out);
      }
    }
  }

 private:
  void write_record(const ScriptLine& line, TextBuffer& out) {
    write_unless_short(line.batch, line.item, out,
                       [&] { options_.json ? SampleJson::write_record(line, out) : text_.write_record(line, out); });
  }

  void write_trace_error(const session::Batch& batch, const session::Item& item, TextBuffer& out) {
    write_unless_short(batch, item, out,
                       [&] { (options_.json ? append_trace_error_json : append_trace_error)(out, item.record); });
  }

  template <class Write>
  void write_unless_short(const session::Batch& batch, const session::Item& item, TextBuffer& out, Write write) {
    const size_t start = out.size();
    try {
      write();
    } catch (const Error&) {
      out.truncate(start);
      context_.resolver().session().diagnostics().count("skipped a record that is too short", batch.offset_of(item));
    }
  }

  const ScriptOptions& options_;
  SampleContext context_;
  ScriptSelector selector_;
  SampleText text_;
  SampleJson json_;
};

}  // namespace

void write_script(samples::Query& query, const ScriptOptions& options,
                  const std::function<void(std::string_view)>& write) {
  const std::vector<ScriptEvent> events = plan_script_events(query, options);
  ScriptFields all_fields;
  for (const perfdata::Event& event : query.header().events) {
    if (!event.is_dummy()) all_fields.add(events[event.index].fields);
  }
  // A decoder gives the bytes of its instructions.
  const bool decodes = has_decoded_events(query.header());
  if (all_fields.has(ScriptField::Disassembly) ||
      (!decodes && all_fields.has_any({ScriptField::InstructionBytes, ScriptField::InstructionLength}))) {
    const symbols::Disassembler disassembler(query.header().arch);
    if (!disassembler.problem().empty()) throw Error(ErrorKind::Unsupported, disassembler.problem());
  }
  if (all_fields.has_any({ScriptField::Symbol, ScriptField::BranchSymbols})) query.preload_symbols();

  session::Plan plan;
  plan.write = write;
  plan.side_band = options.shows_records() || decodes || may_have_trace_errors(query.header());
  plan.rounds_in_place = options.round_events;
  if (options.write_by_event) {
    plan.collect = [&](const session::Batch& batch) {
      for (const auto& [event, part] : std::exchange(batch.found<TextsByEvent>(), {}))
        options.write_by_event(query.header().events[event], part.text.view(), part.samples);
    };
  }
  // A stack makes some ten times the text of a line.
  plan.batch_size = std::ranges::any_of(events, &ScriptEvent::shows_stack) ? 256 : 2048;
  const bool pads_data_sources = all_fields.has(ScriptField::DataSource) && !options.json;
  std::optional<GraphFunctionStage> graph_function;
  if (!options.graph_functions.empty()) plan.stages.push_back(&graph_function.emplace(query, options.graph_functions));
  std::optional<CallIndentStage> call_indent;
  if (all_fields.has(ScriptField::CallIndent) && !options.json)
    plan.stages.push_back(&call_indent.emplace(query, options, events));
  std::optional<ScriptHistoryStage> history;
  if (pads_data_sources || options.time_base != ScriptOptions::TimeBase::Absolute) {
    plan.stages.push_back(&history.emplace(query, options, events, pads_data_sources));
  }
  std::optional<SourceCodeStage> source_code;
  if (all_fields.has(ScriptField::SourceCode)) plan.stages.push_back(&source_code.emplace(query, options, events));
  query.run(std::move(plan), [&] { return std::make_unique<ScriptWorker>(query, options, events); });

  // JSON is read by programs, which do not see the warning.
  const uint64_t untold = query.tally().lost() - (options.lost_events ? query.tally().lost_records : 0);
  if (!options.json || untold == 0) return;
  TextBuffer line;
  SampleJson::write_loss(untold, line);
  write(line.view());
}

}  // namespace perfly::script
