#include "session/frame.h"

namespace perfly::session {

Frame::Frame(uint32_t id, const Frame& holder, const symbols::SourceFrame& source)
    : id_(id),
      symbol_known_(source.inlined != nullptr),
      symbol_(source.inlined),
      object_(holder.object_),
      offset_(holder.offset_),
      holder_(&holder),
      source_(source) {}

const symbols::Symbol* Frame::find_symbol() const {
  const symbols::Symbol* symbol = object_ != nullptr ? object_->find(offset_) : nullptr;
  symbol_.store(symbol, std::memory_order_relaxed);
  symbol_known_.store(true, std::memory_order_release);
  return symbol;
}

uint64_t Frame::symbol_offset() const {
  const symbols::Symbol* function = holder_->symbol();
  return function != nullptr ? raw(offset_) - raw(function->start()) : 0;
}

}  // namespace perfly::session
