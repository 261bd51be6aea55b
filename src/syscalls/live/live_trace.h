// Traces a command, running tasks or the whole machine, and presents that as a recording:
//
//     LiveTrace live(options, tracker_options, diagnostics);
//     Session session(live.take_recording(), session_options);
//     Tracker tracker(session, live.completed(tracker_options));
//     ... run the session; the command starts when it does ...
//     live.finish(tracker.lost());
#pragma once

#include <map>
#include <optional>

#include "capture/capture.h"
#include "syscalls/live/probe.h"
#include "syscalls/tracker.h"

namespace perfly::syscalls {

class QueuedStream;

struct LiveOptions {
  capture::CaptureOptions capture;  // its events are shown among the calls
  bool use_bpf = true;
  bool kernel_stacks = false;
};

class LiveTrace {
 public:
  // What had to be done without is told in `diagnostics`, which must outlive this object.
  LiveTrace(LiveOptions options, const TrackerOptions& tracking, Diagnostics& diagnostics);
  ~LiveTrace();

  // Call it once. The recording must not be read after `finish`.
  std::unique_ptr<perfdata::Recording> take_recording();
  TrackerOptions completed(TrackerOptions tracking) const;
  // Detaches, ends the command if it still runs, and tells of any loss beyond what the recording has marked.
  capture::ExitStatus finish(uint64_t marked_as_lost);

 private:
  void choose_call_events(LiveOptions& options, const TrackerOptions& tracking);
  void connect_probe(const capture::Target& target);

  Diagnostics& diagnostics_;
  std::string bpf_refusal_;
  std::optional<Probe> probe_;
  std::optional<capture::Capture> capture_;
  std::shared_ptr<QueuedStream> stream_;
  std::map<Pid, OpenFiles> files_at_start_;
};

// The events of -F.
std::vector<std::string> fault_events(bool minor, bool major);

}  // namespace perfly::syscalls
