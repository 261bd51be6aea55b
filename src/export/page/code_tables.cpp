#include "export/page/code_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/markup.h"
#include "export/varint.h"
#include "profile/comparison/run_weights.h"
#include "symbols/short_name.h"

namespace perfly::exports {
namespace {

// web/view/model/source_lines.js shows as many around each line that has samples.
constexpr uint32_t kLinesOfContext = 5;

std::string displayable_with_tabs(std::string_view line) {
  std::string text;
  for (size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
    text += displayable(line.substr(0, tab)) + '\t';
    line.remove_prefix(tab + 1);
  }
  return text + displayable(line);
}

// As an object from the numbers of lines to their texts.
void describe_excerpts(JsonWriter& json, const annotate::SourceFiles::File& file,
                       const std::map<uint32_t, uint32_t>& excerpts) {
  json.key("text").begin_object();
  uint64_t number = 1;
  for (const auto& [first, last] : excerpts) {
    for (number = std::max<uint64_t>(number, first); number <= std::min<uint64_t>(last, file.lines.size()); ++number) {
      json.field(std::to_string(number), displayable_with_tabs(file.line(number)));
    }
  }
  json.end_object();
}

std::optional<annotate::SourceChange> surest_change(const annotate::SourceFiles::File& file,
                                                    const std::map<std::string, annotate::SourceVersion>& versions) {
  std::optional<annotate::SourceChange> surest;
  for (const auto& [object, version] : versions) {
    const auto change = annotate::find_source_change(file, version);
    if (change && (!surest || change->is_certain)) surest = change;
  }
  return surest;
}

}  // namespace

uint32_t PageCode::number_of(const profile::JoinedProfile::Function& function) {
  const std::string name = across_builds_ ? profile::name_across_builds(function.name) : function.name;
  const std::string object = function.object != nullptr ? function.object->name() : "";
  std::string key = fmt::format("{}\n{}", name, raw(function.kind));
  if (!across_builds_ && function.object != nullptr) {
    const symbols::Symbol* symbol = function.symbol;
    key += fmt::format("\n{}\n{}\n{}\n{}\n{}", function.object->path(), function.object->build_id().hex(),
                       function.inlined, symbol != nullptr ? raw(symbol->start()) : 0,
                       symbol != nullptr ? symbol->raw_name() : "");
  }
  const auto [found, is_new] = function_numbers_.try_emplace(std::move(key), functions_.size());
  if (is_new) functions_.push_back({name, object, function.kind, function.inlined});
  functions_[found->second].inlined &= function.inlined;
  return found->second;
}

uint32_t PageCode::number_of_file(const profile::Site& site, Side side) {
  const auto [found, is_new] = file_numbers_.try_emplace({std::string(site.file), side}, files_.size());
  if (is_new) files_.push_back({std::string(site.file), side});
  auto& versions = files_[found->second].versions;
  if (site.object != nullptr && !versions.contains(site.object->path()))
    versions[site.object->path()] = annotate::source_version(*site.object, site.offset, site.file, recording_);
  return found->second;
}

std::vector<uint32_t> PageCode::add(const profile::JoinedProfile& profile, Side side) {
  std::vector<uint32_t> functions, lines;
  functions.reserve(profile.functions.size());
  lines.reserve(profile.sites.size());
  for (const profile::JoinedProfile::Function& function : profile.functions) functions.push_back(number_of(function));
  for (const profile::JoinedProfile::FunctionSite& site : profile.sites) {
    const bool has_line = site.line != 0 && !site.file.empty();
    const Line line{functions[site.function], has_line ? number_of_file(site, side) : 0, has_line ? site.line : 0};
    const auto [found, is_new] = line_numbers_.try_emplace({line.function, line.file, line.number}, lines_.size());
    if (is_new) lines_.push_back(line);
    lines.push_back(found->second);
  }

  std::vector<profile::PrefixTree::Path> paths(profile.stacks.size());
  std::vector<uint32_t> numbers(paths.size());
  for (size_t stack = 1; stack < paths.size(); ++stack) {
    paths[stack] = stacks_.child(paths[profile.stacks[stack].parent], lines[profile.stacks[stack].label]);
    numbers[stack] = paths[stack].node;
  }
  return numbers;
}

// From the first line of each excerpt to its last. They may overlap.
std::vector<std::map<uint32_t, uint32_t>> PageCode::excerpts_by_file() const {
  std::vector<std::map<uint32_t, uint32_t>> excerpts(files_.size());
  for (const Line& line : lines_) {
    uint32_t& last = excerpts[line.file][line.number - std::min(line.number, kLinesOfContext)];
    last = std::max(last, line.number + kLinesOfContext);
  }
  return excerpts;
}

void PageCode::describe(JsonWriter& json, annotate::SourceFiles* sources, Diagnostics& diagnostics) const {
  json.field("stackCount", stacks_.size()).field("lineCount", lines_.size()).key("functions").begin_array();
  for (const Function& function : functions_) {
    json.begin_object().field("name", displayable(function.name));
    json.field("short", displayable(symbols::short_name(function.name))).field("object", displayable(function.object));
    json.field("kind", raw(function.kind)).field("inlined", function.inlined).end_object();
  }
  json.end_array().field("hasSource", sources != nullptr).key("files").begin_array();
  const auto excerpts = sources != nullptr ? excerpts_by_file() : decltype(excerpts_by_file())();
  std::vector<std::string> problems, doubts;
  for (size_t index = 0; index < files_.size(); ++index) {
    const File& file = files_[index];
    json.begin_object().field("path", displayable(file.path)).field("side", raw(file.side));
    // What is on the disk now is not what the earlier build was made from.
    if (sources != nullptr && index != 0 && file.side == Side::After) {
      const annotate::SourceFiles::File& found = sources->find(file.path);
      const std::optional<annotate::SourceChange> change = surest_change(found, file.versions);
      const std::string& problem = change ? change->message : found.problem;
      const bool has_text = change ? !change->is_certain : problem.empty();
      if (has_text) describe_excerpts(json, found, excerpts[index]);
      if (!problem.empty()) {
        json.field("problem", displayable(problem));
        (has_text ? doubts : problems).push_back(problem);
      }
    }
    json.end_object();
  }
  json.end_array();
  if (!problems.empty())
    diagnostics.note(
        fmt::format("the page lacks the text of {} source files, such as {}", problems.size(), problems[0]));
  if (!doubts.empty())
    diagnostics.warn(doubts[0] + (doubts.size() > 1 ? fmt::format("; so were {} more files", doubts.size() - 1) : ""));
}

void PageCode::append_numbers(TextBuffer& out) const {
  for (const Line& line : lines_) append_varint(out, line.function);
  for (const Line& line : lines_) append_varint(out, line.file);
  for (const Line& line : lines_) append_varint(out, line.number);
  const std::vector<profile::PrefixTree::Node>& nodes = stacks_.nodes();
  for (uint32_t stack = 1; stack < nodes.size(); ++stack) append_varint(out, stack - nodes[stack].parent);
  for (uint32_t stack = 1; stack < nodes.size(); ++stack) append_varint(out, nodes[stack].label);
}

}  // namespace perfly::exports
