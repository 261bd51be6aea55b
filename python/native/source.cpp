#include "native/source.h"

#include <algorithm>

#include "base/error.h"
#include "itrace/trace_data.h"
#include "samples/calls/call_stage.h"
#include "samples/kernel/kernel_events.h"
#include "samples/off_cpu.h"

namespace perfly::python {
namespace {

bool have_same_events(const perfdata::Header& left, const perfdata::Header& right) {
  return std::ranges::equal(left.events, right.events, [](const perfdata::Event& one, const perfdata::Event& other) {
    return one.name == other.name && one.ids == other.ids && one.attr.config == other.attr.config &&
           one.attr.sample_type == other.attr.sample_type;
  });
}

}  // namespace

Source::Source(const std::string& path) : name_(path) {
  if (archive::is_archive(path)) archive_ = std::make_unique<archive::Archive>(path);
  adopt(open_file());
}

Source::Source(std::unique_ptr<perfdata::Recording> recording) : name_(recording->name()) {
  adopt(std::move(recording));
}

std::unique_ptr<perfdata::Recording> Source::open_file() const {
  return archive_ ? archive_->open_recording() : std::make_unique<perfdata::Recording>(name_);
}

void Source::adopt(std::unique_ptr<perfdata::Recording> recording) {
  header_ = recording->header();
  is_stream_ = recording->is_stream();
  has_trace_ = itrace::describe_trace(*recording).has_value();
  opening_diagnostics_ = recording->diagnostics().take();
  unread_ = std::move(recording);
}

std::shared_ptr<samples::Query> Source::open_session(samples::QueryOptions options) {
  // Bad options must not use up a stream.
  check(options);
  std::unique_ptr<perfdata::Recording> recording;
  {
    const std::lock_guard lock(mutex_);
    if (closed_) throw Error::in_file(ErrorKind::Usage, name_, "the recording is closed");
    recording = std::move(unread_);
  }
  if (archive_) archive_->offer_symbols(options.symbols);
  return std::make_shared<samples::Query>(recording ? std::move(recording) : reopen(), options);
}

std::shared_ptr<const samples::Query> Source::rehearse(const samples::QueryOptions& options) const {
  if (has_trace_ && is_stream_)
    throw Error::in_file(ErrorKind::Usage, name_, "save a stream with a hardware trace to a file first");
  const auto is_derived = [](const std::string& event) {
    return event == samples::kCallEvent || !samples::tracepoints_behind(event).empty();
  };
  const bool has_stages = options.wall || options.filter.off_cpu || samples::find_blocked_time(header_) != nullptr ||
                          std::ranges::any_of(options.filter.events, is_derived);
  if (is_stream_ || (!has_trace_ && !has_stages)) return nullptr;
  return std::make_shared<samples::Query>(reopen(), options);
}

void Source::check(const samples::QueryOptions& options) const {
  if (has_trace_ && is_stream_) return;  // only its session knows its events
  if (rehearse(options)) return;
  const samples::Filter parsed(options.filter, header_, samples::AttributeTable(header_));
}

std::unique_ptr<perfdata::Recording> Source::reopen() const {
  if (is_stream_) throw Error::in_file(ErrorKind::Usage, name_, "a stream can be read only once");
  auto recording = open_file();
  if (!have_same_events(recording->header(), header_)) {
    throw Error::in_file(ErrorKind::System, name_, "another recording has taken its place since it was opened");
  }
  recording->diagnostics().take();
  return recording;
}

void Source::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  unread_.reset();
}

}  // namespace perfly::python
