#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/destination.h"
#include "cli/pictures/browser.h"
#include "cli/pictures/page_making.h"
#include "cli/pictures/temporary_recording.h"
#include "export/command_text.h"

namespace perfly::cli {
namespace {

class ViewAction final : public Action {
 public:
  void declare(Options& options) override {
    input_.declare_input(options);
    options.value("-o,--output", "FILE", "where to write, or - (default: profile.html)", path_);
    options.flag("--no-open", "do not start a browser", stay_closed_);
    options.value("--title", "TEXT", "the heading", page_.title);
    declare_page_options(options, page_);
    recording_.declare(options);
    input_.declare_selection(options);
  }

  int run(const Arguments& command) override {
    const std::string subject = recording_.subject(command, input_, page_.whole_commands);
    Destination destination(path_, {&input_.path, 1},
                            subject.empty() ? readers_of_input(input_.path) : Readers::owner());
    return recording_.with(command, input_, destination, [&] {
      samples::Query& query = input_.open();
      if (page_.title.empty()) page_.title = subject;
      if (page_.title.empty()) page_.title = base_name(query.recording().name());
      write_recording_page(input_, query, page_, destination.output());
      destination.commit();
      input_.finish();
      if (!destination.is_file()) return;
      const bool opened = !stay_closed_ && open_in_browser(path_);
      tell("wrote " + path_ + (opened || stay_closed_ ? "" : "; open it in a browser"));
    });
  }

 private:
  StackInput input_;
  TemporaryRecording recording_;
  std::string path_ = "profile.html";
  exports::PageOptions page_;
  bool stay_closed_ = false;
};

}  // namespace

Command view_command() {
  return {.name = "view",
          .summary = "Explore a recording in a browser, as one HTML file that works offline",
          .operands = "[-- COMMAND...]",
          .examples =
              "perfly view -i perf.data\nperfly view --source --command-lines -i perf.data\nperfly view --no-open -o "
              "build.html -- make -j8",
          .make = make_action<ViewAction>};
}

}  // namespace perfly::cli
