#include "symbols/symbol.h"

#include <memory>

#include "symbols/demangle.h"

namespace perfly::symbols {

Symbol::~Symbol() {
  delete name_.load();
  delete full_name_.load();
}

std::string_view Symbol::name() const { return spelled(name_, false); }
std::string_view Symbol::full_name() const { return spelled(full_name_, true); }

std::string_view Symbol::spelled(LazyName& slot, bool with_hash) const {
  if (const std::string* known = slot.load(std::memory_order_acquire)) return *known;
  const bool mangled = demangle_ && looks_mangled(raw_name_);
  if (!mangled && kind_ != SymbolKind::PltStub) return raw_name_;

  std::optional<std::string> readable = mangled ? demangle(raw_name_, with_hash) : std::nullopt;
  auto text = std::make_unique<std::string>(readable ? std::move(*readable) : std::string(raw_name_));
  if (kind_ == SymbolKind::PltStub) *text += "@plt";
  const std::string* winner = nullptr;
  return slot.compare_exchange_strong(winner, text.get(), std::memory_order_acq_rel) ? *text.release() : *winner;
}

}  // namespace perfly::symbols
