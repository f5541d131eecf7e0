// Checks and decodes one message from the firmware.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/target.h"
#include "targets/et/card/protocol.h"

namespace npu::et {

struct Reply {
    protocol::Id id = {};
    uint16_t tag = 0;
    uint32_t status = 0;                   // 0 is success; of a FirmwareError, its kind
    uint64_t cycles = 0;                   // of a launch or a transfer
    std::array<uint16_t, 3> version = {};  // of a VersionReply
};

/// Throws an Error for bytes that are no known message. One may be longer than we know it: later firmware adds fields.
[[nodiscard]] Reply parse_reply(ConstBytes message);

}  // namespace npu::et
