#include "symbols/object.h"

#include "symbols/image.h"

namespace perfly::symbols {

Object::Object(Identity identity, Loader loader) : identity_(std::move(identity)), loader_(std::move(loader)) {}
Object::~Object() = default;

const Image& Object::image() const {
  std::call_once(loaded_, [this] { image_ = loader_(); });
  return *image_;
}

const LoadStatus& Object::status() const { return image().status(); }

const Symbol* Object::find(FileOffset offset) const {
  const std::optional<ElfAddress> address = to_address(offset);
  return address ? find(*address) : nullptr;
}

const Symbol* Object::find(ElfAddress address) const { return image().find(address); }
void Object::for_each_symbol(const std::function<void(const Symbol&)>& visit) const { image().for_each_symbol(visit); }
std::optional<ElfAddress> Object::to_address(FileOffset offset) const { return image().layout().to_address(offset); }
std::optional<FileOffset> Object::to_offset(ElfAddress address) const { return image().layout().to_offset(address); }
const ElfFile* Object::elf() const { return image().elf(); }
const ElfFile* Object::debug_elf() const { return image().debug_elf(); }

Bytes Object::code(FileOffset offset, uint64_t size) const {
  const std::optional<ElfAddress> address = to_address(offset);
  return address ? image().code(*address, size) : Bytes{};
}

std::vector<SourceFrame> Object::source_frames(FileOffset offset) const {
  const std::optional<ElfAddress> address = to_address(offset);
  return address ? image().source_frames(*address) : std::vector<SourceFrame>{};
}

std::optional<FileOffset> Object::jit_offset(Address address, uint64_t time) const {
  return image().jit_offset(address, time);
}

}  // namespace perfly::symbols
