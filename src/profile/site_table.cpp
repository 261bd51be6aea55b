#include "profile/site_table.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "profile/code_languages.h"
#include "profile/counting_sort.h"
#include "samples/language.h"

namespace perfly::profile {

CodeKind Site::kind() const {
  if (object == nullptr) return CodeKind::Unknown;
  if (object->in_kernel()) return CodeKind::Kernel;
  const auto* found = std::ranges::find(kLanguagesOfKinds, samples::language_of(object, symbol));
  if (found != kLanguagesOfKinds.end() && !found->empty())
    return static_cast<CodeKind>(found - kLanguagesOfKinds.begin());
  if (object->language() == "wait") return CodeKind::Unknown;  // a stand-in for a stack, such as [sleeping]
  return object->is_jit() ? CodeKind::Jit : CodeKind::User;
}

std::string Site::function_name() const {
  if (symbol != nullptr) return std::string(symbol->name());
  if (object == nullptr) return std::string(is_cut_mark ? kCutStackName : "[unknown]");
  return object->name().starts_with('[') ? object->name() : '[' + object->name() + ']';
}

std::string Site::graph_label() const {
  if (is_cut_mark) return std::string(kCutStackName);
  if (symbol != nullptr) return std::string(symbol->name()).append(is_inlined() ? " (inlined)" : "");
  return address == Address{0} ? "0" : fmt::format("{:#x}", raw(address));
}

FileOffset SiteTable::telling_offset_of(const Site& site) const {
  const bool tells = detail_ == Detail::Instruction || (detail_ >= Detail::Address && site.symbol == nullptr) ||
                     (detail_ == Detail::Line && site.line == 0);
  return tells ? site.offset : FileOffset{};
}

[[gnu::flatten]] uint32_t SiteTable::intern(const Site& site) {
  const auto word = [](const void* pointer) { return reinterpret_cast<uint64_t>(pointer); };
  const uint64_t code = HashIndex::mix(word(site.object), word(site.symbol) + raw(telling_offset_of(site)));
  const uint64_t hash = HashIndex::mix(HashIndex::mix(code, raw(site.address)), word(site.file.data()) + site.line);
  const auto is_same = [&](const Site& known) {
    return known.object == site.object && known.symbol == site.symbol && known.address == site.address &&
           known.file.data() == site.file.data() && known.line == site.line &&
           known.inline_depth == site.inline_depth && known.is_cut_mark == site.is_cut_mark &&
           telling_offset_of(known) == telling_offset_of(site);
  };
  return sites_.number_of(hash, is_same, [&] { return site; });
}

std::vector<uint32_t> first_sites_of_functions(const SiteTable& sites) {
  std::vector<uint32_t> firsts = numbers_below(sites.size());
  if (sites.detail() < Detail::Line) return firsts;
  absl::flat_hash_map<std::tuple<const void*, const void*, Address>, uint32_t> known;
  for (uint32_t id = SiteTable::kCutMark + 1; id < firsts.size(); ++id) {
    const Site& site = sites[id];
    firsts[id] = known.try_emplace({site.object, site.symbol, site.symbol == nullptr ? site.address : Address{}}, id)
                     .first->second;
  }
  return firsts;
}

}  // namespace perfly::profile
