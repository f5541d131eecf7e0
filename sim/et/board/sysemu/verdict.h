// Works out how a launch on sys_emu ended.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sim/et/chip/chip.h"

namespace npu::sim::et {

/// The stride of the boot stub's records.
constexpr size_t kEndingBytes = 64;

/// `endings` are those records, from hart 0 on, and empty if sys_emu stopped before it had dumped all its memory.
/// `status` is waitpid's.
[[nodiscard]] LaunchResult judge_run(uint32_t shire_mask, std::span<const std::byte> endings, std::string_view log,
                                     std::optional<int> status);

}  // namespace npu::sim::et
