#include "profile/keys/sort_key.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "profile/id_reuse.h"
#include "profile/keys/attribute_keys.h"
#include "profile/keys/memory_keys.h"
#include "profile/keys/rare_keys.h"
#include "profile/keys/trace_keys.h"
#include "samples/off_cpu.h"
#include "samples/query.h"

namespace perfly::profile {
namespace {

using KeySource = SortKey::Source;
using perfdata::CpuMode;
using session::Frame;

constexpr size_t kUnknownObjectWidth = 16;

uint64_t word_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
template <class T>
const T* pointer_in(uint64_t word) {
  return reinterpret_cast<const T*>(word);
}

Cell object_cell(const symbols::Object* object) {
  return object != nullptr ? Cell{object->name()} : Cell{.text = "[unknown]", .unknown = true};
}

// A thread that is named only after its first samples has that name in them too.
uint64_t comm_word(const KeyInput& in) {
  const session::Thread& thread = in.view.thread();
  return thread.named ? word_of(thread.comm) : word_of(thread.task) | 1;
}

Cell comm_cell(uint64_t word) {
  return {(word & 1) != 0 ? *pointer_in<session::Task>(word ^ 1)->first_name : *pointer_in<std::string>(word)};
}

// Threads, or processes, that had one id in turn are rows of their own.
Cell task_cell(int32_t id, std::string_view name, const session::Task* task) {
  const uint32_t life = task != nullptr && id > 0 ? task->index : 0;
  return {.text = fmt::format("{:7}:{}", id, name), .number = id, .name = name, .tie_break = life};
}

uint64_t task_word(const KeyInput& in) { return word_of(in.view.thread().task); }

Cell thread_cell(uint64_t word) {
  const auto& task = *pointer_in<session::Task>(word);
  return task_cell(raw(task.tid), *task.last_name, &task);
}

SortKey process_key(const samples::Query& query) {
  return {"tgid", "   Tgid:Command", KeySource::Thread, task_word,
          [reuse = std::make_shared<IdReuse>(), &query](uint64_t word) {
            reuse->catch_up(query.tasks());
            const auto& task = *pointer_in<session::Task>(word);
            const session::Task* leader = reuse->main_thread(task);
            return task_cell(raw(task.pid), leader != nullptr ? std::string_view(*leader->last_name) : "[unknown]",
                             leader);
          }};
}

SortKey code_key(std::string name, std::string heading, Detail detail, std::function<Cell(const Site&)> describe) {
  return {.name = std::move(name),
          .heading = std::move(heading),
          .source = KeySource::Code,
          .describe_site = std::move(describe),
          .detail = detail};
}

Cell number_cell(uint64_t word) { return {std::to_string(word), static_cast<int64_t>(word)}; }
Cell letter_cell(uint64_t word) { return {std::string(1, static_cast<char>(word))}; }

template <Address perfdata::Branch::* End>
uint64_t branch_end_word(const KeyInput& in) {
  CpuMode mode{};
  return word_of(&in.view.resolver().frame_in_either_space(in.view.item(), in.branch.*End, mode));
}

Cell branch_object_cell(uint64_t word) { return object_cell(pointer_in<Frame>(word)->object()); }

Cell branch_symbol_cell(uint64_t word) {
  uint64_t words[] = {word, 0};
  if ((word & 1) != 0) std::memcpy(words, pointer_in<std::string>(word ^ 1)->data(), sizeof words);
  const Frame& frame = *pointer_in<Frame>(words[0]);
  Cell cell =
      symbol_cell({frame.object(), frame.function(), frame.offset()}, level_of(frame.object(), CpuMode::Hypervisor));
  if (cell.unknown) cell.tie_break = words[1];
  return cell;
}

// As in perf, unknown code is told apart by the address that it ran at, which differs between processes.
template <Address perfdata::Branch::* End>
uint64_t branch_symbol_word(const KeyInput& in) {
  const uint64_t frame = branch_end_word<End>(in);
  if (pointer_in<Frame>(frame)->function() != nullptr) return frame;
  const uint64_t words[] = {frame, raw(in.branch.*End)};
  return in.intern({reinterpret_cast<const char*>(words), sizeof words}) | 1;
}

Cell branch_address_cell(uint64_t word) {
  Cell cell = branch_symbol_cell(word);
  if (!cell.unknown) cell.text += fmt::format("+{:#x}", pointer_in<Frame>(word)->symbol_offset());
  return cell;
}

uint64_t prediction_word(const KeyInput& in) { return in.branch.mispredicted ? 'Y' : in.branch.predicted ? 'N' : 0; }

std::vector<SortKey> fixed_sort_keys(samples::Query& query, const KeyOptions& options) {
  const uint64_t quantum = std::max<uint64_t>(options.time_quantum, 1);
  using In = const KeyInput&;
  constexpr auto kFrom = branch_end_word<&perfdata::Branch::from>;
  constexpr auto kTo = branch_end_word<&perfdata::Branch::to>;
  const auto branch_line_cell = [&query, paths = options.source_paths](uint64_t word) {
    const Frame& frame = *pointer_in<Frame>(word);
    const Frame& level = query.frames().line_level(frame);
    return source_line_cell({frame.object(), frame.symbol(), frame.offset(), {}, level.file(), level.line()}, paths);
  };
  return {
      {"comm", "Command", KeySource::Thread, comm_word, comm_cell},
      {"pid", "    Pid:Command", KeySource::Thread, task_word, thread_cell},
      {"tid", "    Tid:Command", KeySource::Thread, task_word, thread_cell},
      process_key(query),
      code_key("dso", "Shared Object", Detail::Object,
               [paths = options.object_paths](const Site& site) {
                 return paths && site.object != nullptr ? Cell{site.object->path()} : object_cell(site.object);
               }),
      code_key("symbol", "Symbol", Detail::Address,
               [](const Site& site) { return symbol_cell(site, Cell::kLevelOfRow); }),
      code_key("srcline", "Source:Line", Detail::Line,
               [paths = options.source_paths](const Site& site) { return source_line_cell(site, paths); }),
      code_key("srcfile", "Source File", Detail::Line,
               [paths = options.source_paths](const Site& site) {
                 return Cell{std::string(paths ? site.file : base_name(site.file))};
               }),
      {"cpu", "CPU", KeySource::SampleHead, [](In in) { return static_cast<uint64_t>(in.view.head().cpu); },
       [](uint64_t word) {
         const auto cpu = static_cast<int32_t>(word);
         return Cell{cpu < 0 ? "-001" : fmt::format("{:03}", cpu), cpu};
       }},
      {.name = "time",
       .heading = "Time",
       .source = KeySource::SampleHead,
       .word = [quantum](In in) { return in.view.head().time / quantum * quantum; },
       .describe =
           [fine = options.nanoseconds](uint64_t time) {
             return Cell{
                 fmt::format("{}.{:0{}}", time / 1'000'000'000, time % 1'000'000'000 / (fine ? 1 : 1000), fine ? 9 : 6),
                 static_cast<int64_t>(time)};
           },
       .least_width = options.nanoseconds ? 16U : 12U},
      {"local_weight", "Local Weight", KeySource::SampleTail, [](In in) { return in.view.values().weight; },
       number_cell},
      data_symbol_key(),
      {"dso_daddr", "Data Object", KeySource::SampleHead, [](In in) { return word_of(in.view.data_location().object); },
       [](uint64_t word) { return object_cell(pointer_in<symbols::Object>(word)); }},
      {"dso_from", "Source Shared Object", KeySource::Branch, kFrom, branch_object_cell},
      {"dso_to", "Target Shared Object", KeySource::Branch, kTo, branch_object_cell},
      {"symbol_from", "Source Symbol", KeySource::Branch, branch_symbol_word<&perfdata::Branch::from>,
       branch_symbol_cell},
      {"symbol_to", "Target Symbol", KeySource::Branch, branch_symbol_word<&perfdata::Branch::to>, branch_symbol_cell},
      {"addr_from", "Source Address", KeySource::Branch, kFrom, branch_address_cell},
      {"addr_to", "Target Address", KeySource::Branch, kTo, branch_address_cell},
      {"srcline_from", "From Source:Line", KeySource::Branch, kFrom, branch_line_cell},
      {"srcline_to", "To Source:Line", KeySource::Branch, kTo, branch_line_cell},
      {"mispredict", "Branch Mispredicted", KeySource::Branch, prediction_word,
       [](uint64_t word) { return word == 0 ? Cell{"N/A"} : letter_cell(word); }},
      {"in_tx", "Branch in transaction", KeySource::Branch,
       [](In in) -> uint64_t { return in.branch.in_transaction ? 'T' : '.'; }, letter_cell},
      {"abort", "Transaction abort", KeySource::Branch, [](In in) -> uint64_t { return in.branch.aborted ? 'A' : '.'; },
       letter_cell},
      {"cycles", "Basic Block Cycles", KeySource::Branch, [](In in) -> uint64_t { return in.branch.cycles; },
       [](uint64_t word) { return word == 0 ? Cell{"-", 0} : number_cell(word); }},
  };
}

constexpr std::pair<std::string_view, std::string_view> kUnsupportedSortKeys[] = {
    {"ipc_lbr", "--total-cycles gives the cycles of blocks"},
    {"ipc_null", "leave it out"},
    {"simd", "perf report shows the predicates of SVE"}};

}  // namespace

std::string padded_address(uint64_t value) {
  std::string text = value == 0 ? "0000000000000000" : "0x0000000000000000";
  for (size_t at = text.size(); value != 0; value >>= 4) text[--at] = "0123456789abcdef"[value & 15];
  return text;
}

// As in perf, unknown code shows its offset where it was sampled, and its address where it is in a call chain.
Cell symbol_cell(const Site& site, char level) {
  if (site.symbol == nullptr) {
    uint64_t offset = raw(site.offset) - (site.object != nullptr ? raw(site.object->load_address()) : 0);
    if (site.address != Address{0}) offset = raw(site.address);
    // Equal offsets in different objects are different places.
    const std::string_view object_name = site.object != nullptr ? std::string_view(site.object->name()) : "";
    return {.text = padded_address(offset), .name = object_name, .level = level, .unknown = true, .tie_break = offset};
  }
  return {.text = site.graph_label(),
          .name = site.object->name(),
          .level = level,
          .identity = site.symbol,
          .tie_break = raw(site.symbol->start())};
}

Cell source_line_cell(const Site& site, bool with_folder) {
  if (site.line != 0) return {fmt::format("{}:{}", with_folder ? site.file : base_name(site.file), site.line)};
  if (site.object == nullptr) return {.text = "??:0", .unknown = true};
  if (site.symbol == nullptr) return {fmt::format("{}[{:x}]", site.object->name(), raw(site.offset))};
  const symbols::Symbol* holder = site.holder();
  return {fmt::format("{}+{}", site.symbol->name(), holder != nullptr ? raw(site.offset) - raw(holder->start()) : 0)};
}

char level_of(const symbols::Object* object, CpuMode mode) {
  if (object != nullptr && object->in_guest()) return object->in_kernel() ? 'g' : 'u';
  if (object != nullptr) return object->in_kernel() ? 'k' : '.';
  if (perfdata::is_guests(mode)) return mode == CpuMode::GuestKernel ? 'g' : 'u';
  return mode == CpuMode::Kernel ? 'k' : mode == CpuMode::User ? '.' : 'H';
}

Cell interned_cell(uint64_t word) { return {*pointer_in<std::string>(word)}; }

std::vector<SortKey> find_sort_keys(std::string_view name, samples::Query& query, const KeyOptions& options) {
  std::vector<SortKey> fixed = fixed_sort_keys(query, options);
  for (SortKey& key : fixed) {
    if (key.name.starts_with("dso") && key.source != KeySource::Code) key.least_width = kUnknownObjectWidth;
  }
  if (const auto exact = std::ranges::find(fixed, name, &SortKey::name); exact != fixed.end()) return {*exact};
  if (name == "sym") return {*std::ranges::find(fixed, "symbol", &SortKey::name)};
  if (std::vector<SortKey> keys = find_trace_keys(name, query, options.raw_trace); !keys.empty()) return keys;
  if (std::optional<SortKey> key = find_rare_key(name, query, options)) return {*key};
  if (std::optional<SortKey> key = find_attribute_key(name, query)) return {*key};
  for (const auto& [refused, alternative] : kUnsupportedSortKeys) {
    if (refused != name) continue;
    throw Error(ErrorKind::Unsupported,
                fmt::format("perf's sort key '{}' is not supported by perfly; {}", name, alternative));
  }
  std::vector<std::string> names;
  for (const SortKey& key : fixed) {
    if (key.name.starts_with(name)) return {key};  // perf takes any prefix
    names.push_back(key.name);
  }
  const bool has_switches = samples::has_switch_records(query.header());
  for (std::string& rare : rare_key_names()) {
    if (has_switches || rare != "parallelism") names.push_back(std::move(rare));
  }
  for (std::string& own : query.attributes().own_names()) {
    if (std::ranges::count(names, own) == 0) names.push_back(std::move(own));
  }
  for (std::string& field : trace_key_names(query.header())) names.push_back(std::move(field));
  throw Error(ErrorKind::Usage, fmt::format("unknown sort key '{}'{}\nThe keys are: {}", name, suggestion(name, names),
                                            join(names, ", ")));
}

}  // namespace perfly::profile
