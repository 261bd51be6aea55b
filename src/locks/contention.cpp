#include "locks/contention.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "samples/kernel/lock_tracker.h"
#include "session/run_stages.h"

namespace perfly::locks {
namespace {

// By Figure.
constexpr std::string_view kFigureWords[] = {"acquired", "contended", "avg_wait", "wait_total", "wait_max", "wait_min"};

bool is_of_type(std::string_view type, std::string_view wanted) {
  // perf has two spellings of these.
  if (wanted == "rtmutex") wanted = "rt-mutex";
  if (wanted == "percpu-rwsem") wanted = "pcpu-sem";
  return type == wanted || type.substr(0, type.find(':')) == wanted;
}

bool is_narrowed(const ContentionOptions& options) {
  return !options.types.empty() || !options.locks.empty() || !options.functions.empty();
}

class ContentionCounter final : public samples::LockTracker {
 public:
  ContentionCounter(samples::Query& query, const ContentionOptions& options)
      : LockTracker(query),
        options_(options),
        filter_(query.filter()),
        chooses_waits_(filter_.selects_threads() || filter_.has_window() || is_narrowed(options)) {
    const bool needs_stacks = options.grouping == Grouping::Stack || !options.functions.empty();
    if (needs_stacks && !query.header().events[begin_event_].attr.samples(perfdata::sample_bit::kCallchain)) {
      throw Error::in_file(ErrorKind::Format, query.recording().name(),
                           "has no stacks, so it has no callers; -l and -t add up by lock and by thread");
    }
  }

  std::vector<ContentionRow> take_rows() {
    for (size_t row = 0; row < tasks_.size(); ++row) rows_[row].name = *tasks_[row]->last_name;
    std::erase_if(rows_, [](const ContentionRow& row) { return row.contended == 0; });
    return std::move(rows_);
  }

 private:
  static constexpr uint32_t kLeftOut = UINT32_MAX;

  uint32_t on_begin(const Wait& wait) override {
    if (chooses_waits_ && !is_chosen(wait)) return kLeftOut;
    switch (options_.grouping) {
      case Grouping::Stack:
        return row_of_stack(wait);
      case Grouping::Thread:
        return row_of_thread();
      default:
        return row_of_lock(wait);
    }
  }

  void on_end(const Wait& wait, uint64_t time, int32_t result, session::Batch& /*batch*/) override {
    if (wait.note == kLeftOut) return;
    const uint64_t length = filter_.overlap(wait.start, time);
    if (length == 0 && !filter_.in_time(wait.start)) return;
    ContentionRow& row = rows_[wait.note];
    ++row.contended;
    ++row.ended;
    row.acquired += result == 0 ? 1 : 0;
    row.total += length;
    row.max = std::max(row.max, length);
    row.min = std::min(row.min, length);
  }

  void on_unfinished(const Wait& wait) override {
    if (wait.note != kLeftOut && filter_.in_time(wait.start)) ++rows_[wait.note].contended;
  }

  bool is_chosen(const Wait& wait) {
    if (filter_.selects_threads() && !filter_.matches_thread(view_.thread())) return false;
    return filter_.on_cpu(view_.head().cpu) && has_chosen_type(wait) && is_chosen_lock(wait.lock) &&
           (options_.functions.empty() || has_chosen_function());
  }

  bool has_chosen_type(const Wait& wait) const {
    return options_.types.empty() || std::ranges::any_of(options_.types, [&](const std::string& wanted) {
             return is_of_type(samples::lock_type_name(wait.flags), wanted);
           });
  }

  bool is_chosen_lock(uint64_t lock) {
    if (options_.locks.empty()) return true;
    const auto [known, is_new] = chosen_locks_.try_emplace(lock);
    if (is_new) {
      known->second = std::ranges::any_of(options_.locks, [&, name = name_of_lock(lock)](const std::string& wanted) {
        return wanted == name || parse_unsigned(wanted, 16) == lock;
      });
    }
    return known->second;
  }

  bool has_chosen_function() {
    const auto [known, is_new] = chosen_stacks_.try_emplace(chain_within_depth());
    if (!is_new) return known->second;
    return known->second = std::ranges::any_of(resolve_stack(), [&](const StackEntry& entry) {
             return std::ranges::any_of(options_.functions, [&](const std::string& part) {
               return entry.symbol.find(part) != std::string_view::npos;
             });
           });
  }

  // The bytes of the recorded chain, with its markers.
  absl::string_view chain_within_depth() {
    const perfdata::U64Array& chain = view_.values().callchain;
    size_t end = 0;
    for (size_t level = 0; end < chain.size() && level < options_.stack_depth; ++end)
      level += chain[end] < perfdata::chain_marker::kFirst ? 1 : 0;
    return {as_text(chain.bytes()).data(), 8 * end};
  }

  std::vector<StackEntry> resolve_stack() {
    std::vector<StackEntry> stack;
    for (const session::StackAddress& entry : view_.addresses().addresses) {
      if (stack.size() == options_.stack_depth) break;
      stack.push_back(entry_of(view_.resolver().frame(view_.item(), entry.mode, entry.address), raw(entry.address)));
    }
    return stack;
  }

  static StackEntry entry_of(const session::Frame& frame, uint64_t address) {
    if (frame.symbol() == nullptr) return {address};
    return {address, frame.symbol()->name(), frame.symbol_offset()};
  }

  uint32_t row_of_stack(const Wait& wait) {
    const auto [known, is_new] = rows_by_stack_[wait.flags].try_emplace(chain_within_depth());
    if (!is_new) return known->second;

    // As in perf, stacks that differ only in the lock's own code share a row.
    ContentionRow row{.flags = wait.flags, .stack = resolve_stack()};
    std::string key(samples::lock_type_name(wait.flags));
    if (const session::Frame* caller = find_caller(options_.stack_skip, options_.stack_depth)) {
      row.caller = entry_of(*caller, raw(caller->offset()));
      const auto first = std::ranges::find(row.stack, row.caller.address, &StackEntry::address);
      row.stack.erase(row.stack.begin(), first != row.stack.end() ? first : row.stack.begin());
    }
    for (const StackEntry& entry : row.stack) key += fmt::format(" {:x}", entry.address);
    return known->second = row_named(key, std::move(row));
  }

  uint32_t row_of_lock(const Wait& wait) {
    const auto [known, is_new] = rows_by_number_.try_emplace(std::pair{wait.lock, wait.flags});
    if (!is_new) return known->second;
    // Freed memory may come to hold a lock of another kind.
    ContentionRow row{.flags = wait.flags, .address = wait.lock, .name = name_of_lock(wait.lock)};
    const std::string key = options_.grouping == Grouping::LockName
                                ? std::string(row.name)
                                : fmt::format("{:x} {}", wait.lock, samples::lock_kind_name(wait.flags));
    return known->second = row_named(key, std::move(row));
  }

  uint32_t row_of_thread() {
    const session::Thread& thread = view_.thread();
    const auto [known, is_new] = rows_by_number_.try_emplace(std::pair{thread.task->index, 0}, rows_.size());
    if (is_new) {
      rows_.push_back({.pid = thread.pid, .tid = thread.tid});
      tasks_.push_back(thread.task);
    }
    return known->second;
  }

  uint32_t row_named(const std::string& key, ContentionRow row) {
    const auto [known, is_new] = rows_by_key_.try_emplace(key, rows_.size());
    if (is_new) rows_.push_back(std::move(row));
    return known->second;
  }

  const ContentionOptions& options_;
  const samples::Filter& filter_;
  bool chooses_waits_;
  std::vector<ContentionRow> rows_;
  std::vector<const session::Task*> tasks_;  // by row, when grouping by thread
  absl::flat_hash_map<std::string, uint32_t> rows_by_key_;
  // These remember what was found for the same flags and chain, or the same lock or thread.
  absl::flat_hash_map<uint32_t, absl::flat_hash_map<std::string, uint32_t>> rows_by_stack_;
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, uint32_t> rows_by_number_;
  absl::flat_hash_map<uint64_t, bool> chosen_locks_;
  absl::flat_hash_map<std::string, bool> chosen_stacks_;
};

}  // namespace

Figure parse_figure(std::string_view word) {
  const auto* const found = std::ranges::find(kFigureWords, trim(word));
  if (found != std::end(kFigureWords)) return static_cast<Figure>(found - kFigureWords);
  const std::vector<std::string> all(std::begin(kFigureWords), std::end(kFigureWords));
  throw Error(ErrorKind::Usage, fmt::format("'{}' is not one of {}", printable(word), join(all, ", ")));
}

uint64_t ContentionRow::figure(Figure which) const {
  const uint64_t values[] = {acquired, contended, ended != 0 ? total / ended : 0, total, max, ended != 0 ? min : 0};
  return values[raw(which)];
}

void check_options(const ContentionOptions& options) {
  const std::vector<std::string> known = samples::lock_type_names();
  for (const std::string& wanted : options.types) {
    if (std::ranges::any_of(known, [&](const std::string& type) { return is_of_type(type, wanted); })) continue;
    throw Error(ErrorKind::Usage,
                fmt::format("'{}' is not a type of lock; there are {}", printable(wanted), join(known, ", ")));
  }
}

Contention measure_contention(samples::Query& query, const ContentionOptions& options) {
  using samples::Criterion;
  check_options(options);
  query.filter().refuse("lock waits", {Criterion::Events, Criterion::Where, Criterion::Objects, Criterion::Symbols});
  ContentionCounter counter(query, options);
  session::run_stages(query, {.side_band = true, .stages = {&counter}});

  Contention result{options.grouping, counter.take_rows(), query.tally().lost()};
  if (result.rows.empty()) {
    const bool is_filtered = query.filter().selects_threads() || query.filter().has_window();
    query.diagnostics().note(is_narrowed(options) ? "no wait matches -Y, -L and -S"
                             : is_filtered        ? "no wait passes the filters"
                                                  : "no thread waited for a kernel lock");
  }
  std::ranges::stable_sort(result.rows, std::greater(), [&](const auto& row) { return row.figure(options.sort); });
  if (result.rows.size() > options.most_rows) result.rows.resize(options.most_rows);
  return result;
}

}  // namespace perfly::locks
