#include "script/stack_text.h"

#include <algorithm>

#include "script/place.h"
#include "script/snippet.h"
#include "session/session.h"

namespace perfly::script {

StackText::StackText(session::Resolver& resolver, ScriptFields fields, const ScriptOptions& options)
    : resolver_(resolver),
      fields_(fields),
      options_(options),
      inlined_(resolver.session().options().stacks.inlined),
      frame_text_(resolver.session().frames(), fields, options) {}

void StackText::write(const session::Item& item, const session::WalkedStack& stack, TextBuffer& out) {
  for (const session::StackAddress& entry : stack.addresses) kept_.prefetch(entry.key_in(*item.thread));
  for (const session::StackAddress& entry : stack.addresses) {
    const KeptLines* kept = kept_.find(entry.key_in(*item.thread));
    if (kept != nullptr) append_in_blocks(out, {texts_.view().data() + kept->start, kept->size});
    const Lines lines = kept != nullptr ? kept->lines : write_and_keep(item, entry, out);
    if (&entry == stack.addresses.data()) resolver_.note_samples(1, lines.nameless || stack.is_flawed());
    if (lines.stops) return;
  }
}

StackText::Lines StackText::write_and_keep(const session::Item& item, const session::StackAddress& entry,
                                           TextBuffer& out) {
  const session::Mapping* mapping = session::Resolver::mapping(*item.thread, entry.mode, entry.address);
  const size_t start = out.size();
  const Lines lines = write_anew(item, entry, mapping, out);
  if (!entry.lasts_in(mapping, *item.thread)) return lines;

  const std::string_view text = out.view().substr(start);
  if (texts_.size() + text.size() > kMostBytes) {
    kept_.clear();
    texts_.clear();
  }
  kept_.store(entry.key_in(*item.thread),
              {static_cast<uint32_t>(texts_.size()), static_cast<uint32_t>(text.size()), lines});
  texts_.append(text);
  texts_.reserve(kSnippetBlock);
  return lines;
}

StackText::Lines StackText::write_anew(const session::Item& item, const session::StackAddress& entry,
                                       const session::Mapping* mapping, TextBuffer& out) {
  const auto begin_line = [&] {
    char* to = out.reserve(1 + kAddressColumns);
    *to = '\t';
    write_address_columns(to + 1, entry.address);
    out.commit(to + 1 + kAddressColumns);
  };
  const auto place =
      fields_.has(ScriptField::SourceLine) ? std::nullopt : entry.plain_location_in(mapping, *item.thread, inlined_);
  if (place) {
    begin_line();
    append_place(out, *place, fields_);
    out.append('\n');
    return {place->symbol == nullptr, stops_at(place->symbol)};
  }

  const session::Frame* frame = &entry.frame_in(mapping, item, resolver_);
  Lines lines{frame->symbol() == nullptr, false};
  for (const session::Frame* level : resolver_.session().frames().shown_levels(frame, entry.follows_call, inlined_)) {
    begin_line();
    frame_text_.write_place(*level, entry.follows_call, out);
    out.append('\n');
    lines.stops = stops_at(level->symbol());
    if (lines.stops) break;
  }
  return lines;
}

bool StackText::stops_at(const symbols::Symbol* symbol) const {
  return symbol != nullptr && !options_.stop_symbols.empty() &&
         std::ranges::count(options_.stop_symbols, symbol->name()) != 0;
}

}  // namespace perfly::script
