// A Hexagon device's own stages of `npuctl selftest`.
#pragma once

#include "runtime/selftest/stage.h"

namespace npu::hexagon {

std::vector<selftest::Stage> opening_stages();

}  // namespace npu::hexagon
