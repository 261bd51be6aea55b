// Prints samples with perfly and with libtraceevent, for test_kernel_formats.py.
// A line of the file named is the size of long, a format and its samples, all but the first in hex; a line of output is
// JSON.
#include <unistd.h>

#include <csetjmp>
#include <csignal>

extern "C" {
#include <traceevent/event-parse.h>
}

#include "base/json_writer.h"
#include "base/output.h"
#include "base/text.h"
#include "tracepoint/printer.h"

namespace perfly::tracepoint {
namespace {

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) bytes += static_cast<char>(*parse_unsigned(hex.substr(at, 2), 16));
  return bytes;
}

// The library crashes on some formats, which must not end the comparison.
sigjmp_buf after_crash;
[[noreturn]] void leave_crash(int /*signal*/) { siglongjmp(after_crash, 1); }

class Library {
 public:
  Library(const std::string& format, int long_size) : handle_(tep_alloc()) {
    tep_set_long_size(handle_, long_size);
    tep_set_file_bigendian(handle_, TEP_LITTLE_ENDIAN);
    tep_parse_format(handle_, &event_, format.data(), format.size(), "system");
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { tep_free(handle_); }

  bool parsed() const { return event_ != nullptr && (event_->flags & TEP_EVENT_FL_FAILED) == 0; }

  std::string print(std::string raw) const {
    tep_record record{};
    record.size = static_cast<int>(raw.size());
    raw.append(1 << 16, '\0');  // it does not check every read
    record.data = raw.data();
    trace_seq text;
    trace_seq_init(&text);
    if (sigsetjmp(after_crash, 1) != 0) return "[FAILED]";
    tep_print_event(handle_, &text, &record, "%s", TEP_PRINT_INFO);
    std::string result(text.buffer, text.len);
    trace_seq_destroy(&text);
    return result;
  }

 private:
  tep_handle* handle_;
  tep_event* event_ = nullptr;
};

void print_with_both(std::span<const std::string_view> words, JsonWriter& json) {
  const auto long_size = static_cast<uint8_t>(*parse_unsigned(words[0]));
  const std::string text = from_hex(words[1]);
  const Format format = parse_format("system", text, {ByteOrder::Little, long_size});
  const Printer printer(format);
  const Library library(text, long_size);

  json.begin_object().field("damage", format.damage).field("obstacle", printer.obstacle());
  json.field("in_full", printer.prints_in_full()).field("library_parsed", library.parsed()).key("fields").begin_array();
  for (const Field& field : format.fields) {
    json.begin_array().value(field.name).value(field.offset).value(field.size).end_array();
  }
  json.end_array().key("texts").begin_array();
  for (const std::string_view sample : words.subspan(2)) {
    const std::string raw = from_hex(sample);
    TextBuffer ours;
    printer.print(as_bytes(raw), {}, ours);
    json.begin_array().value(ours.view()).value(library.parsed() ? library.print(raw) : "").end_array();
  }
  json.end_array().end_object().end_line();
}

}  // namespace
}  // namespace perfly::tracepoint

int main(int, char** arguments) try {
  for (const int fault : {SIGSEGV, SIGFPE}) std::signal(fault, perfly::tracepoint::leave_crash);
  tep_set_loglevel(TEP_LOG_NONE);
  const std::string input = perfly::read_file(arguments[1]);
  perfly::TextBuffer out;
  perfly::JsonWriter json(out);
  for (const std::string_view line : perfly::split(input, '\n')) {
    perfly::tracepoint::print_with_both(perfly::split(line, ' '), json);
  }
  perfly::Output(STDOUT_FILENO, "standard output").flush(out);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
