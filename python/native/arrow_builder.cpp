#include "native/arrow_builder.h"

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace perfly::python {
namespace {

// A consumer may move a child out and release it later, so each level owns its own memory.
template <class Node>
struct ExportedChildren {
  explicit ExportedChildren(size_t count) : nodes(count) {
    for (Node& node : nodes) pointers.push_back(&node);
  }
  ~ExportedChildren() {
    for (Node& node : nodes) {
      if (node.release != nullptr) node.release(&node);
    }
  }

  std::vector<Node> nodes;
  std::vector<Node*> pointers;
};

template <class Owner, class Node>
void release_exported(Node* node) {
  delete static_cast<Owner*>(node->private_data);
  node->release = nullptr;
}

struct ExportedSchema {
  explicit ExportedSchema(const ArrowType& type) : name(valid_utf8(type.name)), children(type.children.size()) {}

  std::string name;
  ExportedChildren<ArrowSchema> children;
};

template <class Byte>
bool bit_at(const Byte* bits, size_t index) {
  return (bits[index / 8] >> index % 8 & 1) != 0;
}

bool is_ascii(std::string_view text) {
  std::array<uint64_t, 8> all_bits{}, words{};
  for (; text.size() >= sizeof words; text.remove_prefix(sizeof words)) {
    std::memcpy(words.data(), text.data(), sizeof words);
    for (size_t at = 0; at < words.size(); ++at) all_bits[at] |= words[at];
  }
  for (const char character : text) all_bits[0] |= static_cast<uint8_t>(character);
  return std::ranges::none_of(all_bits, [](uint64_t bits) { return (bits & 0x8080808080808080) != 0; });
}

const char* format_code(const ArrowType& type) {
  constexpr const char* kIntegers[2][4] = {{"C", "S", "I", "L"}, {"c", "s", "i", "l"}};
  constexpr const char* kOthers[] = {nullptr, "b", "u", "z", "+l", "+s"};
  if (type.kind != ArrowType::Kind::Integer) return kOthers[static_cast<size_t>(type.kind)];
  return kIntegers[type.is_signed][std::countr_zero(type.size)];
}

}  // namespace

void append_as_utf8(std::string_view text, TextBuffer& out) {
  if (is_ascii(text)) return out.append(text);
  while (!text.empty()) {
    const size_t length = static_cast<uint8_t>(text[0]) < 0x80 ? 1 : utf8_sequence_length(text);
    length != 0 ? out.append(text.substr(0, length)) : out.print("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
}

void export_schema(const ArrowType& type, ArrowSchema& out) {
  auto owner = std::make_unique<ExportedSchema>(type);
  for (size_t index = 0; index < type.children.size(); ++index) {
    export_schema(type.children[index], owner->children.nodes[index]);
  }
  out = {.format = format_code(type),
         .name = owner->name.c_str(),
         .flags = kArrowNullable,
         .n_children = std::ssize(type.children),
         .children = owner->children.pointers.data(),
         .release = release_exported<ExportedSchema>};
  out.private_data = owner.release();
}

ArrowBuilder::ArrowBuilder(const ArrowType& type) : kind_(type.kind), size_(type.size) {
  values_.reserve(1);  // no buffer may be null
  for (const ArrowType& child : type.children) children_.emplace_back(child);
}

size_t ArrowBuilder::byte_count() const {
  size_t count = values_.size() + sizeof(int32_t) * offsets_.size();
  for (const ArrowBuilder& child : children_) count += child.byte_count();
  return count;
}

void ArrowBuilder::refuse_size() { throw Error(ErrorKind::Unsupported, "a column of one batch exceeds 2 GiB"); }

void ArrowBuilder::add_boolean(bool value) {
  if (length_ % 8 == 0) values_.append('\0');
  char& last = values_.reserve(0)[-1];
  last = static_cast<char>(last | value << length_++ % 8);
}

void ArrowBuilder::escape_invalid_text() {
  for (ArrowBuilder& child : children_) child.escape_invalid_text();
  if (kind_ != ArrowType::Kind::Text || valid_bytes_ == values_.size() || is_ascii(values_.view())) return;
  TextBuffer escaped;
  for (size_t index = 1, start = 0; index < offsets_.size(); ++index) {
    append_as_utf8(values_.view().substr(start, offsets_[index] - start), escaped);
    if (escaped.size() > INT32_MAX) refuse_size();
    start = std::exchange(offsets_[index], static_cast<int32_t>(escaped.size()));
  }
  values_ = std::move(escaped);
}

void ArrowBuilder::append(const ArrowBuilder& other) {
  for (size_t index = 0; index < std::min(other.length_, 8 * other.validity_.size()); ++index) {
    if (!bit_at(other.validity_.data(), index)) mark_null(length_ + index);
  }
  if (kind_ == ArrowType::Kind::Boolean) {
    for (size_t index = 0; index < other.length_; ++index) add_boolean(bit_at(other.values_.view().data(), index));
    return;
  }
  const int32_t start = offsets_.back();
  if (other.offsets_.back() > INT32_MAX - start) refuse_size();
  for (const int32_t end : std::span(other.offsets_).subspan(1)) offsets_.push_back(start + end);
  values_.append(other.values_.view());
  length_ += other.length_;
  for (size_t index = 0; index < children_.size(); ++index) children_[index].append(other.children_[index]);
}

void ArrowBuilder::reserve_like(const ArrowBuilder& other) {
  values_.reserve(other.values_.size() + other.values_.size() / 4);
  offsets_.reserve(other.offsets_.size() + other.offsets_.size() / 4);
  for (size_t index = 0; index < children_.size(); ++index) children_[index].reserve_like(other.children_[index]);
}

void ArrowBuilder::mark_null(size_t index) {
  validity_.resize(index / 8 + 1, 0xff);
  validity_.back() &= ~(1 << index % 8);
  ++null_count_;
}

void ArrowBuilder::add_null() {
  mark_null(length_);
  if (kind_ == ArrowType::Kind::Integer) return add_integer(0);
  if (kind_ == ArrowType::Kind::Boolean) return add_boolean(false);
  end_value(offsets_.back());
}

struct ArrowBuilder::Exported {
  explicit Exported(ArrowBuilder&& from) : builder(std::move(from)), children(builder.children_.size()) {}

  ArrowBuilder builder;
  ExportedChildren<ArrowArray> children;
  std::vector<const void*> buffers;
};

void ArrowBuilder::export_to(ArrowArray& out) && {
  using Kind = ArrowType::Kind;
  if (null_count_ != 0) validity_.resize(length_ / 8 + 1, 0xff);
  auto owner = std::make_unique<Exported>(std::move(*this));
  ArrowBuilder& built = owner->builder;
  owner->buffers.push_back(built.null_count_ != 0 ? built.validity_.data() : nullptr);
  if (built.kind_ == Kind::Text || built.kind_ == Kind::Binary || built.kind_ == Kind::List) {
    owner->buffers.push_back(built.offsets_.data());
  }
  if (built.kind_ != Kind::List && built.kind_ != Kind::Struct) owner->buffers.push_back(built.values_.view().data());
  for (size_t index = 0; index < built.children_.size(); ++index) {
    std::move(built.children_[index]).export_to(owner->children.nodes[index]);
  }
  out = {.length = static_cast<int64_t>(built.length_),
         .null_count = static_cast<int64_t>(built.null_count_),
         .n_buffers = std::ssize(owner->buffers),
         .n_children = std::ssize(built.children_),
         .buffers = owner->buffers.data(),
         .children = owner->children.pointers.data(),
         .release = release_exported<Exported>};
  out.private_data = owner.release();
}

}  // namespace perfly::python
