// The tables that the workers count one interval into.
#pragma once

#include "profile/counting/parts.h"
#include "profile/counting/stack_index.h"

namespace perfly::profile {

class SharedCounts {
 public:
  // It only reads the profile's options, and must not outlast them.
  SharedCounts(const Profile& profile, unsigned workers);

  // With sites for labels.
  Labelling labelling();
  // Once every worker has handed over. Without stacks no symbol is needed until now, so nothing waits for them.
  CountedInterval finish() &&;

  std::unique_ptr<ProfileInterval> interval = std::make_unique<ProfileInterval>();
  SharedNumbering<Context> contexts;
  std::optional<SharedStacks> stacks;
  SharedSums<StackKey> samples;  // until `finish`, their `site` is the physical frame of the sampled instruction
  SharedSums<InstructionKey> instructions;

 private:
  uint32_t site_of(const session::Frame& level, Address address, uint32_t inline_depth, bool follows_call);
  uint32_t sampled_site_of(std::span<const uint32_t> levels);
  StableArray<StackSamples> name_instructions(const StableArray<InstructionSamples>& list, session::Resolver& resolver);
  StackLists finish_stacks();

  const ProfileOptions& options_;
  samples::Query& query_;
  unsigned workers_;
  SiteTable sites_;
};

}  // namespace perfly::profile
