#include "profile/rows/row_share.h"

#include <algorithm>

#include "base/prefetch.h"

namespace perfly::profile {
namespace {

// Walks the tree depth first, knowing for each row whether it is on the path.
class ShareCounter {
 public:
  ShareCounter(const ProfilePart& part, std::span<const SiteRole> roles, const RowOptions& options)
      : tree_(part.calls), samples_(part.samples), roles_(roles), options_(options), slots_(roles.size()) {
    shares_.reserve(std::max(std::min(roles.size(), samples_.size()), tree_.roots.size()));
  }

  std::vector<RowShare> count() && {
    size_t next = 0;
    for (uint32_t node = 0; node < tree_.nodes.size(); ++node) {
      prefetch_after(tree_.nodes, node);
      while (!path_.empty() && path_.back().end <= node) leave();
      if (path_.empty()) {
        context_ = samples_[next].context;
        first_share_ = shares_.size();
      }
      enter(tree_.nodes[node]);
      for (; next < samples_.size() && tree_.stacks[next].innermost == node; ++next) {
        prefetch_after(samples_, next);
        count_own(samples_[next]);
      }
    }
    while (!path_.empty()) leave();
    return std::move(shares_);
  }

 private:
  // By row site.
  struct Slot {
    uint32_t share = 0;   // 1 more than its index; it may be an earlier context's
    uint32_t visits = 0;  // how often the row is on the path
  };
  struct Visit {
    uint32_t end;
    uint32_t row_site = RowIndex::kHidden;
    uint32_t depth = 0;   // the frames from the outermost to here
    uint32_t height = 0;  // the most frames of a stack from here on
    char own_level = 0;
    char outer_level = 0;  // of the nearest frame from here outwards that has one
    FirstLevel first;
    SampleWeight total;
    double variance = 0;
  };

  template <class Things>
  void prefetch_after(const Things& things, size_t at) const {
    constexpr size_t kAhead = 8;
    if (at + kAhead >= things.size() || things[at + kAhead].site == CallTree::kNone) return;
    prefetch_line(&roles_[things[at + kAhead].site]);
    prefetch_line(&slots_[things[at + kAhead].site]);  // most sites are their own row site
  }

  RowShare& share_of(uint32_t row_site) {
    uint32_t& number = slots_[row_site].share;
    if (number <= first_share_) {
      shares_.push_back({.context = context_, .row_site = row_site});
      number = shares_.size();
    }
    return shares_[number - 1];
  }

  void enter(const CallTree::Node& node) {
    Visit& visit = path_.emplace_back();
    visit.end = node.end;
    if (node.site == CallTree::kNone) return;
    const Visit& caller = path_[path_.size() - 2];
    visit.depth = caller.depth + (node.site != SiteTable::kCutMark ? 1 : 0);
    if (!options_.children) return;
    const SiteRole role = roles_[node.site];
    visit.row_site = role.row_site;
    visit.own_level = role.level;
    visit.outer_level = role.level != 0 ? role.level : caller.outer_level;
    if (role.row_site != RowIndex::kHidden) ++slots_[role.row_site].visits;
  }

  void count_own(const StackSamples& samples) {
    const SiteRole role = roles_[samples.site];
    const FirstLevel first{samples.first, role.level != 0 ? role.level : level_of(nullptr, mode_of(samples.first))};
    Visit& innermost = path_.back();
    innermost.total += samples.weight;
    innermost.variance += samples.variance;
    innermost.first = std::min(innermost.first, first);
    if (role.row_site == RowIndex::kHidden) return;
    RowShare& share = share_of(role.row_site);
    share.counts.own += samples.weight;
    share.depth = std::max(share.depth, innermost.depth);
    share.first = std::min(share.first, first);
    if (slots_[role.row_site].visits == 0) share.counts += {{}, samples.weight, samples.variance};
  }

  void leave() {
    Visit& visit = path_.back();
    ++visit.height;
    if (!options_.callers_first && visit.own_level != 0) visit.first.level = visit.own_level;
    if (visit.row_site != RowIndex::kHidden) count_visit(visit, --slots_[visit.row_site].visits == 0);
    if (path_.size() > 1) {
      Visit& caller = path_[path_.size() - 2];
      caller.total += visit.total;
      caller.variance += visit.variance;
      caller.height = std::max(caller.height, visit.height);
      caller.first = std::min(caller.first, visit.first);
    }
    path_.pop_back();
  }

  // A graph that shows callers first starts at a row's outermost frame, and the other kind at its innermost.
  void count_visit(const Visit& visit, bool is_outermost) {
    if (!is_outermost && options_.callers_first) return;
    RowShare& share = share_of(visit.row_site);
    if (is_outermost) share.counts += {{}, visit.total, visit.variance};
    share.depth = std::max(share.depth, options_.callers_first ? visit.height : visit.depth);
    const bool inherits = options_.callers_first && visit.outer_level != 0;
    share.first = std::min(share.first, {visit.first.seen, inherits ? visit.outer_level : visit.first.level});
  }

  const CallTree& tree_;
  std::span<const StackSamples> samples_;
  std::span<const SiteRole> roles_;
  RowOptions options_;
  std::vector<Slot> slots_;
  std::vector<Visit> path_;
  std::vector<RowShare> shares_;
  uint32_t context_ = 0;
  uint32_t first_share_ = 0;  // of the context
};

}  // namespace

std::vector<RowShare> count_row_shares(const ProfilePart& part, std::span<const SiteRole> roles,
                                       const RowOptions& options) {
  return ShareCounter(part, roles, options).count();
}

}  // namespace perfly::profile
