// A Tenstorrent card's own stages of `npuctl selftest`.
#pragma once

#include "runtime/selftest/stage.h"
#include "targets/tensix/card/open.h"

namespace npu::tensix {

std::vector<selftest::Stage> opening_stages(const Machine& machine);

}  // namespace npu::tensix
