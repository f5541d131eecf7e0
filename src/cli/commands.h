// What npuctl's commands print.
#pragma once

#include <string>

namespace npu::cli {

std::string list_devices(bool as_json);
std::string list_settings(bool as_json);

}  // namespace npu::cli
