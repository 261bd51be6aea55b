// The events that have the same name on every machine.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capture/events/event_spec.h"

namespace perfly::capture {

struct GenericEvent {
  std::string_view name;
  std::string_view alias;
  uint32_t type;
  uint64_t config;
  ToolEvent tool = ToolEvent::None;
};

// Hardware, software and tool events.
std::span<const GenericEvent> generic_events();
// The usual spelling of each cache event.
std::vector<std::string> cache_event_names();

// Any of the above, by any of its spellings, or rNNN.
std::optional<EventSpec> find_generic_event(std::string_view name);

}  // namespace perfly::capture
