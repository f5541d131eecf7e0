// The sentences that say how to read a device's figures, and how to get those that its trace lacks.
#pragma once

#include <string>
#include <vector>

#include "cli/profile/profile.h"

namespace npu::cli::profile {

std::vector<std::string> notes_on(const DeviceProfile& device);

}  // namespace npu::cli::profile
