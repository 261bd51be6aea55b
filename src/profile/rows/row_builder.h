// Adds a profile up into rows, by its sort keys: for `report`, the terminal and `diff`.
//
// What each context adds to each row is counted once, when the builder is made. Rows are sums of those shares, so
// looking at one thread or object takes no further look at the stacks.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/rows/call_graph.h"
#include "profile/rows/row_share.h"

namespace perfly::profile {

struct DerivedCounts {
  DerivedAmount own = 0, total = 0;
};

struct Row {
  RowCells cells;                            // one for each key
  absl::InlinedVector<RowCounts, 1> counts;  // one for each of the table's events
  uint32_t id = 0;                           // the same in all that one builder builds
  uint16_t depth = 0;  // the longest chain of its call graph, which puts callers above callees of equal share
  char level = '.';    // of the row's code: k for the kernel, . for user space, H for a hypervisor

  // A report sets this.
  const CallNode* graph = nullptr;  // of the table's first event; null if the row is too small for one

  // Most tables need none of this, and broken stacks bring rows by the million.
  struct Extras {
    std::vector<const Row*> below;       // in a hierarchy, the rows of the next key; the later cells are then null
    std::vector<DerivedCounts> derived;  // by the table's event, and within that by the profile's measure
  };
  std::unique_ptr<Extras> extras;

  char level_of(const KeptCell& cell) const { return cell.level() == Cell::kLevelOfRow ? level : cell.level(); }
  Extras& make_extras() { return extras ? *extras : *(extras = std::make_unique<Extras>()); }
  std::span<const Row* const> below() const { return extras ? extras->below : std::span<const Row* const>(); }
  std::span<const DerivedCounts> derived() const { return extras ? extras->derived : std::span<const DerivedCounts>(); }
};

// One event, or the events of one group side by side.
struct RowTable {
  std::string title;
  std::vector<const perfdata::Event*> events;
  std::vector<SampleWeight> totals;
  std::vector<const Row*> rows;
  std::vector<size_t> cell_widths;            // the longest text of each key
  std::vector<DerivedAmount> derived_totals;  // as Row::derived
};

struct Rows {
  std::vector<RowTable> tables;            // by their first event; each one's rows are in no order
  std::vector<std::vector<Row>> portions;  // which the tables point to
};

struct ThreadChoice {
  std::string name;
  Tid tid = Tid::None;  // or all the threads of that name
};

// The share of a profile that is being looked at. It points into no session, so it can outlive one.
struct Focus {
  std::optional<ThreadChoice> thread;  // needs ThreadDetail::Task
  std::optional<std::string> object;   // a path

  bool has(const Context& context) const {
    return !thread ||
           (context.thread_name() == thread->name && (thread->tid == Tid::None || context.task->tid == thread->tid));
  }
  bool has(const Site& site) const { return !object || (site.object != nullptr && site.object->path() == *object); }
};

// The profile must not change or move while the builder lasts, and the builder must outlast its rows.
class RowBuilder {
 public:
  RowBuilder(Profile& profile, RowOptions options);

  Rows build(const Focus& focus = {});

  // The table that has an event, and its column there.
  struct EventColumn {
    uint32_t table = 0;
    uint32_t member = 0;
  };
  EventColumn column_of(uint32_t event) const { return columns_[event]; }
  uint32_t table_of(const Row& row) const { return index_.table_of(row.id); }
  // One of the sites that the row stands for.
  const Site& site_of(const Row& row) const { return profile_.sites[index_.site_of(row.id)]; }
  // The name of the thread that weighs most in the row, with its tid if no other thread has a share.
  ThreadChoice thread_of(const Row& row) const;

  // Where each of the rows lies in the stacks of one column of its table. Without `frames`, only its own samples.
  std::vector<RowStacks> find_stacks(std::span<const Row* const> rows, uint32_t member, const Focus& focus,
                                     bool frames) const;
  // The samples of an event that are not hidden, and whose stacks pass through the object in focus.
  RowStacks find_all_stacks(uint32_t event, const Focus& focus) const;

 private:
  using Shares = std::vector<std::vector<RowShare>>;  // by part

  std::vector<EventColumn> find_columns() const;
  Shares count_shares(const Focus& focus);
  bool rows_span_objects() const;
  std::vector<RowTable> make_empty_tables() const;
  struct PartShare {
    const RowShare* share;
    const Context* context;
  };
  std::vector<std::vector<PartShare>> deal_out(const Shares& shares, const Focus& focus) const;
  std::vector<Row> add_up(std::span<const PartShare> shares, std::span<const RowTable> tables) const;
  void add_rows(const Shares& shares, const Focus& focus, Rows& rows) const;
  void add_derived(const Context& context, const RowCounts& counts, uint32_t member, Row& row) const;

  Profile& profile_;
  RowOptions options_;
  std::vector<EventColumn> columns_;  // by event
  RowIndex index_;
  Shares shares_;
};

}  // namespace perfly::profile
