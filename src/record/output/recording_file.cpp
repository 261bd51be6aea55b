#include "record/output/recording_file.h"

#include "perfdata/writer/encoder.h"
#include "record/build_id_cache.h"
#include "symbols/guest_files.h"

namespace perfly::record {

static void add_guest_kernels(const symbols::GuestFiles& files, std::vector<perfdata::IdentifiedBinary>& binaries) {
  for (const Pid guest : symbols::described_guests(files)) {
    const BuildId id = symbols::read_guest_build_id(symbols::files_of_guest(files, guest));
    if (!id.empty()) binaries.push_back({symbols::guest_kernel_name(guest), id, true, guest});
  }
}

RecordingFile::RecordingFile(const RecorderOptions& options, const perfdata::Description& description,
                             CommandLineCache& command_lines, Diagnostics& diagnostics)
    : options_(options),
      diagnostics_(diagnostics),
      writer_(options.output, description, options.compression_level),
      survey_(description, command_lines, diagnostics) {
  if (options.all_build_ids) survey_.binaries().want_all();
}

void RecordingFile::write_round(std::span<const std::string_view> pieces) {
  writer_.write_round(pieces);
  survey_.add(pieces);
  extensions_.write_jit_files(survey_.jit_files().read_round() + survey_.command_lines().read_round());
}

void RecordingFile::write_round(std::string_view records) {
  if (!records.empty()) write_round(std::span(&records, 1));
}

void RecordingFile::finish() {
  using perfdata::Feature;
  while (extensions_.write_jit_files(survey_.jit_files().read_rest())) continue;
  auto [build_ids, identities] = options_.build_ids ? survey_.binaries().identify() : BinaryCollector::Identified{};
  if (options_.build_ids) add_guest_kernels(options_.capture.guest_files, build_ids);
  extensions_.finish(identities);
  if (!build_ids.empty()) writer_.add_section(Feature::BuildId, perfdata::encode_build_ids(build_ids));
  writer_.add_section(Feature::SampleTime,
                      perfdata::Encoder().u64(survey_.first_time()).u64(survey_.last_time()).take());
  writer_.finish();
}

void RecordingFile::cache_binaries() {
  if (!options_.build_ids || !options_.cache_binaries) return;
  BuildIdCache cache(diagnostics_);
  survey_.binaries().keep(cache);
}

}  // namespace perfly::record
