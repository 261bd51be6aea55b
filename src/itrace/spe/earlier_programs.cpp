#include "itrace/spe/earlier_programs.h"

#include <utility>

#include "perfdata/side_band.h"

namespace perfly::itrace::spe {
namespace {

const session::Mapping* program_code_at(const session::Thread& thread, Address pc) {
  const session::Mapping* mapping = thread.space.find(pc);
  return mapping != nullptr && mapping->executable ? mapping : nullptr;
}

}  // namespace

bool EarlierPrograms::Programs::has_code(size_t index, const ThreadPtr& latest, Address pc) const {
  return program_code_at(*at(index, latest), pc) != nullptr && (!code[index] || code[index]->find(pc) != nullptr);
}

void EarlierPrograms::note(const session::Item& record, RunningThreads& threads) {
  using enum perfdata::RecordType;
  const session::Thread& thread = *record.thread;
  Process& process = processes_[thread.pid];
  if (record.record.type == Fork && thread.tid == main_thread_of(thread.pid)) process = {};
  if (is_exec(record)) note_exec(thread, process, threads);
  process.threads.insert(thread.tid);
  if (!process.code || (record.record.type != Mmap && record.record.type != Mmap2)) return;
  if (const session::Mapping* mapping = program_code_at(thread, perfdata::parse_mmap(record.record).start))
    process.code->map(*mapping, thread.space.version());
}

void EarlierPrograms::note_exec(const session::Thread& thread, Process& process, RunningThreads& threads) {
  const Process old = std::exchange(process, {.code = std::make_shared<session::AddressSpace>()});
  for (const Tid tid : old.threads) {
    const ThreadPtr before = threads.has_seen(tid) ? threads.thread(Pid::None, tid) : nullptr;
    // One without maps, such as perf's launcher, has not been traced.
    if (!before || before->pid != thread.pid || before->space.last_starting_by(Address{UINT64_MAX}) == nullptr)
      continue;
    Programs& programs = programs_[before->task];
    programs.earlier.push_back(before);
    programs.code.resize(programs.earlier.size(), old.code);
    if (tid == thread.tid) programs.code.push_back(process.code);
  }
}

void EarlierPrograms::foresee(const ThreadPtr& latest, Address pc, Courses& courses) const {
  const auto found = programs_.find(latest->task);
  if (found == programs_.end()) return;
  const Programs& programs = found->second;
  Course& course = courses[latest->task];
  course.last_within.resize(programs.size());
  ++course.foreseen;
  size_t end = programs.size();
  while (end > 0 && !programs.has_code(end - 1, latest, pc)) --end;
  if (end > 0) course.last_within[end - 1] = course.foreseen;
}

const ThreadPtr& EarlierPrograms::thread_at(const ThreadPtr& latest, Address pc, Courses& courses) {
  const auto found = programs_.find(latest->task);
  if (found == programs_.end()) return latest;
  const Programs& programs = found->second;
  Course& course = courses[latest->task];
  course.last_within.resize(programs.size());
  ++course.taken;
  size_t last = course.first_program;
  while (last + 1 < programs.size() && course.last_within[last] < course.taken) ++last;

  candidates_.clear();
  for (size_t index = course.first_program; index <= last; ++index) {
    if (!programs.has_code(index, latest, pc)) continue;
    if (candidates_.empty()) course.first_program = index;
    candidates_.push_back(&programs.at(index, latest));
  }
  // The kernel's code, or some that was not recorded, may be any program's.
  const bool is_anyones = candidates_.empty();
  for (size_t index = course.first_program; is_anyones && index <= last; ++index)
    candidates_.push_back(&programs.at(index, latest));
  return common_part(candidates_, pc);
}

const ThreadPtr& EarlierPrograms::common_part(std::span<const ThreadPtr* const> candidates, Address pc) {
  static const std::string kUnknownName = "[unknown]";
  const ThreadPtr& first = *candidates.front();
  if (candidates.size() == 1) return first;
  const auto place_in = [pc](const ThreadPtr& thread) {
    const session::Mapping* code = program_code_at(*thread, pc);
    return std::pair(code != nullptr ? code->object : nullptr, code != nullptr ? code->offset_of(pc) : FileOffset{});
  };
  bool same_name = true, same_code = true;
  for (const ThreadPtr* other : candidates.subspan(1)) {
    same_name = same_name && (*other)->comm == first->comm;
    same_code = same_code && place_in(*other) == place_in(first);
  }
  const bool keeps_maps = same_code && place_in(first).first != nullptr;
  ThreadPtr& known = unsure_[{first, same_name, keeps_maps}];
  if (known) return known;
  auto thread = std::make_shared<session::Thread>(*first);
  if (!same_name) thread->comm = &kUnknownName, thread->named = true;
  if (!keeps_maps) thread->space = {};
  return known = std::move(thread);
}

}  // namespace perfly::itrace::spe
