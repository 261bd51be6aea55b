// A growing buffer with quick appends of text and numbers. Nothing here depends on the locale.
#pragma once

#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

namespace perfly {

class TextBuffer {
 public:
  TextBuffer() = default;
  TextBuffer(TextBuffer&& other) noexcept { *this = std::move(other); }
  TextBuffer& operator=(TextBuffer&& other) noexcept;
  ~TextBuffer();

  std::string_view view() const { return {begin_, size()}; }
  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  void clear() { end_ = begin_; }
  void truncate(size_t size) { end_ = begin_ + size; }

  // For hot loops: room for `count` bytes at the returned place; `commit` takes the end of what was written.
  char* reserve(size_t count) {
    if (static_cast<size_t>(limit_ - end_) <= count) grow(count);
    return end_;
  }
  void commit(char* end) { end_ = end; }

  void append(char character) {
    *reserve(1) = character;
    ++end_;
  }
  void append(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(reserve(text.size()), text.data(), text.size());
    end_ += text.size();
  }
  void fill(char character, size_t count) {
    std::memset(reserve(count), character, count);
    end_ += count;
  }

  // As printf's %-*s and %*s.
  void left(std::string_view text, size_t width) {
    append(text);
    if (text.size() < width) fill(' ', width - text.size());
  }
  void right(std::string_view text, size_t width) {
    if (text.size() < width) fill(' ', width - text.size());
    append(text);
  }

  // Numbers are right-aligned in at least `width` columns.
  void decimal(uint64_t value, size_t width = 0, char padding = ' ');
  void signed_decimal(int64_t value, size_t width = 0);
  void hex(uint64_t value, size_t width = 0, char padding = ' ');

  // For text that is not written once for each sample.
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    vprint(format, fmt::make_format_args(args...));
  }

 private:
  void grow(size_t count);
  void vprint(fmt::string_view format, fmt::format_args args);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace perfly
