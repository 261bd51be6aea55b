#include "trace/writer.h"

#include "format/trace/trace_summary.h"
#include "syscalls/summarizer.h"
#include "trace/worker.h"

namespace perfly::trace {
namespace {

syscalls::TrackerOptions suited_to_style(syscalls::TrackerOptions options, const format::TraceStyle& style) {
  options.labels = style.lines;
  options.show_interrupted = style.lines && !style.json && style.least_frames == 0;
  return options;
}

}  // namespace

Writer::Writer(samples::Query& query, syscalls::TrackerOptions options, const format::TraceStyle& style)
    : session_(query),
      style_(style),
      has_limit_(options.max_steps.has_value()),
      tracker_(query, suited_to_style(std::move(options), style)) {
  syscalls::refuse_filters_of_samples(query);
}

void Writer::write(const Output& output) {
  const syscalls::Summary summary = style_.lines || has_limit_ ? write_lines(output) : summarize(session_, tracker_);
  if (!style_.summary) return;
  TextBuffer text;
  if (style_.json) {
    format::append_trace_summary_json(text, summary, &output);
  } else {
    format::append_trace_summary(text, summary, style_, &output);
  }
  output.flush(text);
}

syscalls::Summary Writer::write_lines(const Output& output) {
  syscalls::Summarizer summarizer;
  session::Plan plan = tracker_.plan();
  const auto summarize_batch = [&](const session::Batch& batch) {
    if (style_.summary) summarizer.add(batch.attached<syscalls::Steps>());
  };
  const auto make_worker = [&] {
    return style_.json ? make_json_worker(session_, style_) : make_text_worker(session_, style_);
  };
  if (!has_limit_) {
    plan.write = [&](std::string_view lines) { output.write(lines); };
    plan.collect = summarize_batch;
    session_.run(std::move(plan), make_worker);
    return summarizer.result();
  }
  const std::unique_ptr<session::Worker> worker = make_worker();
  session_.start(std::move(plan));
  TextBuffer text;
  for (session::Batch batch; !tracker_.is_done() && session_.next(batch);) {
    summarize_batch(batch);
    if (style_.lines) worker->process(batch, text);
    output.flush(text);
  }
  return summarizer.result();
}

}  // namespace perfly::trace
