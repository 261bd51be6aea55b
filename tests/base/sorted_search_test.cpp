#include "base/sorted_search.h"

#include <gtest/gtest.h>

namespace perfly {

TEST(SortedSearch, FindsEveryBorderAndStaysInRange) {
  for (size_t size = 0; size < 300; ++size) {
    for (size_t border = 0; border <= size; ++border) {
      const auto is_before = [&](size_t index) {
        EXPECT_LT(index, size);
        return index < border;
      };
      ASSERT_EQ(count_leading(size, is_before), border) << size;
    }
  }
}

}  // namespace perfly
