#include "cli/terminal/screen_options.h"

#include "base/error.h"
#include "tui/terminal.h"

namespace perfly::cli {

void ScreenOptions::declare(Options& options) {
  options.flag("--stdio", "print text, even on a terminal", stdio_);
  options.flag("--tui", "browse interactively (default on a terminal)", tui_);
  options.value("--prefix", "DIR", "look for source files below this folder", sources.prefix);
  options.number("--prefix-strip", "N", "and drop this many leading folders of their paths", sources.prefix_strip);
}

bool ScreenOptions::is_interactive(bool asks_for_text) const {
  if (!tui_) return !stdio_ && !asks_for_text && tui::has_screen();
  if (stdio_ || asks_for_text)
    throw Error(ErrorKind::Usage, "--tui does not go with an option that asks for text or JSON");
  if (!tui::has_screen()) throw Error(ErrorKind::Usage, "--tui needs a terminal that TERM describes; use --stdio");
  return true;
}

}  // namespace perfly::cli
