// Takes one command from a stream.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "runtime/target.h"
#include "targets/ethosu/stream/commands.h"

namespace npu::ethosu {

struct Command {
    Code code = Code::Stop;
    uint16_t parameter = 0;
    uint32_t payload = 0;
    bool is_cut = false;  // the stream ends before its payload

    [[nodiscard]] uint32_t bytes() const { return has_payload(code) ? 2 * kWordBytes : kWordBytes; }
};

/// There must be a whole word at `offset`.
inline Command read_command(ConstBytes stream, uint64_t offset) {
    static_assert(std::endian::native == std::endian::little);
    uint32_t word = 0;
    std::memcpy(&word, stream.data() + offset, kWordBytes);
    Command command{static_cast<Code>(word & UINT16_MAX), static_cast<uint16_t>(word >> 16)};
    if (has_payload(command.code)) {
        command.is_cut = stream.size() - offset < command.bytes();
        if (!command.is_cut) {
            std::memcpy(&command.payload, stream.data() + offset + kWordBytes, kWordBytes);
        }
    }
    return command;
}

}  // namespace npu::ethosu
