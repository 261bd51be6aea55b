#include "tui/view.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "tui/terminal.h"

namespace perfly::tui {

bool Scroller::on_key(int key, size_t count) {
  const size_t last = std::max<size_t>(count, 1) - 1;
  if (key == key::kUp || key == key::kPageUp) {
    chosen -= std::min(chosen, key == key::kUp ? 1 : page);
    if (key == key::kPageUp) top -= std::min(top, page);
  } else if (key == key::kDown) {
    chosen = std::min(chosen + 1, last);
  } else if (key == key::kPageDown || key == ' ') {
    chosen = std::min(chosen + page, last);
    top += page;
  } else if (key == key::kHome || key == key::kEnd) {
    chosen = key == key::kHome ? 0 : last;
  } else {
    return false;
  }
  return true;
}

size_t Scroller::show(size_t count, size_t height) {
  page = std::max<size_t>(height, 1);
  chosen = std::min(chosen, std::max<size_t>(count, 1) - 1);
  if (std::exchange(centres_, false) && (chosen < top || chosen >= top + page))
    top = chosen - std::min(chosen, page / 2);
  top = std::clamp(std::min(top, count - std::min(count, page)), chosen - std::min(chosen, page - 1), chosen);
  return std::min(count, top + page);
}

void Scroller::jump_to(size_t line) {
  chosen = line;
  centres_ = true;
}

bool contains_ignoring_case(std::string_view text, std::string_view part) {
  const auto lower = [](char letter) { return absl::ascii_tolower(letter); };
  return part.empty() || !std::ranges::search(text, part, {}, lower, lower).empty();
}

}  // namespace perfly::tui
