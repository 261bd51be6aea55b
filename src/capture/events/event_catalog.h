// The events that this machine can count.
#pragma once

#include <string>
#include <vector>

#include "base/diagnostics.h"

namespace perfly::capture {

enum class EventKind { Hardware, Software, Tool, Cache, Pmu, Tracepoint };

struct CatalogEntry {
  EventKind kind;
  std::string name;
  std::string alias;
  std::string pmu;
  std::string encoding;  // of a PMU's event, as its terms
  std::string unit;
  std::vector<std::string> fields;  // of a tracepoint, as declared
};

struct CatalogQuery {
  std::vector<EventKind> kinds;
  std::vector<std::string> patterns;  // globs, or parts of a name; an event of any kind or pattern is listed
  bool with_fields = false;
};

std::vector<CatalogEntry> list_events(const CatalogQuery& query, Diagnostics& diagnostics);

}  // namespace perfly::capture
