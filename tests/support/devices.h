// Host devices for tests.
#pragma once

#include <memory>

#include "runtime/device.h"
#include "targets/host/cpu.h"

namespace npu::test {

std::shared_ptr<Device> host_device(const host::InstructionSet& set, const Settings& settings = {});
std::shared_ptr<Device> best_device(const Settings& settings = {});

/// The portable kernels, with nothing fused.
std::shared_ptr<Device> reference_device();

}  // namespace npu::test
