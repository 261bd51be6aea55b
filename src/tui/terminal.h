// The full-screen terminal, through ncurses. It is restored when this object goes, and when a signal ends the process.
#pragma once

#include <memory>
#include <span>

#include "tui/line.h"

namespace perfly::tui {

// A key is a Unicode character, or one of these.
namespace key {
inline constexpr int kTab = '\t', kEnter = '\n', kEscape = 27, kBackspace = 127;
inline constexpr int kNone = -1, kResize = -2, kHangUp = -3, kUp = -4, kDown = -5, kLeft = -6, kRight = -7;
inline constexpr int kPageUp = -8, kPageDown = -9, kHome = -10, kEnd = -11, kBackTab = -12, kHelp = -13;
}  // namespace key

// Whether standard output is a terminal that can move its cursor, and there is a keyboard.
bool has_screen();
// Whether standard output is a terminal, and NO_COLOR is not set.
bool wants_colour();

class Terminal {
 public:
  // Throws if there is no screen.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  size_t width() const;
  size_t height() const;
  // Replaces all that is shown.
  void draw(std::span<const Line> lines);
  // Paints every cell at the next `draw`, for when something else has written to the terminal.
  void forget_contents();
  int read_key(bool wait);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace perfly::tui
