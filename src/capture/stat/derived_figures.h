// The figure beside a count: a ratio to another count where that means something, otherwise a rate.
#pragma once

#include "capture/stat/count_table.h"

namespace perfly::capture {

void derive_figures(CountTable& table);

}  // namespace perfly::capture
