// Decodes a stream for people to read, whether or not the validator accepts it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/target.h"
#include "targets/ethosu/chip.h"

namespace npu::ethosu {

struct ListedCommand {
    uint64_t offset = 0;  // in bytes
    std::string name;     // Arm's, less "NPU_", as in OP_CONV or SET_IFM_BASE0; or UNKNOWN_0x1234
    uint16_t parameter = 0;
    std::optional<uint32_t> payload;
};

/// A last command that is cut off has no payload, and bytes after the last whole word are left out.
std::vector<ListedCommand> list_commands(ConstBytes stream, const Chip& chip);

}  // namespace npu::ethosu
