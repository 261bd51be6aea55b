#include "output/script/frame_text.h"

#include "base/text.h"
#include "output/script/place.h"
#include "output/script/snippet.h"

namespace perfly::output {
namespace {

constexpr size_t kAddressColumns = 16;

// As "%16lx", without a branch or a table.
void write_address_columns(char* to, Address address) {
  using Chars = int8_t __attribute__((vector_size(16)));
  using Words = uint64_t __attribute__((vector_size(16)));
  const uint64_t big_endian = kHostOrder == ByteOrder::Big ? raw(address) : byte_swap(raw(address));
  const auto high = std::bit_cast<Chars>(Words{big_endian >> 4, 0});
  const auto low = std::bit_cast<Chars>(Words{big_endian, 0});
  const Chars nibbles = __builtin_shufflevector(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23) & 15;
  const Chars digits = nibbles + '0' + ((nibbles > 9) & ('a' - '0' - 10));
  const auto blanks = static_cast<int8_t>(std::countl_zero(raw(address) | 1) / 4);
  const Chars columns = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Chars text = digits - ((columns < blanks) & ('0' - ' '));
  std::memcpy(to, &text, kAddressColumns);
}

}  // namespace

inline FrameText::Span FrameText::text_of(const session::Frame& frame, bool follows_call) {
  const size_t slot = fields_.has(ScriptField::SourceLine) ? 2 * size_t{frame.id()} + follows_call : frame.id();
  if (slot < spans_.size() && spans_[slot].start != 0) return spans_[slot];
  return make_text(frame, follows_call, slot);
}

FrameText::Span FrameText::make_text(const session::Frame& frame, bool follows_call, size_t slot) {
  if (texts_.empty() || texts_.size() > kMostBytes) {
    spans_.clear();
    texts_.clear();
    texts_.append(' ');
  }
  const size_t start = texts_.size();
  ScriptFields fields = fields_;
  if (frame.is_inlined()) fields.remove({ScriptField::Object});
  if (!fields.empty()) append_place(texts_, location_of(frame), fields);
  if (fields.has(ScriptField::SourceLine)) write_source_line(frame, follows_call, texts_);
  if (frame.is_inlined()) texts_.append(" (inlined)");
  texts_.reserve(kSnippetBlock);
  if (slot >= spans_.size()) spans_.resize(2 * slot + 1);
  return spans_[slot] = {static_cast<uint32_t>(start), static_cast<uint32_t>(texts_.size() - start)};
}

void FrameText::write_frame(Address address, const session::Frame& frame, TextBuffer& out) {
  const Span span = text_of(frame, false);
  char* to = out.reserve(kAddressColumns + span.size + kSnippetBlock);
  write_address_columns(to, address);
  out.commit(copy_in_blocks(to + kAddressColumns, texts_.view().data() + span.start, span.size));
}

void FrameText::write_stack(std::span<const session::StackFrame> stack, TextBuffer& out) {
  for (const session::StackFrame& entry : stack) {
    const Span span = text_of(*entry.frame, entry.follows_call);
    char* to = out.reserve(kAddressColumns + 2 + span.size + kSnippetBlock);
    *to++ = '\t';
    write_address_columns(to, entry.address);
    to = copy_in_blocks(to + kAddressColumns, texts_.view().data() + span.start, span.size);
    *to++ = '\n';
    out.commit(to);
  }
}

void FrameText::write_source_line(const session::Frame& frame, bool follows_call, TextBuffer& out) {
  const symbols::Object* object = frame.object();
  if (object == nullptr) return;
  const session::Frame& level = source_level(frames_, frame, follows_call);
  if (!level.file().empty()) {
    out.print("\n  {}:{}", printable(full_source_path_ ? level.file() : base_name(level.file())), level.line());
  } else {
    const std::optional<ElfAddress> address = object->in_kernel() ? std::nullopt : object->to_address(frame.offset());
    out.print("\n  {}[{:x}]", printable(object->name()), address ? raw(*address) : raw(frame.offset()));
  }
}

}  // namespace perfly::output
