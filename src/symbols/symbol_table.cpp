#include "symbols/symbol_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "base/sorted_search.h"
#include "symbols/demangle.h"

namespace perfly::symbols {
namespace {

constexpr uint64_t kLastSymbolPage = 4096;
// How many entries to look back over for one that encloses those after it.
constexpr size_t kEnclosingSearch = 16;
constexpr size_t kOverlapSearch = 256;

// A stable radix sort over the bits that differ.
void sort_by_address(std::vector<SymbolEntry>& entries) {
  if (std::ranges::is_sorted(entries, {}, &SymbolEntry::address)) return;
  constexpr unsigned kDigitBits = 9;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  uint64_t differing = 0;
  for (const SymbolEntry& entry : entries) differing |= entry.address ^ entries.front().address;

  std::vector<SymbolEntry> sorted;
  sorted.reserve(entries.size());
  populate(sorted.data(), entries.size() * sizeof(SymbolEntry));
  sorted.resize(entries.size());
  for (unsigned shift = 0; shift < 64; shift += kDigitBits) {
    if ((differing >> shift & kDigitMask) == 0) continue;
    std::array<size_t, kDigitMask + 1> places{};
    for (const SymbolEntry& entry : entries) ++places[entry.address >> shift & kDigitMask];
    size_t total = 0;
    for (size_t& place : places) total += std::exchange(place, total);
    for (const SymbolEntry& entry : entries) sorted[places[entry.address >> shift & kDigitMask]++] = entry;
    entries.swap(sorted);
  }
}

void mark_enclosed(std::span<SymbolEntry> entries) {
  uint64_t address = 0, reach = 0, earlier_reach = 0;
  for (SymbolEntry& entry : entries) {
    if (std::exchange(address, entry.address) != entry.address) earlier_reach = reach;
    entry.is_enclosed = earlier_reach > entry.address;
    reach = std::max(reach, entry.address + std::min<uint64_t>(entry.size, ~entry.address));
  }
}

}  // namespace

SymbolTable::SymbolTable(std::vector<SymbolEntry> entries, Layout layout, Rules rules, bool demangle)
    : entries_(std::move(entries)),
      slots_(entries_.size() * sizeof(void*), LargeBuffer::Use::Sparse),
      layout_(std::move(layout)),
      rules_(rules),
      demangle_(demangle) {
  sort_by_address(entries_);
  mark_enclosed(entries_);
}

SymbolTable& SymbolTable::operator=(SymbolTable&& other) noexcept {
  std::swap(entries_, other.entries_);
  std::swap(slots_, other.slots_);
  layout_ = std::move(other.layout_);
  limit_ = std::move(other.limit_);
  rules_ = other.rules_;
  demangle_ = other.demangle_;
  return *this;
}

SymbolTable::~SymbolTable() {
  for (size_t i = 0; i < entries_.size(); ++i) delete slots()[i];
}

SymbolTable::Aliases SymbolTable::aliases_ending_at(size_t last) const {
  size_t first = last;
  while (first > 0 && entries_[first - 1].address == entries_[last].address) --first;
  return {first, last};
}

// Of aliases without a size, only the last in each table grows, which is why perf shows that one.
uint64_t SymbolTable::size_of(size_t index, Aliases aliases) const {
  const SymbolEntry& entry = entries_[index];
  if (entry.size != 0) return entry.size;
  if (rules_ == Rules::Log) return 1;
  if (index != aliases.last && entries_[index + 1].dynamic == entry.dynamic) return 0;
  if (aliases.last + 1 < entries_.size()) return entries_[aliases.last + 1].address - entry.address;
  return (-entry.address & (kLastSymbolPage - 1)) + kLastSymbolPage;
}

bool SymbolTable::is_better(size_t index, size_t than, Aliases aliases) const {
  const auto rank = [&](size_t at) { return std::pair(size_of(at, aliases) != 0, Binding{entries_[at].binding}); };
  if (rank(index) != rank(than)) return rank(index) > rank(than);
  const auto rank_of_name = [&](size_t at) {
    const std::string_view stored = entries_[at].name();
    const std::optional<std::string> readable = demangle_ ? demangle(stored) : std::nullopt;
    const std::string_view name = readable ? *readable : stored;
    return std::pair(-static_cast<int64_t>(std::min(name.find_first_not_of('_'), name.size())), name.size());
  };
  return entries_[index].name() != entries_[than].name() && rank_of_name(index) > rank_of_name(than);
}

const Symbol& SymbolTable::symbol_for(Aliases aliases) const {
  const std::atomic_ref slot(slots()[aliases.last]);
  if (const Symbol* known = slot.load(std::memory_order_acquire)) return *known;

  size_t best = aliases.first;
  for (size_t i = best + 1; i <= aliases.last; ++i) {
    if (is_better(i, best, aliases)) best = i;
  }
  const SymbolEntry& entry = entries_[best];
  const ElfAddress address{entry.address};
  Symbol::Extent extent{layout_.to_offset(address).value_or(FileOffset{entry.address}), address,
                        size_of(best, aliases)};
  if (entry.size == 0 && entry.kind == SymbolKind::Function && limit_) {
    // A label that shares its address with a function is that function.
    uint64_t most = limit_(entry) - entry.address;
    for (size_t i = aliases.first; i <= aliases.last; ++i) most = std::max<uint64_t>(most, entries_[i].size);
    extent.size = std::min(extent.size, most);
  }
  auto made = std::make_unique<Symbol>(entry.name(), extent, SymbolKind{entry.kind}, demangle_);
  const Symbol* winner = nullptr;
  return slot.compare_exchange_strong(winner, made.get(), std::memory_order_acq_rel) ? *made.release() : *winner;
}

const Symbol* SymbolTable::find(ElfAddress address) const {
  size_t end = count_leading(entries_.size(), [&](size_t at) { return entries_[at].address <= raw(address); });
  if (rules_ == Rules::Log) return find_latest(raw(address), end);
  for (size_t step = 0; step < kEnclosingSearch && end > 0; ++step) {
    const Aliases aliases = aliases_ending_at(end - 1);
    const uint64_t into = raw(address) - entries_[aliases.last].address;
    for (size_t i = aliases.first; i <= aliases.last; ++i) {
      if (into >= size_of(i, aliases)) continue;
      const Symbol& symbol = symbol_for(aliases);
      if (into < symbol.size()) return &symbol;
    }
    end = entries_[aliases.first].is_enclosed ? aliases.first : 0;
  }
  return nullptr;
}

const Symbol* SymbolTable::find_latest(uint64_t address, size_t end) const {
  std::optional<size_t> latest;
  for (size_t i = end - std::min(end, kOverlapSearch); i < end; ++i) {
    if (address - entries_[i].address >= size_of(i, {i, i})) continue;
    if (!latest || std::less()(entries_[*latest].text, entries_[i].text)) latest = i;
  }
  return latest ? &symbol_for({*latest, *latest}) : nullptr;
}

void SymbolTable::for_each(const std::function<void(const Symbol&)>& visit) const {
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (rules_ == Rules::Log) {
      visit(symbol_for({i, i}));
    } else if (i + 1 == entries_.size() || entries_[i + 1].address != entries_[i].address) {
      visit(symbol_for(aliases_ending_at(i)));
    }
  }
}

}  // namespace perfly::symbols
