// A recording as Python sees it. A session reads its recording once, so each pass over a file opens it again.
#pragma once

#include <mutex>

#include "archive/archive.h"
#include "samples/query.h"

namespace perfly::python {

// Safe on any thread.
class Source {
 public:
  explicit Source(const std::string& path);
  // For what can be read only once.
  explicit Source(std::unique_ptr<perfdata::Recording> recording);

  const std::string& name() const { return name_; }
  const perfdata::Header& header() const { return header_; }
  // A query that is never run, for the events and attributes that its decoder and stages add to the header's. Null if
  // they add none. Throws a Usage error for a stream that has a hardware trace.
  std::shared_ptr<const samples::Query> rehearse(const samples::QueryOptions& options) const;
  bool is_stream() const { return is_stream_; }
  // What was wrong with the header.
  const std::vector<Diagnostic>& opening_diagnostics() const { return opening_diagnostics_; }

  // Throws a Usage error for a filter that does not suit the recording.
  void check(const samples::QueryOptions& options) const;
  // Its events begin with those of `header()`.
  std::shared_ptr<samples::Query> open_session(samples::QueryOptions options);
  void close();

 private:
  std::unique_ptr<perfdata::Recording> open_file() const;
  std::unique_ptr<perfdata::Recording> reopen() const;
  void adopt(std::unique_ptr<perfdata::Recording> recording);

  std::string name_;
  std::unique_ptr<archive::Archive> archive_;
  perfdata::Header header_;
  bool is_stream_ = false;
  std::vector<Diagnostic> opening_diagnostics_;
  bool has_trace_ = false;
  mutable std::mutex mutex_;
  std::unique_ptr<perfdata::Recording> unread_;
  bool closed_ = false;
};

}  // namespace perfly::python
