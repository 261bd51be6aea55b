#include "tui/table_view.h"

#include <algorithm>

#include "base/text.h"
#include "output/header_text.h"
#include "tui/annotate_view.h"
#include "tui/flame_view.h"
#include "tui/menu_view.h"
#include "tui/terminal.h"

namespace perfly::tui {
namespace {

constexpr KeyHelp kTableKeys[] = {
    {"↑ ↓ PgUp PgDn", "move; also Space, Home and End"},
    {"← →", "scroll sideways"},
    {"Enter +", "unfold or fold the callers and callees"},
    {"e", "unfold this line all the way, or fold it"},
    {"E C", "unfold the rows on the screen; fold all"},
    {"a", "annotate the function"},
    {"g", "flame graph"},
    {"t d k", "zoom into the thread, the object, the kernel; again to zoom out"},
    {"Esc", "drop the filter, or zoom out"},
    {"/", "filter the rows by a text"},
    {"Tab Shift-Tab", "the next or previous event"},
    {"< > r", "sort by the previous or next column; reverse"},
    {"n", "show or hide the number of samples"},
    {"F", "percentages of all samples, or of those shown"},
    {"L", "hide what is below a percentage"},
    {"i", "the recording's header"},
    {"m", "what can be done with this line"},
};

std::unique_ptr<View> make_header_view(const perfdata::Header& header) {
  TextBuffer text;
  output::append_header_text(text, header, true);
  std::vector<MenuView::Choice> lines;
  for (const std::string_view line : split(text.view(), '\n')) lines.push_back({std::string(line)});
  return std::make_unique<MenuView>("Header", std::move(lines));
}

}  // namespace

Outline make_outline(const std::shared_ptr<BrowseProfile>& profile, const profile::ReportOptions& options) {
  Outline outline;
  if (const std::vector<uint32_t> events = profile->events_with_samples(); !events.empty())
    outline.focus.event = events[0];
  outline.shows_samples = options.show_samples;
  outline.percent_limit = options.percent_limit;
  outline.relative = options.relative_percentages;
  outline.count(profile);
  return outline;
}

void annotate_frame(const std::shared_ptr<BrowseProfile>& profile, const Focus& focus, const session::Frame& frame,
                    Navigator& navigator) {
  if (frame.object() == nullptr) return navigator.say("Nothing is known to be mapped at this address.");
  navigator.push(std::make_unique<AnnotateView>(
      [profile, focus](annotate::Function function) { return profile->annotate(focus, function); },
      annotate::Function{frame.object(), frame.holder().symbol()}));
}

TableView::TableView(ProfileSource source, const profile::ReportOptions& options)
    : source_(std::move(source)), outline_(make_outline(source_(), options)) {}

std::span<const KeyHelp> TableView::help() const { return kTableKeys; }

std::string_view TableView::hint() const {
  return "? help  Enter unfold  a annotate  g flame graph  t/d zoom  / filter  q quit";
}

const Outline::Entry* TableView::chosen() const {
  return scroller_.chosen < outline_.entries().size() ? &outline_.entries()[scroller_.chosen] : nullptr;
}

void TableView::keeping_choice(const std::function<void()>& change) {
  change();
  constexpr size_t kFarthest = 2000;
  outline_.list_at_least(scroller_.chosen + scroller_.page);
  const std::vector<Outline::Entry>& entries = outline_.entries();
  for (size_t index = 0; index < std::min(entries.size(), scroller_.chosen + kFarthest); ++index) {
    if (outline_.name_of(entries[index]) == chosen_name_) return scroller_.jump_to(index);
  }
  scroller_.chosen = 0;
}

// Until the user moves, the choice stays with whatever is hottest.
void TableView::refresh() {
  if (scroller_.chosen == 0) return outline_.count(source_());
  keeping_choice([this] { outline_.count(source_()); });
}

std::string TableView::title() const {
  const Focus& focus = outline_.focus;
  std::string text = fmt::format("Samples: {:.0f} of event '{}'", outline_.table().samples,
                                 outline_.profile().session().header().events[focus.event].name);
  if (focus.thread) text += ", Thread: " + focus.thread->name;
  if (focus.thread && focus.thread->tid != Tid::None) text += fmt::format("({})", raw(focus.thread->tid));
  if (focus.object) text += fmt::format(", DSO: {}", base_name(*focus.object));
  if (!outline_.filter.empty()) text += ", Filter: " + outline_.filter;
  if (outline_.relative) text += ", relative";
  return printable(text);
}

std::vector<Line> TableView::draw(size_t width, size_t height) {
  std::vector<Line> lines{{{{title()}}, Style::Bar}, outline_.heading(width, shift_)};
  outline_.list_at_least(scroller_.chosen + 2 * height);
  const std::vector<Outline::Entry>& entries = outline_.entries();
  const size_t end = scroller_.show(entries.size(), height - lines.size());
  for (size_t index = scroller_.top; index < end; ++index) {
    lines.push_back(outline_.line_of(entries[index], width, shift_));
    if (index == scroller_.chosen) lines.back().fill = Style::Chosen;
  }
  if (entries.empty()) lines.push_back({{{outline_.table().samples > 0 ? "  No row matches." : "  No samples."}}});
  chosen_name_ = chosen() != nullptr ? outline_.name_of(*chosen()) : "";
  return lines;
}

void TableView::zoom_thread() {
  std::optional<ThreadChoice>& thread = outline_.focus.thread;
  if (thread) {
    thread.reset();
  } else if (chosen() != nullptr) {
    const BrowseRow& row = outline_.table().rows[chosen()->row];
    thread = {*row.thread_name, row.tid};
  }
  keeping_choice([this] { outline_.count(source_()); });
}

void TableView::zoom_object(std::optional<std::string> path) {
  outline_.focus.object = outline_.focus.object ? std::nullopt : std::move(path);
  keeping_choice([this] { outline_.count(source_()); });
}

bool TableView::zoom_out() {
  if (!outline_.filter.empty()) {
    outline_.filter.clear();
    keeping_choice([this] { outline_.arrange(); });
  } else if (outline_.focus.object) {
    zoom_object({});
  } else if (outline_.focus.thread) {
    zoom_thread();
  } else {
    return false;
  }
  return true;
}

void TableView::switch_event(bool forwards, Navigator& navigator) {
  std::vector<uint32_t> events = outline_.profile().events_with_samples();
  uint32_t& event = outline_.focus.event;
  std::erase(events, event);
  if (events.empty()) return navigator.say("No other event has samples.");
  const size_t next = std::ranges::upper_bound(events, event) - events.begin();
  event = events[(forwards ? next : next + events.size() - 1) % events.size()];
  outline_.count(source_());
  scroller_.chosen = 0;
}

void TableView::annotate(Navigator& navigator) {
  const session::Frame* frame = chosen() != nullptr ? outline_.frame_of(*chosen()) : nullptr;
  const bool row_is_code = outline_.profile().layout().site_detail() != profile::SiteTable::Detail::Object;
  if (frame == nullptr || (chosen()->node == nullptr && !row_is_code))
    return navigator.say("Choose a function to annotate; rows are functions with --sort sym.");
  annotate_frame(source_(), outline_.focus, *frame, navigator);
}

void TableView::show_menu(Navigator& navigator) {
  const auto press = [this](int key) { return [this, key](Navigator& browser) { on_key(key, browser); }; };
  const Focus& focus = outline_.focus;
  navigator.push(std::make_unique<MenuView>(
      "This line",
      std::vector<MenuView::Choice>{{"Annotate", press('a')},
                                    {focus.thread ? "Zoom out of the thread" : "Zoom into the thread", press('t')},
                                    {focus.object ? "Zoom out of the object" : "Zoom into the object", press('d')},
                                    {"Flame graph", press('g')}}));
}

bool TableView::on_outline_key(int key, Navigator& navigator) {
  const size_t columns = outline_.column_count();
  const auto rearrange = [this] {
    outline_.arrange();
    scroller_.chosen = 0;
  };
  if (key == '/') {
    navigator.ask("Filter: ", [this, rearrange](const std::string& text) {
      outline_.filter = text;
      rearrange();
    });
  } else if (key == 'L') {
    navigator.ask("Hide what is below this percentage: ", [this, rearrange, &navigator](const std::string& text) {
      const std::optional<double> limit = parse_double(text);
      if (!limit || !(*limit >= 0 && *limit <= 100)) return navigator.say("That is not a percentage from 0 to 100.");
      outline_.percent_limit = *limit;
      rearrange();
    });
  } else if (key == '<' || key == '>') {
    outline_.sort_column = (outline_.sort_column + (key == '>' ? 1 : columns - 1)) % columns;
    outline_.reversed = false;
    rearrange();
  } else if (key == 'r' || key == 'n' || key == 'F') {
    bool& setting = key == 'r' ? outline_.reversed : key == 'n' ? outline_.shows_samples : outline_.relative;
    setting = !setting;
    key == 'r' ? rearrange() : outline_.arrange();
  } else {
    return false;
  }
  return true;
}

bool TableView::on_entry_key(int key, Navigator& navigator) {
  if (chosen() == nullptr) return false;
  const Outline::Entry entry = *chosen();
  if (key == 'm' || (key == key::kEnter && !outline_.has_stacks())) {
    show_menu(navigator);
  } else if (key != key::kEnter && key != '+' && key != 'e' && key != 'E' && key != 'C') {
    return false;
  } else if (!outline_.has_stacks()) {
    navigator.say("There are no call stacks; record with -g.");
  } else if (key == 'C') {
    chosen_name_ = outline_.name_of({entry.row});
    keeping_choice([this] { outline_.close_all(); });
  } else if (key == 'E') {
    const auto below = std::span(outline_.entries()).subspan(scroller_.top);
    keeping_choice([&] { outline_.open_rows(below.first(std::min(below.size(), scroller_.page))); });
  } else if (key == 'e' && !entry.is_open) {
    outline_.open_fully({&entry, 1});
  } else {
    outline_.set_open(entry, !entry.is_open);
  }
  return true;
}

bool TableView::on_key(int key, Navigator& navigator) {
  constexpr size_t kShiftStep = 10;
  if (key == key::kEnd) outline_.list_at_least(SIZE_MAX);
  const session::Frame* frame = chosen() != nullptr ? outline_.frame_of(*chosen()) : nullptr;
  switch (key) {
    case key::kLeft:
      shift_ -= std::min(shift_, kShiftStep);
      break;
    case key::kRight:
      shift_ += kShiftStep;
      break;
    case key::kEscape:
      return zoom_out();
    case key::kTab:
    case key::kBackTab:
      switch_event(key == key::kTab, navigator);
      break;
    case 'a':
      annotate(navigator);
      break;
    case 'g':
      navigator.push(std::make_unique<FlameView>(source_, outline_.focus));
      break;
    case 'i':
      navigator.push(make_header_view(outline_.profile().session().header()));
      break;
    case 't':
      zoom_thread();
      break;
    case 'k':
      zoom_object("[kernel.kallsyms]");
      break;
    case 'd':
      zoom_object(frame != nullptr && frame->object() != nullptr ? std::optional(frame->object()->path())
                                                                 : std::nullopt);
      break;
    default:
      return scroller_.on_key(key, outline_.entries().size()) || on_outline_key(key, navigator) ||
             on_entry_key(key, navigator);
  }
  return true;
}

}  // namespace perfly::tui
