// Tries what recording needs of this machine and this user, for `perfly doctor`.
#pragma once

#include <string>
#include <vector>

namespace perfly::capture {

struct MachineFinding {
  enum class Verdict { Fine, Limited, Blocked };

  std::string check;  // a stable name, such as "tracepoints"
  Verdict verdict;
  std::string message;
  std::string remedy;  // lines that name a command; empty if none is needed or known
};

std::vector<MachineFinding> check_machine();

}  // namespace perfly::capture
