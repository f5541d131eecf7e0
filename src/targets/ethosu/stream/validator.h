// Proves what memory a command stream can reach. The NPU has no MMU, so nothing else stands in a stream's way.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/error.h"
#include "runtime/target.h"
#include "targets/ethosu/chip.h"

namespace npu::ethosu {

inline constexpr uint64_t kLongestStream = uint64_t{16} << 20;  // bytes

struct RegionUse {
    uint64_t bytes = 0;  // that the region must hold, or 0 if the stream leaves it alone
    bool is_written = false;

    bool operator==(const RegionUse&) const = default;
};

using Footprint = std::array<RegionUse, kRegions>;

/// Its text gives the word's offset, the command and the rule.
class Refusal : public Error {
public:
    using Error::Error;
};

/// Throws a `Refusal` unless every command is one that the chip has, and all that it depends on was set by this stream.
Footprint validate(ConstBytes stream, const Chip& chip);

}  // namespace npu::ethosu
