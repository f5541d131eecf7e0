// Which chips run which models, and the Vela command that makes one that will run.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/error.h"
#include "targets/ethosu/chip.h"

namespace npu::tflite {

/// As Vela names it, less "ethos-": u65-256.
std::string chip_name(const ethosu::Chip& chip);

/// The U65 or U85 that runs what was compiled for `target`, if there is one.
std::optional<ethosu::Chip> chip_that_runs(const ethosu::Chip& target);

/// What to compile for.
struct Destination {
    ethosu::Chip chip;
    std::optional<uint32_t> sram_bytes;
};

/// For where no device has been named.
inline constexpr Destination kCommonDestination = {.chip = {.id = 0, .config = 0x10000008}, .sram_bytes = {}};

/// `path` is the model's, or empty if that is not known. The command is the last line of the error's text.
[[noreturn]] void ask_to_compile(const std::string& path, const Destination& destination);
[[noreturn]] void ask_to_recompile(std::string_view cause, const std::string& path, const Destination& destination);

}  // namespace npu::tflite
