// What the BPF program is to report and read for each call number.
#pragma once

#include <vector>

#include "syscalls/selection.h"
#include "syscalls/wire.h"

namespace perfly::syscalls {

struct Interest {
  Selection selection;
  bool decodes = true;  // false for a summary, which needs neither memory nor descriptors
  size_t string_size = 32;
  bool shows_events = false;  // which may fall between a call's entry and its exit
};

// Whether a call must be observed: it is selected, or it changes what the descriptors of selected calls refer to.
class WantedCalls {
 public:
  WantedCalls(const Interest& interest, const Tables& tables);

  bool is_selected(int32_t number) const { return selected_.contains(number); }
  bool contains(const Signature& call, int32_t number) const {
    return is_selected(number) || (follows_descriptors_ && call.effect != Effect::None && call.effect != Effect::Exit);
  }

 private:
  CallSet selected_;
  bool follows_descriptors_;
};

// Indexed as wire.h says.
std::vector<capture_plan> make_capture_plans(const Interest& interest, MachineTables& tables);

}  // namespace perfly::syscalls
