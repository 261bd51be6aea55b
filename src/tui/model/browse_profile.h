// The samples that the browser shows. It keeps the report's classes of samples rather than its rows, so that it can
// count them again for one thread or object. They come in slices: one for each worker of a recording, or one for each
// interval of a live measurement, which fades and is then dropped.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "annotate/annotation.h"
#include "profile/report/row_index.h"
#include "tui/model/call_node.h"

namespace perfly::tui {

struct ThreadChoice {
  std::string name;
  Tid tid = Tid::None;  // or all the threads of that name
};

// The part of a profile that is being looked at. It points into no session, so it can outlive one.
struct Focus {
  uint32_t event = 0;
  std::optional<ThreadChoice> thread;
  std::optional<std::string> object;  // a path
};

struct BrowseRow {
  uint32_t id = 0;
  double self = 0, children = 0;  // periods
  double samples = 0;
  const session::Frame* frame = nullptr;  // an instance of its code
  const std::string* thread_name = nullptr;
  Tid tid = Tid::None;  // unless it has several
  profile::RowCells cells;
};

struct BrowseTable {
  std::vector<BrowseRow> rows;
  double period = 0, samples = 0;  // of the whole event
};

struct RowCalls {
  CallNode callers, callees;
};

class BrowseProfile {
 public:
  // Throws a Usage error for an unknown sort key.
  BrowseProfile(std::shared_ptr<session::Session> session, const profile::ReportOptions& options,
                const annotate::SourceOptions& sources);
  BrowseProfile(const BrowseProfile&) = delete;
  BrowseProfile& operator=(const BrowseProfile&) = delete;
  ~BrowseProfile();

  // Runs the session.
  void read_all();
  // For live samples, which show once their interval has ended. Those of earlier intervals are then multiplied by
  // `decay`. Ending an interval invalidates all rows and call nodes.
  void count(const session::Batch& batch);
  void end_interval(double decay);
  void discard_interval();

  session::Session& session() const { return *session_; }
  const profile::ReportLayout& layout() const { return report_.layout; }
  std::vector<uint32_t> events_with_samples() const;
  std::vector<std::string> cell_texts(const BrowseRow& row) const;

  BrowseTable table(const Focus& focus);
  std::vector<RowCalls> calls_of(const Focus& focus, std::span<const uint32_t> row_ids);
  // All stacks, from their outermost frames. With an object in focus, those that pass through it.
  CallNode whole_stacks(const Focus& focus) const;
  void branch_out(CallNode& node) const { tui::branch_out(node, functions_); }
  const profile::Site& site(uint32_t id) const { return (*report_.sites)[id]; }

  annotate::Annotation annotate(const Focus& focus, annotate::Function function);

 private:
  struct Counter;
  struct Slice {
    profile::CollectedSamples samples;  // with the classes sorted by context
    std::vector<size_t> context_ends;
    annotate::InstructionCounts instructions;
    double scale = 1;
  };
  // The classes of one thread and event that belong to the same rows.
  struct Group {
    const Slice* slice;
    std::span<const profile::SampleClass> classes;
    uint32_t row_context;
    uint32_t event;
    const std::string* thread_name;
    Tid tid;

    bool is_in(const Focus& focus) const;
    std::span<const uint32_t> chain_of(const profile::SampleClass& sample) const {
      return {slice->samples.chain_sites.data() + sample.chain_start, sample.chain_size};
    }
  };

  static Slice take_slice(Counter& counter);
  void index_slices();
  std::vector<uint8_t> sites_in(const Focus& focus) const;

  std::shared_ptr<session::Session> session_;
  profile::Report report_;                // only its layout, sites and cells
  profile::ReportLayout counted_layout_;  // which also keeps threads apart
  annotate::Annotator annotator_;
  std::unique_ptr<Counter> live_counter_;
  std::deque<Slice> slices_;
  std::optional<profile::RowIndex> rows_;
  std::vector<Group> groups_;  // by row context, which keeps RowIndex's cache warm
  std::deque<profile::Cell> thread_cells_;
  std::vector<uint32_t> functions_;
  absl::flat_hash_map<std::tuple<const void*, const void*, Address>, uint32_t> first_site_of_function_;
};

}  // namespace perfly::tui
