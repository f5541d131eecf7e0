// The ports that lead out of this process: to Linux's driver, and to `npuctl serve`.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

#include "targets/ethosu/driver/port.h"

namespace npu::ethosu {

inline constexpr const char* kAccelFolder = "/dev/accel";

/// Counts the nodes that this user may open, and whose driver calls itself "ethosu".
uint32_t count_kernel_devices(const std::filesystem::path& folder = kAccelFolder);

/// One of those, by its place among them. Throws, with the cure, if there are too few.
std::unique_ptr<Port> open_kernel_port(uint32_t index, const std::filesystem::path& folder = kAccelFolder);

/// A server that says nothing for `patience` counts as frozen, and every call from then on gives ENODEV.
std::unique_ptr<Port> open_server_port(const std::string& socket, std::chrono::milliseconds patience);

}  // namespace npu::ethosu
