// The three forms of a profile.
#pragma once

#include <string>
#include <vector>

#include "cli/profile/report.h"
#include "cli/profile/timeline.h"

namespace npu::cli::profile {

std::string as_text(const std::vector<DeviceReport>& report);

/// `warning` is the reader's.
std::string as_json(const Profile& profile, const std::string& warning);

/// One file, which loads nothing else.
std::string as_page(const std::vector<DeviceReport>& report, const Timeline& timeline, const std::string& title,
                    const std::string& warning);

}  // namespace npu::cli::profile
