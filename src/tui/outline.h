// A profile's rows, sorted and filtered, with the callers and callees that are unfolded beneath them.
#pragma once

#include <map>
#include <set>

#include "tui/line.h"
#include "tui/model/browse_profile.h"

namespace perfly::tui {

// "main", "step (inlined)", safe for a terminal.
std::string site_label(const profile::Site& site);

class Outline {
 public:
  // Set these, then call `count` after a change of the first or `arrange` after one of the others.
  Focus focus;
  std::string filter;
  size_t sort_column = 0;
  bool reversed = false;
  bool relative = false;  // percentages are of the rows shown
  bool shows_samples = false;
  double percent_limit = 0;
  double branch_limit = 0;  // in percent too

  struct Entry {
    uint32_t row;
    CallNode* node = nullptr;  // null for the row itself
    std::string path;          // below the row; it stays the same when the samples change
    uint32_t depth = 0;
    bool is_open = false;
  };

  void count(std::shared_ptr<BrowseProfile> profile);
  void arrange();
  // Sorting all of a large table takes longer than a key may, so its later rows are listed only when asked for.
  void list_at_least(size_t entries);

  BrowseProfile& profile() const { return *profile_; }
  const BrowseTable& table() const { return table_; }
  const std::vector<Entry>& entries() const { return entries_; }
  size_t column_count() const { return measures_.size() + profile_->layout().keys.size(); }
  // Null for the lines that head the callers and the callees.
  const session::Frame* frame_of(const Entry& entry) const;
  std::string name_of(const Entry& entry) const;
  bool has_stacks() const { return profile_->layout().needs_stacks(); }

  // These invalidate the entries. An entry with a single branch opens that too.
  void set_open(const Entry& entry, bool open);
  // Down to the branches that are below the call graph's threshold.
  void open_fully(std::span<const Entry> entries);
  void open_rows(std::span<const Entry> entries);
  void close_all();

  // The keys' columns are narrowed to suit `width`, and moved left by `shift` cells.
  Line heading(size_t width, size_t shift) const;
  Line line_of(const Entry& entry, size_t width, size_t shift) const;

 private:
  enum class Measure { Children, Self, Samples };

  const std::vector<std::string>& texts_of(uint32_t row) const;
  std::string name_of_row(uint32_t row) const;
  double measure_of(uint32_t row, Measure measure) const;
  double percent(double period) const { return whole_ > 0 ? 100 * period / whole_ : 0; }
  bool precedes(uint32_t left, uint32_t right) const;
  void sort_rows(size_t count);
  void find_calls(std::span<const uint32_t> rows);
  void list_entries();
  void list_node(Entry entry, const std::set<std::string>& open);
  void mark_open(uint32_t row, CallNode& node, const std::string& path, double least_weight);
  std::string join_cells(std::span<const std::string> texts, size_t width, size_t shift) const;

  std::shared_ptr<BrowseProfile> profile_;
  BrowseTable table_;
  double whole_ = 0;
  std::vector<Measure> measures_;
  std::vector<size_t> cell_widths_;
  mutable std::vector<std::vector<std::string>> texts_;  // by row, made when first needed
  std::vector<uint32_t> shown_;
  size_t sorted_ = 0;  // how many of them are in order, and listed
  std::map<uint32_t, RowCalls> calls_;
  std::map<std::string, std::set<std::string>> open_;  // the open paths of each open row, by its name
  std::vector<Entry> entries_;
};

}  // namespace perfly::tui
