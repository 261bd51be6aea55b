#include "capture/probes/probe_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "capture/probes/fetch.h"

namespace perfly::capture {
namespace {

constexpr size_t kMostProbeFields = 128;

bool stands_for_many(const ProbeArgument& argument) {
  return argument.variable == "$params" || argument.variable == "$vars";
}

// Code that is not optimised has its parameters in the frame, where they arrive only with the prologue.
bool skip_prologue_if_needed(ProbeTarget& target, ProbeSpot& spot,
                             const std::function<bool(const Variable&)>& is_wanted) {
  const auto needs_it = [&](const Variable& variable) {
    return variable.is_parameter && variable.needs_frame && is_wanted(variable);
  };
  if (!spot.is_entry || std::ranges::none_of(target.locals_at(spot), needs_it)) return false;
  if (!spot.point) spot.point = target.debug_code()->function_at(spot.address);
  spot.address = spot.point->address = DebugCode::end_of_prologue(*spot.point);
  spot.follows_abi = false;
  return true;
}

std::vector<Variable> readable_locals(ProbeTarget& target, const ProbeSpot& spot) {
  std::vector<Variable> variables = target.locals_at(spot);
  for (Variable& variable : variables) {
    if (!variable.needs_frame) continue;
    variable.place = {.why_not = "is not set yet at this place"};
    variable.pieces.clear();
  }
  return variables;
}

class EventPlanner {
 public:
  EventPlanner(ProbeTarget& target, const ProbeRequest& request, const PlanOptions& options, Diagnostics& diagnostics)
      : target_(target),
        request_(request),
        options_(options),
        diagnostics_(diagnostics),
        arguments_(request.arguments) {}

  PlannedProbe plan(std::vector<ProbeSpot> spots) {
    PlannedProbe probe = named_after(spots.front());
    if (request_.place.on_return) {
      plan_returns(spots, probe);
      return probe;
    }
    if (spots.front().note && arguments_.empty()) arguments_ = parse_probe_arguments("$params");
    for (ProbeSpot& spot : spots) move_to_where_arguments_are(spot);
    expand_lists(spots);
    for (const ProbeSpot& spot : spots) add_place(spot, fetches_at(spot), probe);
    return probe;
  }

 private:
  [[noreturn]] void refuse(const ProbeSpot& spot, const std::string& why) const {
    throw Error(ErrorKind::Usage, printable(fmt::format("in {}, {}", spot.function, why)));
  }

  PlannedProbe named_after(const ProbeSpot& spot) const {
    const ProbePlace& place = request_.place;
    const std::string_view file = base_name(target_.name());
    const std::string group = spot.note ? "sdt_" + spot.note->provider
                              : target_.is_kernel()
                                  ? "probe"
                                  : fmt::format("probe_{}", file.substr(0, file.find_first_of(".-+")));
    const std::string suffix = place.on_return               ? "__return"
                               : place.line.value_or(0) != 0 ? fmt::format("_L{}", *place.line)
                                                             : "";
    const std::string stem = as_identifier(spot.function);
    return {request_.group.empty() ? as_identifier(group) : request_.group,
            request_.event.empty() ? stem.substr(0, as_identifier(stem + suffix).size() - suffix.size()) + suffix
                                   : request_.event,
            spot.function, target_.is_kernel()};
  }

  void move_to_where_arguments_are(ProbeSpot& spot) {
    const auto is_by_name = [](const ProbeArgument& argument) {
      return stands_for_many(argument) || (!argument.variable.empty() && argument.variable[0] != '$');
    };
    if (std::ranges::none_of(arguments_, is_by_name)) return;
    const bool has_moved = skip_prologue_if_needed(target_, spot, [&](const Variable& variable) {
      return std::ranges::any_of(arguments_, [&](const auto& argument) {
        return stands_for_many(argument) || argument.variable == variable.name;
      });
    });
    has_skipped_prologue_ = has_skipped_prologue_ || has_moved;
    const auto by_register = std::ranges::find_if(
        arguments_, [](const auto& argument) { return argument.text.find('%') != std::string::npos; });
    if (has_moved && by_register != arguments_.end())
      refuse(spot, fmt::format("the parameters have their places only after the prologue, when '{}' may have changed",
                               by_register->text));
  }

  // $params and $vars become the variables that can be fetched in every place.
  void expand_lists(const std::vector<ProbeSpot>& spots) {
    for (const ProbeArgument& argument : std::exchange(arguments_, {})) {
      if (!stands_for_many(argument)) {
        arguments_.push_back(argument);
        continue;
      }
      const std::vector<Variable> variables = target_.locals_at(spots.front());
      if (variables.empty() && !spots.front().note && !target_.result_of(spots.front()))
        refuse_without_types(spots.front(), argument);
      for (const Variable& variable : variables) {
        if (argument.variable == "$params" && !variable.is_parameter) continue;
        const ProbeArgument one{.text = variable.name, .variable = variable.name};
        try {
          for (const ProbeSpot& spot : spots) fetch_at(spot, one);
          arguments_.push_back(one);
        } catch (const Error& error) {
          diagnostics_.note(fmt::format("left out: {}", error.what()));
        }
      }
    }
  }

  [[noreturn]] void refuse_without_types(const ProbeSpot& spot, const ProbeArgument& argument) const {
    refuse(
        spot,
        fmt::format("'{}' needs debug information{}; $arg1, $arg2 and registers do not", argument.text,
                    target_.is_kernel()
                        ? ", since BTF describes only the parameters at the start of a function that has one definition"
                        : ""));
  }

  Variable variable_at(const ProbeSpot& spot, const ProbeArgument& argument) {
    const std::string& name = argument.variable;
    if (name == "$retval") refuse(spot, "$retval is only for a return probe");
    if (name.starts_with("$arg")) {
      const auto position = parse_unsigned(std::string_view(name).substr(4));
      if (!position || *position == 0 || *position > kMostProbeFields)
        refuse(spot, fmt::format("'{}' is no argument; they are $arg1, $arg2 and so on", name));
      if (!spot.note && !spot.follows_abi)
        refuse(spot, fmt::format("{} has no fixed place here; name the parameter", name));
      if (!spot.note) return {name, integer_type(8, false), place_of_argument(target_.arch(), *position - 1)};
    }
    std::vector<Variable> variables = readable_locals(target_, spot);
    const auto found = std::ranges::find(variables, name.starts_with("$arg") ? name.substr(1) : name, &Variable::name);
    if (found != variables.end()) return *found;
    const std::vector<Variable> globals = target_.globals_at(spot, name);
    if (!globals.empty()) return globals.front();
    if (!spot.note && !target_.result_of(spot)) refuse_without_types(spot, argument);
    std::vector<std::string> names;
    names.reserve(variables.size());
    for (const Variable& variable : variables) names.push_back(variable.name);
    const std::string nearest = suggestion(name, names);
    refuse(spot, fmt::format("there is no variable '{}'{}", name,
                             !nearest.empty() || names.empty() ? nearest : "; there are " + join(names, ", ")));
  }

  static Fetch as_written(const ProbeArgument& argument) { return {argument.name, argument.text}; }

  Fetch fetch_from(const ProbeSpot& spot, const ProbeArgument& argument, const Variable& variable) const {
    try {
      // perf shows a static probe's unsigned arguments in decimal.
      return fetch_of(argument, variable, options_.like_perf && !spot.note);
    } catch (const Error& error) {
      refuse(spot, error.what());
    }
  }

  Fetch fetch_at(const ProbeSpot& spot, const ProbeArgument& argument) {
    return argument.variable.empty() ? as_written(argument) : fetch_from(spot, argument, variable_at(spot, argument));
  }

  std::vector<Fetch> fetches_at(const ProbeSpot& spot) {
    std::vector<Fetch> fetches;
    fetches.reserve(arguments_.size());
    for (const ProbeArgument& argument : arguments_) {
      if (argument.variable != "$frame") {
        fetches.push_back(fetch_at(spot, argument));
      } else if (!has_skipped_prologue_) {
        fetches.push_back({"stack_pointer", "%sp", "x64"});
      } else if (target_.arch() == Arch::X86_64) {
        fetches.push_back({"frame_pointer", "%bp", "x64"});
      }
    }
    return fetches;
  }

  std::vector<Fetch> fetches_on_return(const ProbeSpot& entry, const std::string& result) {
    const VariableType type = target_.result_of(entry).value_or(VariableType{VariableType::Kind::Pointer, 8});
    const bool is_in_register = type.kind == VariableType::Kind::Integer || type.kind == VariableType::Kind::Pointer;
    const Variable variable{"$retval",
                            type,
                            {is_in_register ? result : "",
                             {},
                             "is a " + type.name + ", which is not returned in the register that probes read"}};
    std::vector<Fetch> fetches;
    const bool has_result = std::ranges::any_of(
        arguments_, [](const auto& argument) { return argument.text.find("$retval") != std::string::npos; });
    if (!options_.like_perf && !has_result && is_in_register && type.size <= 8)
      fetches.push_back(fetch_of({.text = "$retval", .variable = "$retval"}, variable, false));
    for (const ProbeArgument& argument : arguments_) {
      if (argument.variable == "$frame") {
        // The kernel's own return probes have no true stack pointer.
        if (!target_.is_kernel()) fetches.push_back({"stack_pointer", "%sp", "x64"});
        continue;
      }
      if (!argument.variable.empty() && argument.variable != "$retval") {
        const std::vector<Variable> globals = target_.globals_at(entry, argument.variable);
        if (globals.empty() || result != "$retval")
          refuse(entry,
                 fmt::format("'{}' is gone when the function returns; `perfly latency` shows arguments beside results",
                             argument.text));
        fetches.push_back(fetch_from(entry, argument, globals.front()));
        continue;
      }
      Fetch& fetch = fetches.emplace_back(argument.variable.empty() ? as_written(argument)
                                                                    : fetch_from(entry, argument, variable));
      if (options_.like_perf && argument.text == "$retval") fetch = as_written(argument);
      if (const size_t at = fetch.value.find("$retval"); at != std::string::npos) fetch.value.replace(at, 7, result);
    }
    return fetches;
  }

  void plan_returns(const std::vector<ProbeSpot>& entries, PlannedProbe& probe) {
    // The places of one event are all of one kind.
    probe.on_return = std::ranges::none_of(
        entries, [&](const ProbeSpot& entry) { return target_.safe_returns(entry, false).has_value(); });
    const auto recurs = [this](const ProbeSpot& entry) { return target_.recurs_and_leaves_by_return(entry); };
    if (probe.on_return && !options_.like_perf && std::ranges::all_of(entries, recurs)) probe.on_return = false;
    for (const ProbeSpot& entry : entries) {
      if (!entry.is_entry && entry.kernel_location.empty())
        refuse(entry, "a return probe must be at the start of the function");
      const std::vector<Fetch> fetches =
          fetches_on_return(entry, probe.on_return ? "$retval" : result_register(target_.arch()));
      for (const uint64_t address : probe.on_return ? std::set{entry.address} : *target_.safe_returns(entry, true)) {
        ProbeSpot spot = entry;
        spot.address = address;
        add_place(spot, fetches, probe);
      }
    }
  }

  void add_place(const ProbeSpot& spot, const std::vector<Fetch>& fetches, PlannedProbe& probe) {
    if (fetches.size() > kMostProbeFields)
      refuse(spot, fmt::format("a probe has at most {} arguments", kMostProbeFields));
    if (probe.places.empty()) first_fetches_ = fetches;
    std::string place = target_.location_of(spot);
    for (size_t at = 0; at < std::max(fetches.size(), first_fetches_.size()); ++at) {
      if (fetches.size() != first_fetches_.size() || fetches[at].type != first_fetches_[at].type)
        refuse(spot,
               "the definitions have different types; name one in full, or give each argument a type such as :s64");
      if (!fetches[at].name.empty() && std::ranges::count(fetches, fetches[at].name, &Fetch::name) > 1)
        refuse(spot, fmt::format("two arguments would be called '{}'; write NAME= before one", fetches[at].name));
      place += " " + fetches[at].text();
    }
    probe.places.push_back(std::move(place));
  }

  ProbeTarget& target_;
  const ProbeRequest& request_;
  const PlanOptions& options_;
  Diagnostics& diagnostics_;
  std::vector<ProbeArgument> arguments_;
  std::vector<Fetch> first_fetches_;
  bool has_skipped_prologue_ = false;
};

}  // namespace

std::vector<std::string> PlannedProbe::definitions() const {
  std::vector<std::string> lines;
  lines.reserve(places.size());
  for (const std::string& place : places)
    lines.push_back(fmt::format("{}{}:{}/{} {}", on_return ? 'r' : 'p',
                                most_active != 0 ? std::to_string(most_active) : "", group, event, place));
  return lines;
}

std::vector<PlannedProbe> plan_probe(ProbeTarget& target, const ProbeRequest& request, const PlanOptions& options,
                                     Diagnostics& diagnostics) {
  std::map<std::string, std::vector<ProbeSpot>> by_function;
  for (ProbeSpot& spot : find_spots(target, request.place, options.spots))
    by_function[!request.event.empty() ? ""
                : spot.note            ? spot.note->provider + ":" + spot.function
                                       : spot.function]
        .push_back(std::move(spot));
  std::vector<PlannedProbe> probes;
  probes.reserve(by_function.size());
  // One function whose return cannot be probed does not spoil a wildcard for the others.
  const bool may_leave_out = request.place.on_return && by_function.size() > 1;
  std::vector<Error> refusals;
  for (auto& [function, spots] : by_function) {
    try {
      probes.push_back(EventPlanner(target, request, options, diagnostics).plan(std::move(spots)));
    } catch (const Error& error) {
      if (!may_leave_out) throw;
      refusals.push_back(error);
    }
  }
  if (probes.empty()) throw Error(refusals.front());
  for (const Error& refusal : refusals)
    diagnostics.note(fmt::format("left out: {}", split(refusal.what(), '\n').front()));
  return probes;
}

std::vector<Variable> available_variables(ProbeTarget& target, ProbeSpot spot, bool with_globals) {
  skip_prologue_if_needed(target, spot, [](const Variable&) { return true; });
  std::vector<Variable> variables = readable_locals(target, spot);
  if (with_globals) std::ranges::move(target.globals_at(spot, ""), std::back_inserter(variables));
  std::erase_if(variables, [](const Variable& variable) {
    return variable.place.base.empty() &&
           std::ranges::all_of(variable.pieces, [](const auto& piece) { return piece.place.base.empty(); });
  });
  return variables;
}

}  // namespace perfly::capture
