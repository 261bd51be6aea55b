// Renumbers what the workers counted by names and addresses, which do not depend on who read which batch.
#include <algorithm>
#include <numeric>

#include "profile/stacks/sample_stack.h"
#include "profile/stacks/stack_counter.h"

namespace perfly::profile {
namespace {

using Counters = std::span<const std::unique_ptr<StackCounter>>;
using Numbers = std::vector<uint32_t>;

// Sorts the values and drops those with equal keys. Returns the new index of each.
template <class T, class Key>
Numbers sort_distinct(std::vector<T>& values, Key key) {
  Numbers order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) { return key(values[a]) < key(values[b]); });
  Numbers numbers(values.size());
  std::vector<T> distinct;
  for (const uint32_t index : order) {
    if (distinct.empty() || key(distinct.back()) != key(values[index])) distinct.push_back(std::move(values[index]));
    numbers[index] = distinct.size() - 1;
  }
  values = std::move(distinct);
  return numbers;
}

auto function_order(const Function& function) {
  // The sequencer alone makes objects, so their indexes are the same in every run.
  const uint32_t object = function.object != nullptr ? function.object->index() + 1 : 0;
  const uint64_t start = function.symbol != nullptr ? raw(function.symbol->start()) : 0;
  const std::string_view raw_name = function.symbol != nullptr ? function.symbol->raw_name() : std::string_view();
  return std::tuple(std::string_view(function.name), object, function.inlined, start, raw_name);
}

// Returns the place of each label of each counter in turn.
Numbers merge_places(Counters counters, Detail detail, StackProfile& profile) {
  absl::flat_hash_map<std::pair<const symbols::Object*, const symbols::Symbol*>, uint32_t> known;
  profile.functions.push_back({std::string(kCutStackName)});
  for (const auto& counter : counters) {
    for (const auto& [frame, inline_depth] : counter->labels) {
      Place& place = profile.places.emplace_back();
      if (frame == nullptr) continue;
      const auto [entry, is_new] = known.try_emplace({frame->object(), frame->symbol()}, profile.functions.size());
      if (is_new) profile.functions.push_back(function_of(*frame));
      place.function = entry->second;
      if (detail == Detail::Instructions) {
        place = {entry->second, frame->offset(), inline_depth, frame->file(), frame->line()};
      }
    }
  }
  const Numbers functions = sort_distinct(profile.functions, function_order);
  for (Place& place : profile.places) place.function = functions[place.function];
  return sort_distinct(profile.places, [](const Place& place) {
    return std::tie(place.function, place.offset, place.inline_depth, place.line, place.file);
  });
}

// Returns the new number of each stack, for each counter.
std::vector<Numbers> merge_stacks(Counters counters, const Numbers& places, StackProfile& profile) {
  std::vector<PrefixTree::Node> forest(1);
  size_t first_label = 0;
  for (const auto& counter : counters) {
    const auto shift = static_cast<uint32_t>(forest.size() - 1);
    for (const auto& [parent, label] : std::span(counter->tree.nodes()).subspan(1)) {
      forest.push_back({parent == PrefixTree::kRoot ? parent : parent + shift, places[first_label + label]});
    }
    first_label += counter->labels.size();
  }
  OrderedTree ordered = put_in_order(forest);
  profile.stacks = std::move(ordered.nodes);

  std::vector<Numbers> numbers;
  auto start = ordered.new_numbers.begin();
  for (const auto& counter : counters) {
    numbers.emplace_back(start, start + counter->tree.size()).front() = PrefixTree::kRoot;
    start += counter->tree.size() - 1;
  }
  return numbers;
}

std::vector<Numbers> merge_threads(Counters counters, StackProfile& profile) {
  for (const auto& counter : counters) {
    profile.threads.insert(profile.threads.end(), counter->threads.begin(), counter->threads.end());
  }
  const Numbers all = sort_distinct(
      profile.threads, [](const NamedThread& thread) { return std::tie(thread.task->index, *thread.comm); });
  std::vector<Numbers> numbers;
  auto start = all.begin();
  for (const auto& counter : counters) {
    numbers.emplace_back(start, start + counter->threads.size());
    start += counter->threads.size();
  }
  return numbers;
}

void sum_equal_totals(std::vector<StackTotal>& totals) {
  const auto key = [](const StackTotal& total) {
    return std::pair(total.event, uint64_t{total.thread} << 32 | total.stack);
  };
  std::ranges::sort(totals, {}, key);
  size_t kept = 0;
  for (const StackTotal& total : totals) {
    if (kept > 0 && key(totals[kept - 1]) == key(total)) {
      totals[kept - 1].amount += total.amount;
      totals[kept - 1].squared_weights += total.squared_weights;
    } else {
      totals[kept++] = total;
    }
  }
  totals.resize(kept);
}

}  // namespace

StackProfile merge_counters(Counters counters, Detail detail) {
  StackProfile profile;
  const std::vector<Numbers> stacks = merge_stacks(counters, merge_places(counters, detail, profile), profile);
  const std::vector<Numbers> threads = merge_threads(counters, profile);

  std::vector<StackCounter::Rows*> batches;
  size_t row_count = 0;
  profile.events.resize(counters.front()->events.size());
  for (size_t index = 0; index < counters.size(); ++index) {
    StackCounter& counter = *counters[index];
    const auto renumber = [&](auto& entry) {
      entry.stack = stacks[index][entry.stack];
      entry.thread = threads[index][entry.thread];
    };
    for (const StackTotal& total : counter.totals) renumber(profile.totals.emplace_back(total));
    for (StackCounter::Rows& batch : counter.row_batches) {
      std::ranges::for_each(batch.rows, renumber);
      batches.push_back(&batch);
      row_count += batch.rows.size();
    }
    for (size_t event = 0; event < profile.events.size(); ++event) {
      profile.events[event].amount += counter.events[event].amount;
      profile.events[event].has_stacks |= counter.events[event].has_stacks;
    }
  }
  sum_equal_totals(profile.totals);

  std::ranges::sort(batches, {}, &StackCounter::Rows::batch);
  profile.rows.reserve(row_count);
  for (StackCounter::Rows* batch : batches) {
    const std::vector<SampleRow> rows = std::move(batch->rows);
    profile.rows.insert(profile.rows.end(), rows.begin(), rows.end());
  }
  // The sequencer delivers a straggler late rather than never.
  if (!std::ranges::is_sorted(profile.rows, {}, &SampleRow::time)) {
    std::ranges::stable_sort(profile.rows, {}, &SampleRow::time);
  }
  return profile;
}

}  // namespace perfly::profile
