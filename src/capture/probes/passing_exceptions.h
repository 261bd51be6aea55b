// Whether an exception may unwind through a function. One that is written in C has none of its own, but its callback
// may throw to a caller further out:
//
//     main (C++, catches)  ->  each (C library)  ->  callback (C++, throws)
//
// A thread that is cancelled unwinds in the same way, and a coroutine that switches stacks is as bad for a return
// probe. Both functions give true where the answer cannot be known.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/object.h"

namespace perfly::capture {

// For the function at `address`, by what its file is linked with.
bool may_pass_exceptions(const symbols::ElfFile& file, uint64_t address);
// The same by the code of all that it calls, which takes longer and needs the disassembler.
bool reaches_code_that_may_throw(const symbols::Object& object, uint64_t address);

// Whether it is one such as setjmp, which would take a return probe's address for its caller's.
bool uses_its_return_address(const symbols::ElfFile& file, uint64_t address);

}  // namespace perfly::capture
