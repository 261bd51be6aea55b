// Arrow types, and arrays that are filled value by value and then handed over without a copy.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/text_buffer.h"
#include "native/arrow_abi.h"

namespace perfly::python {

struct ArrowType {
  enum class Kind : uint8_t { Integer, Boolean, Text, Binary, List, Struct };

  static ArrowType integer(std::string name, size_t size, bool is_signed) {
    return {std::move(name), Kind::Integer, static_cast<uint8_t>(size), is_signed};
  }
  static ArrowType list(std::string name, ArrowType element) {
    element.name = "item";
    return {.name = std::move(name), .kind = Kind::List, .children = {std::move(element)}};
  }
  bool operator==(const ArrowType&) const = default;

  std::string name;
  Kind kind = Kind::Struct;
  uint8_t size = 0;  // of an integer
  bool is_signed = false;
  std::vector<ArrowType> children;
};

void export_schema(const ArrowType& type, ArrowSchema& out);
// With \xNN for what is not UTF-8.
void append_as_utf8(std::string_view text, TextBuffer& out);

class ArrowBuilder {
 public:
  explicit ArrowBuilder(const ArrowType& type);

  ArrowType::Kind kind() const { return kind_; }
  size_t length() const { return length_; }
  size_t byte_count() const;
  ArrowBuilder& child(size_t index) { return children_[index]; }

  void add_integer(uint64_t value) {
    if constexpr (std::endian::native == std::endian::big) value <<= 64 - 8 * size_;
    char* at = values_.reserve(sizeof value);
    std::memcpy(at, &value, sizeof value);
    values_.commit(at + size_);
    ++length_;
  }
  void add_boolean(bool value);
  void add_bytes(std::string_view bytes) {
    values_.append(bytes);
    end_value(values_.size());
  }
  // Several at once, which are known to be UTF-8. Their lengths have 32 bits each.
  void add_valid_texts(Bytes lengths, std::string_view joined) {
    for (size_t at = 0, end = values_.size(); at < lengths.size(); at += sizeof(uint32_t))
      end_value(end += load<uint32_t>(&lengths[at], kHostOrder));
    values_.append(joined);
    valid_bytes_ += joined.size();
  }
  // Both follow the additions to the children.
  void end_list() { end_value(children_.front().length_); }
  void end_structs(size_t count) { length_ += count; }
  // Not for a Struct.
  void add_null();

  // Rewrites what is not UTF-8 in a Text as \xNN. It must follow the additions.
  void escape_invalid_text();
  // The other has the same type.
  void append(const ArrowBuilder& other);
  // Makes room for as much as the other holds.
  void reserve_like(const ArrowBuilder& other);

  void export_to(ArrowArray& out) &&;

 private:
  struct Exported;
  void end_value(size_t end) {
    if (end > INT32_MAX) refuse_size();
    offsets_.push_back(static_cast<int32_t>(end));
    ++length_;
  }
  [[noreturn]] static void refuse_size();
  void mark_null(size_t index);

  ArrowType::Kind kind_;
  uint8_t size_;
  size_t length_ = 0;
  size_t null_count_ = 0;
  size_t valid_bytes_ = 0;         // of `values_`, which need no check
  std::vector<uint8_t> validity_;  // as far as the last null
  std::vector<int32_t> offsets_ = {0};
  TextBuffer values_;
  std::vector<ArrowBuilder> children_;
};

}  // namespace perfly::python
