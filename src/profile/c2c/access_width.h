// How many bytes an access covers. No sample says, but its instruction does.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "profile/c2c/access_counter.h"
#include "samples/instruction_reader.h"

namespace perfly::profile {

class AccessWidths {
 public:
  explicit AccessWidths(Arch arch) : instructions_(arch, /*intel_syntax=*/true) {}

  // 0 if unknown.
  uint32_t of(const Accessor& accessor);

 private:
  samples::InstructionReader instructions_;
  absl::flat_hash_map<const session::Frame*, uint32_t> known_;
};

}  // namespace perfly::profile
