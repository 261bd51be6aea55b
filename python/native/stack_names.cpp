#include "native/stack_names.h"

#include "session/session.h"

namespace perfly::python {

[[gnu::flatten]] void StackNames::add(samples::SampleView& view, ArrowBuilder& out) {
  const session::WalkedStack& stack = view.addresses();
  ArrowBuilder& texts = out.child(0);
  for (const session::StackAddress& entry : stack.addresses) known_.prefetch(entry.key_in(view.thread()));
  for (const session::StackAddress& entry : stack.addresses) {
    const Names* known = known_.find(entry.key_in(view.thread()));
    const Names names = known != nullptr ? *known : look_up(view, entry);
    const std::string_view lengths = kept_.view().substr(names.start, sizeof(uint32_t) * names.count);
    texts.add_valid_texts(as_bytes(lengths), kept_.view().substr(names.start + lengths.size(), names.text_size));
    if (names.is_nameless) texts.add_null();
    if (&entry == stack.addresses.data()) view.resolver().note_samples(1, names.is_nameless || stack.is_flawed());
  }
  out.end_list();
}

[[gnu::noinline]] StackNames::Names StackNames::look_up(samples::SampleView& view, const session::StackAddress& entry) {
  const bool inlined = view.session().options().stacks.inlined;
  const session::Mapping* mapping = session::Resolver::mapping(view.thread(), entry.mode, entry.address);
  symbols_.clear();
  if (const std::optional<session::Location> plain = entry.plain_location_in(mapping, view.thread(), inlined)) {
    symbols_.push_back(plain->symbol);
  } else {
    const session::Frame* frame = &entry.frame_in(mapping, view.item(), view.resolver());
    for (const session::Frame* level : view.session().frames().shown_levels(frame, entry.follows_call, inlined)) {
      symbols_.push_back(level->symbol());
    }
  }
  const Names names = keep(symbols_);
  if (entry.lasts_in(mapping, view.thread())) known_.store(entry.key_in(view.thread()), names);
  return names;
}

StackNames::Names StackNames::keep(std::span<const symbols::Symbol* const> symbols) {
  constexpr size_t kMostBytes = 16 << 20;
  if (kept_.size() > kMostBytes) {
    known_.clear();
    kept_.clear();
  }
  const bool is_nameless = symbols.back() == nullptr;
  symbols = symbols.first(symbols.size() - (is_nameless ? 1 : 0));
  text_.clear();
  const size_t start = kept_.size();
  for (const symbols::Symbol* symbol : symbols) {
    const size_t before = text_.size();
    append_as_utf8(symbol->name(), text_);
    const auto length = static_cast<uint32_t>(text_.size() - before);
    kept_.append({reinterpret_cast<const char*>(&length), sizeof length});
  }
  kept_.append(text_.view());
  return {static_cast<uint32_t>(start), static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(symbols.size()),
          is_nameless};
}

}  // namespace perfly::python
