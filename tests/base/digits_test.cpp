#include <gtest/gtest.h>

#include "base/text_buffer.h"

namespace perfly {
namespace {

TEST(TextBuffer, WritesNumbersOfEveryLengthAndWidth) {
  std::vector<uint64_t> values = {UINT64_MAX, 0xabcdef0123456789, 12345678901234567890U};
  for (uint64_t power = 1, count = 0; count < 20; power *= 10, ++count) values.insert(values.end(), {power - 1, power});
  for (unsigned bit = 0; bit < 64; ++bit) values.push_back(uint64_t{1} << bit);
  for (uint64_t value = 0; value < 10000; value += 37) values.push_back(value * 10001);
  for (const uint64_t value : values) {
    for (const int width : {0, 1, 5, 8, 9, 16, 17, 40}) {
      TextBuffer out;
      out.decimal(value, width);
      out.decimal(value, width, '0');
      out.hex(value, width);
      out.hex(value, width, '0');
      out.signed_decimal(static_cast<int64_t>(0 - value), width);
      ASSERT_EQ(out.view(),
                fmt::format("{0:{1}}{0:0{1}}{0:{1}x}{0:0{1}x}{2:{1}}", value, width, static_cast<int64_t>(0 - value)));
    }
  }
}

}  // namespace
}  // namespace perfly
