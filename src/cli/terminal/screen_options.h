// The options that choose between the browser and text, and that find source files.
#pragma once

#include "annotate/source_files.h"
#include "cli/options.h"

namespace perfly::cli {

class ScreenOptions {
 public:
  // --stdio, --tui, --prefix and --prefix-strip.
  void declare(Options& options);
  // The browser is the default on a terminal, unless another option `asks_for_text`. Throws if --tui cannot be had.
  bool is_interactive(bool asks_for_text) const;

  annotate::SourceOptions sources;

 private:
  bool stdio_ = false;
  bool tui_ = false;
};

}  // namespace perfly::cli
