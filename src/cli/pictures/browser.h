// Shows a file in the user's browser.
#pragma once

#include <string>

namespace perfly::cli {

// Starts $BROWSER, or xdg-open if there is a display, and does not wait for it. False if there is neither.
bool open_in_browser(const std::string& path);

}  // namespace perfly::cli
