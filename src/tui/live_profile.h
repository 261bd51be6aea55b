// A measurement that keeps a ShownProfile up to date.
//
// A session remembers every thread and address that it has seen. To bound its memory, one that has grown large is
// ended between two rounds, and a new one goes on from there, knowing only the processes that are still alive.
#pragma once

#include "capture/capture.h"
#include "tui/shown_profile.h"

namespace perfly::record {
class LiveJitNames;
}

namespace perfly::tui {

struct LiveOptions {
  profile::ReportOptions report;
  samples::QueryOptions query;
  annotate::SourceOptions sources;
  int round_milliseconds = 0;
};

class LiveProfile {
 public:
  LiveProfile(std::shared_ptr<capture::Capture> capture, LiveOptions options);

  // Takes in about one round. False once the measurement is over.
  bool advance();

  // Call it when an interval has ended. Warns of the objects whose lack of symbols matters.
  void look_for_missing_symbols();
  std::vector<Diagnostic> take_diagnostics();

  // Now and then this becomes a new one. The last one stays valid, but gets no more samples.
  const std::shared_ptr<ShownProfile>& profile() const { return profile_; }
  // Since the start.
  uint64_t samples() const { return samples_; }
  uint64_t lost() const;

 private:
  class Stream;
  // Shared with the stream, which its session may destroy as soon as it ends.
  struct Control {
    bool leaving = false;
    bool capture_has_ended = false;
  };
  void open_session(const std::string& past);
  std::string describe_living_processes() const;
  uint64_t session_weight() const;

  std::shared_ptr<capture::Capture> capture_;
  LiveOptions options_;
  Control control_;
  Diagnostics jit_diagnostics_;
  std::shared_ptr<record::LiveJitNames> jit_names_;
  std::shared_ptr<ShownProfile> profile_;
  session::Batch batch_;
  std::vector<Diagnostic> earlier_diagnostics_;
  uint64_t samples_ = 0;
  uint64_t first_weight_ = 0;
};

}  // namespace perfly::tui
