// Puts into words why a launch failed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "targets/et/card/card.h"
#include "targets/et/card/protocol.h"

namespace npu::et {

/// `records` are those of the harts from 0 on, and `finding` is a simulator's, or empty.
[[nodiscard]] LaunchReport diagnose(protocol::LaunchStatus status, std::span<const protocol::HartRecord> records,
                                    uint64_t entry, std::string_view finding);

/// Whether the status means that harts have escaped the firmware's control.
[[nodiscard]] bool leaves_harts_stuck(protocol::LaunchStatus status);

}  // namespace npu::et
