#include "profile/report/site_table.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

namespace perfly::profile {

std::string Site::graph_label() const {
  if (const symbols::Symbol* symbol = frame->symbol()) {
    return frame->is_inlined() ? fmt::format("{} (inlined)", symbol->name()) : std::string(symbol->name());
  }
  return address == Address{0} ? "0" : fmt::format("{:#x}", raw(address));
}

uint32_t SiteTable::intern(const session::Frame& frame, Address address) {
  const symbols::Symbol* symbol = detail_ == Detail::Object ? nullptr : frame.symbol();
  Site site{&frame, needs_address(frame) ? address : Address{0}};
  if (detail_ == Detail::Line) {
    const session::Frame& level = frame.line() != 0 ? frame : *frames_.source_levels(frame).front();
    site.file = level.file();
    site.line = level.line();
  }
  const bool by_offset = needs_address(frame) || (detail_ == Detail::Line && site.line == 0);
  const Key key{frame.object(), symbol,           by_offset ? frame.offset() : FileOffset{0},
                site.address,   site.file.data(), site.line};

  const uint64_t hash = absl::Hash<Key>()(key);
  Shard& shard = shards_[hash % shards_.size()];
  const std::lock_guard lock(shard.mutex);
  const uint32_t number =
      shard.index.find_or_add(hash, [&](uint32_t known) { return std::get<Key>(shard.sites[known]) == key; });
  if (number == shard.sites.size()) shard.sites.emplace_back(key, next_id_++, site);
  return std::get<uint32_t>(shard.sites[number]);
}

void SiteTable::publish() {
  sites_.resize(next_id_);
  for (Shard& shard : shards_) {
    for (; shard.published < shard.sites.size(); ++shard.published) {
      const auto& [key, id, site] = shard.sites[shard.published];
      sites_[id] = site;
    }
  }
}

}  // namespace perfly::profile
