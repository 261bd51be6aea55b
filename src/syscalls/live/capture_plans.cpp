#include "syscalls/live/capture_plans.h"

#include <algorithm>
#include <stdexcept>

namespace perfly::syscalls {
namespace {

void add_capture_steps(capture_plan& plan, const Signature& call, size_t string_size) {
  for (const Parameter& parameter : call.parameters) {
    for (capture_step step : {parameter.format->input, parameter.format->output}) {
      if (step.kind == kCaptureNone) continue;
      if (plan.step_count == kMaxCaptureSteps) throw std::logic_error(std::string(call.name) + " captures too much");
      step.slot = parameter.slot;
      if (step.kind == kCaptureReturned) step.count_slot = parameter.slot + 1;
      if (step.limit == 0) step.limit = std::min<size_t>(string_size, kMaxCaptureSize);
      plan.steps[plan.step_count++] = step;
    }
  }
}

}  // namespace

WantedCalls::WantedCalls(const Interest& interest, const Tables& tables)
    : selected_(interest.selection.resolve(tables)),
      follows_descriptors_(interest.decodes && std::ranges::any_of(tables.signatures(), [this](const Signature& call) {
                             return call.descriptor_slots != 0 && selected_.contains(call.number);
                           })) {}

std::vector<capture_plan> make_capture_plans(const Interest& interest, MachineTables& tables) {
  std::vector<capture_plan> plans;
  for (const Tables* abi : {&tables.native(), &tables.compat()}) {
    const WantedCalls wanted(interest, *abi);
    for (int32_t number = 0; number < kPlannedNumbers; ++number) {
      const Signature& call = abi->signature(number);
      capture_plan& plan = plans.emplace_back();
      if (call.effect == Effect::Exec) plan.flags |= kPlanExec;
      if (wanted.contains(call, number)) plan.flags |= kPlanWanted;
      if (interest.decodes) add_capture_steps(plan, call, interest.string_size);
    }
  }
  return plans;
}

}  // namespace perfly::syscalls
