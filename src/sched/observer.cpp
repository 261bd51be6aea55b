#include "sched/observer.h"

namespace perfly::sched {

std::string_view name_of(Activity activity) {
  constexpr std::string_view kNames[kActivityCount] = {"running", "waiting", "sleeping", "uninterruptible",
                                                       "idle",    "other",   "unknown"};
  return kNames[raw(activity)];
}

std::string_view name_of(WakeContext context) {
  constexpr std::string_view kNames[] = {"thread", "softirq", "interrupt"};
  return kNames[raw(context)];
}

}  // namespace perfly::sched
