// An ET card's own stages of `npuctl selftest`.
#pragma once

#include "runtime/selftest/stage.h"
#include "targets/et/card/open.h"

namespace npu::et {

std::vector<selftest::Stage> opening_stages(const Machine& machine);

}  // namespace npu::et
