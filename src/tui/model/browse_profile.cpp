#include "tui/model/browse_profile.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "output/report/report_text.h"

namespace perfly::tui {

using profile::RowIndex;
using profile::SampleClass;

struct BrowseProfile::Counter : session::Worker {
  explicit Counter(BrowseProfile& owner)
      : classes(*owner.session_, owner.counted_layout_, *owner.report_.sites), instructions(*owner.session_, true) {}

  void process(const session::Batch& batch, TextBuffer& out) override {
    classes.process(batch, out);
    instructions.process(batch, out);
  }

  profile::ReportCollector classes;
  annotate::InstructionCounter instructions;
};

BrowseProfile::BrowseProfile(std::shared_ptr<session::Session> session, const profile::ReportOptions& options,
                             const annotate::SourceOptions& sources)
    : session_(std::move(session)),
      report_{profile::make_report_layout(*session_, options)},
      counted_layout_(report_.layout),
      annotator_(*session_, sources) {
  counted_layout_.callers_first = true;
  for (const char* name : {"comm", "tid"})
    counted_layout_.keys.push_back(profile::find_sort_keys(name, *session_, options).front());
  report_.sites = std::make_unique<profile::SiteTable>(
      session_->frames(), std::max(report_.layout.site_detail(), profile::SiteTable::Detail::Function));
}

BrowseProfile::~BrowseProfile() = default;

BrowseProfile::Slice BrowseProfile::take_slice(Counter& counter) {
  Slice slice{counter.classes.take(), {}, std::exchange(counter.instructions.counts, {})};
  std::vector<size_t>& places = slice.context_ends;
  places.resize(slice.samples.contexts.size());
  for (const SampleClass& sample : slice.samples.classes) ++places[sample.context];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
  std::vector<SampleClass> sorted(slice.samples.classes.size());
  for (const SampleClass& sample : slice.samples.classes) sorted[places[sample.context]++] = sample;
  slice.samples.classes = std::move(sorted);
  return slice;
}

void BrowseProfile::read_all() {
  session_->preload_symbols();
  const auto counters = session_->run({}, [this] { return std::make_unique<Counter>(*this); });
  slices_.resize(counters.size());
  parallel_for(counters.size(), session_->jobs(), [&](size_t index) { slices_[index] = take_slice(*counters[index]); });
  index_slices();
}

void BrowseProfile::count(const session::Batch& batch) {
  if (!live_counter_) live_counter_ = std::make_unique<Counter>(*this);
  TextBuffer unused;
  live_counter_->process(batch, unused);
}

void BrowseProfile::discard_interval() {
  if (live_counter_) take_slice(*live_counter_);
}

void BrowseProfile::end_interval(double decay) {
  constexpr double kFaintest = 0.01;
  for (Slice& slice : slices_) slice.scale *= decay;
  while (!slices_.empty() && slices_.front().scale < kFaintest) slices_.pop_front();
  if (live_counter_) slices_.push_back(take_slice(*live_counter_));
  index_slices();
}

void BrowseProfile::index_slices() {
  rows_.reset();
  report_.cells.clear();
  thread_cells_.clear();
  groups_.clear();
  report_.sites->publish();
  rows_.emplace(report_, session_->filter(), live_counter_ ? 1 : session_->jobs());
  const auto thread_keys = std::span(counted_layout_.keys).last(2);
  absl::flat_hash_map<uint64_t, const std::string*> names;
  for (const Slice& slice : slices_) {
    size_t start = 0;
    for (size_t context = 0; context < slice.context_ends.size(); ++context) {
      const std::vector<uint64_t>& words = slice.samples.contexts[context];
      const uint64_t name_word = words[words.size() - 2];
      const std::string*& name = names[name_word];
      if (name == nullptr) name = &thread_cells_.emplace_back(thread_keys[0].describe(name_word)).text;
      const Tid tid{static_cast<int32_t>(thread_keys[1].describe(words.back()).number.value_or(-1))};
      const auto event = static_cast<uint32_t>(words[0]);
      const auto classes = std::span(slice.samples.classes).subspan(start, slice.context_ends[context] - start);
      groups_.push_back({&slice, classes, rows_->add_context(event, words), event, name, tid});
      start = slice.context_ends[context];
    }
  }
  std::ranges::stable_sort(groups_, {}, &Group::row_context);
  for (uint32_t id = functions_.size(); id < report_.sites->size(); ++id) {
    const profile::Site& added = site(id);
    const auto first =
        first_site_of_function_.try_emplace({added.frame->object(), added.frame->symbol(), added.address}, id);
    functions_.push_back(first.first->second);
  }
}

bool BrowseProfile::Group::is_in(const Focus& focus) const {
  if (event != focus.event) return false;
  return !focus.thread ||
         (*thread_name == focus.thread->name && (focus.thread->tid == Tid::None || tid == focus.thread->tid));
}

std::vector<uint8_t> BrowseProfile::sites_in(const Focus& focus) const {
  std::vector<uint8_t> inside(functions_.size(), 1);
  for (uint32_t id = 0; focus.object && id < inside.size(); ++id) {
    const symbols::Object* object = site(id).frame->object();
    inside[id] = object != nullptr && object->path() == *focus.object;
  }
  return inside;
}

std::vector<uint32_t> BrowseProfile::events_with_samples() const {
  std::vector<uint32_t> events;
  for (const perfdata::Event& event : session_->header().events) {
    if (std::ranges::count(groups_, event.index, &Group::event) > 0) events.push_back(event.index);
  }
  return events;
}

std::vector<std::string> BrowseProfile::cell_texts(const BrowseRow& row) const {
  const profile::ReportRow level{.level = profile::level_of(row.frame->object(), perfdata::CpuMode::User)};
  std::vector<std::string> texts;
  texts.reserve(row.cells.size());
  for (const profile::Cell* cell : row.cells) texts.push_back(output::cell_text(*cell, level));
  return texts;
}

BrowseTable BrowseProfile::table(const Focus& focus) {
  struct Sum {
    const SampleClass* last_counted = nullptr;
    const Group* last_group = nullptr;
    double children = 0;
    uint32_t place = 0;
  };
  BrowseTable table;
  for (const Slice& slice : slices_) {
    table.period += slice.scale * static_cast<double>(slice.samples.totals[focus.event].period);
    table.samples += slice.scale * static_cast<double>(slice.samples.totals[focus.event].samples);
  }
  const std::vector<uint8_t> inside = sites_in(focus);
  std::vector<Sum> sums;
  for (const Group& group : groups_) {
    if (!group.is_in(focus)) continue;
    const auto meet = [&](Sum& sum, uint32_t id, uint32_t site_id) {
      if (std::exchange(sum.last_group, &group) == nullptr) {
        sum.place = table.rows.size();
        BrowseRow& row = table.rows.emplace_back();
        row.id = id;
        row.frame = site(site_id).frame;
        row.thread_name = group.thread_name;
        row.tid = group.tid;
      }
      if (table.rows[sum.place].tid != group.tid) table.rows[sum.place].tid = Tid::None;
    };
    for (const SampleClass& sample : group.classes) {
      const double period = group.slice->scale * static_cast<double>(sample.weight.period);
      const auto add = [&](uint32_t site_id) -> const Sum* {
        const uint32_t id = inside[site_id] != 0 ? rows_->row_of(group.row_context, site_id) : RowIndex::kHidden;
        if (id == RowIndex::kHidden) return nullptr;
        if (id >= sums.size()) sums.resize(2 * size_t{id} + 1);
        Sum& sum = sums[id];
        if (sum.last_group != &group) meet(sum, id, site_id);
        sum.children += std::exchange(sum.last_counted, &sample) != &sample ? period : 0;
        return &sum;
      };
      if (const Sum* own = add(sample.site)) {
        table.rows[own->place].self += period;
        table.rows[own->place].samples += group.slice->scale * static_cast<double>(sample.weight.samples);
      }
      if (!layout().children) continue;
      for (const uint32_t site_id : group.chain_of(sample)) add(site_id);
    }
  }
  for (BrowseRow& row : table.rows) {
    row.children = sums[row.id].children;
    row.cells = rows_->cells_of(row.id);
  }
  return table;
}

// A function that recurs is followed from its outermost frame to the callees, and from its innermost to the callers.
std::vector<RowCalls> BrowseProfile::calls_of(const Focus& focus, std::span<const uint32_t> row_ids) {
  constexpr uint32_t kNone = UINT32_MAX;
  std::vector<RowCalls> calls(row_ids.size());
  std::vector<uint32_t> place_of_row(rows_->size(), kNone);
  absl::flat_hash_set<uint32_t> wanted_contexts;
  for (uint32_t place = 0; place < row_ids.size(); ++place) {
    place_of_row[row_ids[place]] = place;
    wanted_contexts.insert(rows_->context_of(row_ids[place]));
  }
  const std::vector<uint8_t> inside = sites_in(focus);
  const bool rows_are_functions = layout().site_detail() != profile::SiteTable::Detail::Object;
  std::vector<const SampleClass*> last_counted(row_ids.size());
  for (const Group& group : groups_) {
    if (!group.is_in(focus) || !wanted_contexts.contains(group.row_context)) continue;
    const auto place_of = [&](uint32_t site_id) {
      const uint32_t id = inside[site_id] != 0 ? rows_->row_of(group.row_context, site_id) : RowIndex::kHidden;
      return id < place_of_row.size() ? place_of_row[id] : kNone;
    };
    for (const SampleClass& sample : group.classes) {
      const std::span<const uint32_t> chain = group.chain_of(sample);
      const auto size = static_cast<int32_t>(chain.size());
      const auto weight = static_cast<float>(group.slice->scale * static_cast<double>(sample.weight.period));
      const auto add = [&](uint32_t place, int32_t callees_start, int32_t callers_end) {
        last_counted[place] = &sample;
        calls[place].callees.add({chain.data() + callees_start, size - callees_start, weight});
        calls[place].callers.add({chain.data() + std::max(callers_end - 1, 0), -callers_end, weight});
      };
      const uint32_t own = place_of(sample.site);
      if (own == kNone && !layout().children) continue;
      const int32_t skipped = rows_are_functions ? 1 : 0;
      for (int32_t first = 0; first < size; ++first) {
        const uint32_t place = place_of(chain[first]);
        if (place == kNone || last_counted[place] == &sample || (place != own && !layout().children)) continue;
        int32_t last = size - 1;
        while (place_of(chain[last]) != place) --last;
        add(place, first + skipped, last + 1 - skipped);
      }
      if (own != kNone && last_counted[own] != &sample) add(own, size, size);
    }
  }
  return calls;
}

CallNode BrowseProfile::whole_stacks(const Focus& focus) const {
  const std::vector<uint8_t> inside = sites_in(focus);
  CallNode root;
  for (const Group& group : groups_) {
    if (!group.is_in(focus)) continue;
    for (const SampleClass& sample : group.classes) {
      if (session_->filter().selects_code() && !session_->filter().matches_code(*site(sample.site).frame)) continue;
      const auto chain = sample.chain_size > 0 ? group.chain_of(sample) : std::span(&sample.site, 1);
      if (std::ranges::none_of(chain, [&](uint32_t id) { return inside[id] != 0; })) continue;
      root.add({chain.data(), static_cast<int32_t>(chain.size()),
                static_cast<float>(group.slice->scale * static_cast<double>(sample.weight.period))});
    }
  }
  return root;
}

annotate::Annotation BrowseProfile::annotate(const Focus& focus, annotate::Function function) {
  absl::flat_hash_set<Tid> threads;
  for (const Group& group : groups_) {
    if (group.is_in(focus)) threads.insert(group.tid);
  }
  annotate::FunctionSamples samples{function, &session_->header().events[focus.event]};
  for (const Slice& slice : slices_) {
    const auto scaled = [&](uint64_t count) {
      return static_cast<uint64_t>(std::ceil(slice.scale * static_cast<double>(count)));
    };
    samples.event_period += scaled(slice.samples.totals[focus.event].period);
    for (const auto& [key, weight] : slice.instructions) {
      if (key.event != focus.event || key.frame->object() != function.object) continue;
      if (key.frame->symbol() != function.symbol || !threads.contains(key.tid)) continue;
      samples.total +=
          samples.places
              .emplace_back(key.frame->offset(), annotate::SampleWeight{scaled(weight.period), scaled(weight.samples)})
              .second;
    }
  }
  return annotator_.annotate(samples);
}

}  // namespace perfly::tui
