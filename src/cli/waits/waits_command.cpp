#include "cli/command.h"
#include "cli/console.h"
#include "cli/option_helpers.h"
#include "cli/pictures/temporary_recording.h"
#include "cli/waits/milliseconds.h"
#include "format/waits/wait_json.h"
#include "format/waits/wait_text.h"

namespace perfly::cli {
namespace {

class WaitsAction final : public Action {
 public:
  void declare(Options& options) override {
    constexpr size_t kUsualLongest = 10;
    input_.declare_input(options);
    options.optional_value("--longest", "=N", "list the N longest waits (default 10), and follow their wakers",
                           [this](const std::string& text) {
                             waits_.longest = text.empty() ? kUsualLongest : Options::parse_number(text, INT32_MAX);
                           });
    options.flag("--idle", "show waits for work as fully as the others", waits_.lists_idle);
    options.flag("--show-all", "show every row and every thread, however small", shows_all_);
    options.number("--frames", "N", "how many of the program's own functions tell places apart (default 5)",
                   waits_.frames);
    options.flag("--json", "print JSON", json_);
    options.value("--off-cpu-thresh", "MS",
                  "when recording: keep stacks only for waits of so many milliseconds or more",
                  [this](const std::string& text) {
                    parse_milliseconds(text);
                    threshold_ = text;
                  });
    recording_.declare_without_rate(options);
    input_.declare_filters(options);
    input_.declare_symbols(options);
  }

  int run(const Arguments& command) override {
    constexpr size_t kUsualSubjects = 5;
    if (waits_.frames == 0) throw Error(ErrorKind::Usage, "--frames must be at least 1");
    if (!threshold_.empty() && recording_.subject(command, input_).empty()) {
      throw Error(ErrorKind::Usage,
                  "--off-cpu-thresh is for recording; in a recording, --where 'period >= 1000000' "
                  "chooses the waits of a millisecond or more");
    }
    if (!json_ && !shows_all_) waits_.most_subjects = kUsualSubjects;
    input_.session_options.stages.emplace_back(waits::make_wait_source);
    input_.points_to_doctor = false;
    recording_.record_with({"-e", "dummy:u", "--off-cpu-thresh", threshold_.empty() ? "0" : threshold_});
    return recording_.with(command, input_, json_, [this] { print(waits::report_waits(input_.open(), waits_)); });
  }

 private:
  void print(const waits::WaitReport& report) {
    const format::WaitTextOptions style{waits_.frames, shows_all_, waits_.lists_idle};
    TextBuffer out;
    if (json_) {
      format::append_wait_json(out, report, waits_.frames);
    } else if (waits_.longest != 0) {
      format::append_longest_waits_text(out, report, style);
    } else {
      format::append_wait_text(out, report, style);
    }
    input_.end_progress();
    standard_output().flush(out);
    input_.finish();
    if (input_.is_kept && !report.has_stacks && !report.causes.empty()) {
      tell(
          "note: these waits have no stacks; `perfly record --off-cpu`, as root, records them, for waits of "
          "at least --off-cpu-thresh");
    }
  }

  StackInput input_;
  TemporaryRecording recording_;
  waits::WaitOptions waits_;
  std::string threshold_;
  bool shows_all_ = false;
  bool json_ = false;
};

}  // namespace

Command waits_command() {
  return {.name = "waits",
          .summary = "Tell what a program waits for, where, and who ends its waits",
          .operands = "[-- COMMAND...]",
          .examples =
              "perfly waits -- ./program\n"
              "perfly waits -p 1234 -- sleep 10\n"
              "perfly waits --longest -- ./program",
          .make = make_action<WaitsAction>};
}

}  // namespace perfly::cli
