// The mappings lie in layers. Each is sorted and never changes once it is shared, and the upper hides the lower:
//
//     top        ....[ b ][  hole ].......      a change is a new layer, which repeats the remainders of what it cuts,
//     below      ....[      a     ]..[ c ]      so that a mapping is either wholly hidden or not at all
//
// A layer is merged with the one below when it reaches half of its size. An ordinary process therefore has one layer.
// In a huge one a change copies few mappings on average, and its forks share the large layers.
#include "session/address_space.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/prefetch.h"
#include "base/sorted_search.h"

namespace perfly::session {

struct AddressSpace::Layer {
  std::vector<Mapping> mappings;  // one without an object is a hole
  std::shared_ptr<const Layer> below;
  std::vector<Address> group_starts;  // in a large layer, of every 16th mapping: these stay in the processor's cache
};

namespace {

using Layer = AddressSpace::Layer;
using Mappings = std::span<const Mapping>;

bool is_hole(const Mapping& mapping) { return mapping.object == nullptr; }

constexpr size_t kMappingsInAGroup = 16, kLargeLayer = 2048;

// The mappings among which the last one that starts by the address lies.
Mappings group_of(const Layer& layer, Address address) {
  if (layer.group_starts.empty()) return layer.mappings;
  const size_t groups =
      count_leading(layer.group_starts.size() - 1, [&](size_t at) { return layer.group_starts[at + 1] <= address; });
  const Mappings rest = Mappings(layer.mappings).subspan(groups * kMappingsInAGroup);
  return rest.first(std::min(kMappingsInAGroup, rest.size()));
}

size_t count_starting_by(const Layer& layer, Address address) {
  const Mappings group = group_of(layer, address);
  return group.data() - layer.mappings.data() +
         count_leading(group.size(), [&](size_t at) { return group[at].start <= address; });
}

// So that a search waits for memory once, and not in each layer.
void prefetch_large_layers(const Layer* layer, Address address) {
  for (; layer != nullptr; layer = layer->below.get()) {
    if (layer->mappings.size() < kLargeLayer) continue;
    for (const Mapping& mapping : group_of(*layer, address)) prefetch_line(&mapping);
  }
}

// Calls `visit` for each mapping that is not hidden and overlaps `first` to `last`, from the highest down, until it
// returns false.
template <class Visit>
bool visit_downwards(const Layer* layer, uint64_t first, uint64_t last, const Visit& visit) {
  if (layer == nullptr) return true;
  for (size_t at = count_starting_by(*layer, Address{last}); at-- > 0;) {
    const Mapping& mapping = layer->mappings[at];
    if (raw(mapping.end) <= first) break;
    if (raw(mapping.end) <= last && !visit_downwards(layer->below.get(), raw(mapping.end), last, visit)) return false;
    if (!is_hole(mapping) && !visit(mapping)) return false;
    if (raw(mapping.start) <= first) return true;
    last = raw(mapping.start) - 1;
  }
  return visit_downwards(layer->below.get(), first, last, visit);
}

// In rising order.
absl::InlinedVector<const Mapping*, 4> mappings_within(const Layer* top, uint64_t first, uint64_t last) {
  absl::InlinedVector<const Mapping*, 4> found;
  prefetch_large_layers(top, Address{last});
  visit_downwards(top, first, last, [&](const Mapping& mapping) { return found.push_back(&mapping), true; });
  std::ranges::reverse(found);
  return found;
}

std::vector<Mapping> merge_layers(Mappings upper, const Layer& lower) {
  const bool keeps_holes = lower.below != nullptr;
  std::vector<Mapping> merged;
  merged.reserve(upper.size() + lower.mappings.size() + 1);
  auto next = lower.mappings.begin();
  Address covered_until{0};
  // Only a hole can be hidden in part.
  const auto add_lower_until = [&](Address end) {
    for (; next != lower.mappings.end() && next->start < end; ++next) {
      const Address from = std::max(next->start, covered_until), to = std::min(next->end, end);
      if (from < to) merged.push_back(is_hole(*next) ? Mapping{from, to} : *next);
      if (next->end > end) return;
    }
  };
  for (const Mapping& mapping : upper) {
    add_lower_until(mapping.start);
    if (keeps_holes || !is_hole(mapping)) merged.push_back(mapping);
    covered_until = mapping.end;
  }
  add_lower_until(Address{UINT64_MAX});
  return merged;
}

std::shared_ptr<const Layer> with_layer(Mappings changed, std::shared_ptr<const Layer> below) {
  constexpr size_t kSmallestLayer = 48, kGroupedLayer = 256;
  static const Layer kNothing;
  std::vector<Mapping> mappings = below ? std::vector(changed.begin(), changed.end()) : merge_layers(changed, kNothing);
  // Few forks keep an old version of a small layer, so those are merged sooner, which leaves fewer to search.
  const auto is_due = [&](const Layer& lower) {
    const size_t size = lower.mappings.size();
    return size <= (size < kLargeLayer ? 12 : 2) * mappings.size() || (size <= kSmallestLayer && !lower.below);
  };
  for (; below && is_due(*below); below = below->below) mappings = merge_layers(mappings, *below);
  Layer layer{std::move(mappings), std::move(below)};
  for (size_t at = 0; layer.mappings.size() >= kGroupedLayer && at < layer.mappings.size(); at += kMappingsInAGroup)
    layer.group_starts.push_back(layer.mappings[at].start);
  return std::make_shared<const Layer>(std::move(layer));
}

}  // namespace

const Mapping* AddressSpace::find(Address address) const {
  prefetch_large_layers(top_.get(), address);
  for (const Layer* layer = top_.get(); layer != nullptr; layer = layer->below.get()) {
    const size_t count = count_starting_by(*layer, address);
    if (count == 0) continue;
    const Mapping& mapping = layer->mappings[count - 1];
    if (address < mapping.end) return is_hole(mapping) ? nullptr : &mapping;
  }
  return nullptr;
}

const Mapping* AddressSpace::last_starting_by(Address address) const {
  const Mapping* found = nullptr;
  visit_downwards(top_.get(), 0, raw(address), [&](const Mapping& mapping) { return found = &mapping, false; });
  return found;
}

void AddressSpace::for_each(const std::function<void(const Mapping&)>& visit) const {
  for (const Mapping* mapping : mappings_within(top_.get(), 0, UINT64_MAX)) visit(*mapping);
}

void AddressSpace::unmap(Address start, Address end, uint64_t new_version) {
  version_ = new_version;
  map({start, end}, new_version);
}

void AddressSpace::map(const Mapping& mapping, uint64_t new_version) {
  if (mapping.end <= mapping.start) return;
  replace(mappings_within(top_.get(), raw(mapping.start), raw(mapping.end) - 1), mapping, new_version);
}

void AddressSpace::replace(std::span<const Mapping* const> replaced, const Mapping& mapping, uint64_t new_version) {
  version_ = new_version;
  if (replaced.empty() && is_hole(mapping)) return;
  if (mapping.executable || std::ranges::any_of(replaced, &Mapping::executable)) code_version_ = new_version;

  absl::InlinedVector<Mapping, 3> changed;
  if (!replaced.empty() && replaced.front()->start < mapping.start)
    changed.emplace_back(*replaced.front()).end = mapping.start;
  changed.push_back(mapping);
  if (!replaced.empty() && replaced.back()->end > mapping.end) {
    Mapping& rest = changed.emplace_back(*replaced.back());
    rest.page_offset += raw(mapping.end) - raw(rest.start);
    rest.start = mapping.end;
  }
  top_ = with_layer(changed, std::move(top_));
}

void AddressSpace::map_around(const Mapping& mapping, uint64_t new_version,
                              const std::function<bool(const Mapping&)>& stays) {
  if (mapping.end <= mapping.start) return;
  absl::InlinedVector<Mapping, 2> gaps;
  Address next = mapping.start;
  const auto add_gap_until = [&](Address end) {
    if (next >= end) return;
    Mapping& gap = gaps.emplace_back(mapping);
    gap.start = next;
    gap.end = end;
    gap.page_offset += raw(next) - raw(mapping.start);
  };
  const auto overlapped = mappings_within(top_.get(), raw(mapping.start), raw(mapping.end) - 1);
  if (overlapped.empty()) return replace({}, mapping, new_version);
  for (const Mapping* old : overlapped) {
    // Between many names, most gaps hold the same already.
    const bool is_same =
        old->object == mapping.object && program_.has_named_code && old->object->uses_runtime_addresses();
    if (!is_same && !stays(*old)) continue;
    add_gap_until(old->start);
    next = old->end;
  }
  add_gap_until(mapping.end);
  for (const Mapping& gap : gaps) map(gap, new_version);
}

void AddressSpace::set_jit_dump(const symbols::Object* dump, uint64_t new_version) {
  jit_dump_ = dump;
  code_version_ = new_version;
  version_ = new_version;
}

}  // namespace perfly::session
