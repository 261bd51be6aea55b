// Writes JSON into a TextBuffer, placing the commas. Any bytes make a valid string: what is not UTF-8 becomes U+FFFD.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "base/text_buffer.h"

namespace perfly {

void append_json_string(TextBuffer& out, std::string_view text);

class JsonWriter {
 public:
  explicit JsonWriter(TextBuffer& out) : out_(out) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag) { return verbatim(flag ? "true" : "false"); }
  JsonWriter& value(double number);  // null unless finite
  template <std::integral T>
  JsonWriter& value(T number) {
    separate();
    if constexpr (std::signed_integral<T>) {
      out_.signed_decimal(number);
    } else {
      out_.decimal(number);
    }
    return *this;
  }
  JsonWriter& null() { return verbatim("null"); }
  // A value that is JSON already.
  JsonWriter& verbatim(std::string_view json);

  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  // Ends a top-level value, so that another can follow on the next line.
  void end_line();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void separate() {
    if (needs_comma_) out_.append(',');
    needs_comma_ = true;
  }

  TextBuffer& out_;
  bool needs_comma_ = false;
};

}  // namespace perfly
