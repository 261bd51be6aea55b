#include "script/sample_context.h"

#include <algorithm>

#include "session/kernel_symbol.h"
#include "session/session.h"

namespace perfly::script {

SampleContext::SampleContext(session::Session& session, const ScriptOptions& options)
    : options_(options), view_(session), instructions_(session.header().arch) {
  print_context_.tracing = session.header().tracing.get();
  print_context_.kernel_symbol = [this](uint64_t address) {
    return find_kernel_symbol(resolver(), view_.item(), address);
  };
}

session::FrameTable& SampleContext::frames() { return view_.session().frames(); }

Arch SampleContext::arch() const { return view_.session().header().arch; }

const session::Frame& SampleContext::sampled_frame(const ScriptLine& line) {
  const session::Frame& frame = view_.frame();
  // Where a trace begins, the branch has no source that could be named.
  const bool has_place = line.sample.ip != Address{} || !line.item.event->is_decoded;
  if (!line.event.shows_stack && line.event.fields.has(ScriptField::Symbol))
    resolver().note_samples(1, has_place && frame.symbol() == nullptr);
  return frame;
}

const session::Frame& SampleContext::branch_frame(const ScriptLine& line, Address address) {
  perfdata::CpuMode mode{};
  const session::Frame& frame = resolver().frame_in_either_space(line.item, address, mode);
  // Where the kernel's range was not recorded it covers every address, so only a symbol shows that one is its.
  const bool is_doubtful = mode == perfdata::CpuMode::Kernel && line.item.thread->kernel->image.start == Address{0} &&
                           frame.object()->kind() == symbols::ObjectKind::Kernel && frame.symbol() == nullptr;
  return is_doubtful ? resolver().frame(line.item, perfdata::CpuMode::User, address) : frame;
}

std::span<const session::StackFrame> SampleContext::stack() {
  const std::span<const session::StackFrame> whole = view_.stack().frames;
  if (options_.stop_symbols.empty()) return whole;
  const auto last = std::ranges::find_if(whole, [this](const session::StackFrame& entry) {
    const symbols::Symbol* symbol = entry.frame->symbol();
    return symbol != nullptr && std::ranges::count(options_.stop_symbols, symbol->name()) != 0;
  });
  return last == whole.end() ? whole : whole.first(last - whole.begin() + 1);
}

void SampleContext::write_trace(const ScriptLine& line, TextBuffer& out) {
  if (line.event.printer && !line.event.printer->print(line.sample.raw, print_context_, out)) count_invalid_field(line);
}

void SampleContext::count_invalid_field(const ScriptLine& line) {
  view_.session().diagnostics().count(
      "a field of " + line.item.event->name + " lies outside its sample and is shown as invalid",
      line.batch.offset_of(line.item));
}

}  // namespace perfly::script
