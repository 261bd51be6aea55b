#include "annotate/instruction_counter.h"

#include <algorithm>

#include "annotate/annotation.h"
#include "base/error.h"
#include "base/text.h"
#include "symbols/short_name.h"

namespace perfly::annotate {
namespace {

bool is_hotter_function(const FunctionSamples& left, const FunctionSamples& right) {
  if (left.event != right.event) return left.event->index < right.event->index;
  if (left.total.period != right.total.period) return left.total.period > right.total.period;
  const auto place = [](const Function& function) {
    return std::tuple<std::string_view, uint64_t, uint64_t>(
        function.object->path(), function.symbol != nullptr ? raw(function.symbol->start()) : UINT64_MAX,
        function.symbol != nullptr ? function.symbol->size() : 0);
  };
  return place(left.function) < place(right.function);
}

}  // namespace

InstructionCounter::InstructionCounter(session::Session& session, bool by_thread)
    : event_periods(session.header().events.size()),
      filter_(session.filter()),
      resolver_(session),
      by_thread_(by_thread) {}

void InstructionCounter::process(const session::Batch& batch, TextBuffer& /*out*/) {
  const bool has_window = filter_.has_window();
  const bool selects_threads = filter_.selects_threads();
  perfdata::Sample sample;
  for (const session::Item& item : batch.items) {
    batch.prefetch_after(item);
    if (!item.is_sample()) continue;
    session::decode_head(item, sample);
    if (filter_.needs_tail() && !session::decode_tail(item, sample)) continue;
    if (has_window && !filter_.in_window(item, sample)) continue;
    event_periods[item.event->index] += sample.period;
    if (selects_threads && !filter_.matches_thread(*item.thread)) continue;
    const session::Frame& frame = resolver_.frame(item, sample.mode, sample.ip);
    counts[{&frame, item.event->index, by_thread_ ? item.thread->tid : Tid::None}] += {sample.period, 1};
  }
}

std::vector<FunctionSamples> count_by_function(session::Session& session) {
  session.preload_symbols();
  const auto counters = session.run({}, [&] { return std::make_unique<InstructionCounter>(session, false); });
  std::vector<FunctionSamples> functions;
  absl::flat_hash_map<std::tuple<const void*, const void*, uint32_t>, size_t> indices;
  for (const auto& counter : counters) {
    for (const auto& [key, weight] : counter->counts) {
      const session::Frame& frame = *key.frame;
      if (frame.object() == nullptr) continue;
      if (session.filter().selects_code() && !session.filter().matches_code(frame)) continue;
      const auto [index, is_new] = indices.try_emplace({frame.object(), frame.symbol(), key.event}, functions.size());
      if (is_new) functions.push_back({{frame.object(), frame.symbol()}, &session.header().events[key.event]});
      functions[index->second].total += weight;
      functions[index->second].places.emplace_back(frame.offset(), weight);
    }
  }
  for (FunctionSamples& function : functions) {
    for (const auto& counter : counters) function.event_period += counter->event_periods[function.event->index];
  }
  std::ranges::sort(functions, is_hotter_function);
  return functions;
}

std::vector<FunctionSamples> select_by_name(const std::vector<FunctionSamples>& functions, std::string_view name) {
  std::vector<FunctionSamples> selected;
  const auto select = [&](auto matches) {
    for (const FunctionSamples& candidate : functions) {
      if (candidate.function.symbol != nullptr && matches(*candidate.function.symbol)) selected.push_back(candidate);
    }
    return !selected.empty();
  };
  const auto is_exact = [&](const symbols::Symbol& symbol) {
    return symbol.name() == name || (symbol.kind() != symbols::SymbolKind::PltStub && symbol.raw_name() == name);
  };
  if (select(is_exact) ||
      select([&](const symbols::Symbol& symbol) { return symbols::short_name(symbol.name()) == name; }))
    return selected;

  constexpr size_t kMostHints = 3;
  std::vector<std::string> names;
  std::vector<std::string> containing;
  std::vector<std::string> problems;
  const auto hint = [](std::vector<std::string>& hints, std::string text) {
    if (hints.size() < kMostHints && std::ranges::count(hints, text) == 0) hints.push_back(std::move(text));
  };
  for (const FunctionSamples& candidate : functions) {
    const auto [object, symbol] = candidate.function;
    if (symbol == nullptr) {
      if (object->kind() != symbols::ObjectKind::Plain && object->status().state != symbols::LoadState::Loaded)
        hint(problems, "\n" + printable(explain_missing_code(*object)));
      continue;
    }
    names.push_back(symbols::short_name(symbol->name()));
    if (symbol->name().find(name) != std::string_view::npos) hint(containing, "'" + names.back() + "'");
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::string nearest = suggestion(name, names);
  if (nearest.empty() && !containing.empty()) nearest = "; did you mean " + join(containing, " or ") + "?";
  throw Error(ErrorKind::Usage,
              fmt::format("no sample is in a function named '{}'{}{}", name, printable(nearest), join(problems, "")));
}

}  // namespace perfly::annotate
