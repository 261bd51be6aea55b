// What only the recorder asks of a capture, because its records go to a file.
#pragma once

namespace perfly::record {

class CommandLineCache;

struct RecorderNeeds {
  CommandLineCache* command_lines = nullptr;  // to be filled as the ring buffers are read
  bool time_marks = false;                    // see waits/time_marks.h
};

}  // namespace perfly::record
