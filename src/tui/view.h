// One screen of the browser. Views are stacked: the top one is drawn and gets the keys.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "tui/line.h"
#include "tui/time_budget.h"

namespace perfly::tui {

class View;

// What a view may ask of the browser.
class Navigator {
 public:
  virtual ~Navigator() = default;
  virtual void push(std::unique_ptr<View> view) = 0;
  virtual void ask(std::string question, std::function<void(const std::string&)> on_answer) = 0;
  // Shown at the bottom until the next key.
  virtual void say(std::string message) = 0;
};

struct KeyHelp {
  std::string_view keys;
  std::string_view meaning;
};

class View {
 public:
  virtual ~View() = default;
  // Up to `height` lines, which is at least 3. The first is the title. If the budget leaves work undone, the view is
  // drawn again as soon as no key is waiting.
  virtual std::vector<Line> draw(size_t width, size_t height, TimeBudget& budget) = 0;
  // False for a key that means nothing here.
  virtual bool on_key(int key, Navigator& navigator) = 0;
  virtual std::span<const KeyHelp> help() const = 0;
  // The commonest keys, in 80 cells.
  virtual std::string_view hint() const = 0;
  // The live samples have changed.
  virtual void refresh() {}
  virtual bool is_finished() const { return false; }
};

// A chosen line in a list, and the part of the list that is on the screen.
struct Scroller {
  size_t chosen = 0;
  size_t top = 0;
  size_t page = 1;

  bool on_key(int key, size_t count);
  // Scrolls just enough to show the chosen line, and returns the end of those shown.
  size_t show(size_t count, size_t height);
  // Chooses a line and, unless it is on the screen, scrolls it to the middle.
  void jump_to(size_t line);

 private:
  bool centres_ = false;
};

bool contains_ignoring_case(std::string_view text, std::string_view part);

}  // namespace perfly::tui
