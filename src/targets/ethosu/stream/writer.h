// Writes a command stream. Whether the commands make sense is for the validator to say.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/target.h"
#include "targets/ethosu/stream/commands.h"

namespace npu::ethosu {

/// Throws an `Error` for a value that does not fit in its command, and for a payload that is missing or out of place.
class Writer {
public:
    Writer() = default;
    /// Goes on from those commands.
    explicit Writer(ConstBytes commands) : bytes_(commands.begin(), commands.end()) {}

    /// A negative parameter, such as a zero point, is written in two's complement.
    Writer& set(Code code, int64_t parameter);
    Writer& set(Code code, int64_t parameter, uint32_t payload);
    /// An offset in a region, a stride or a length, of up to 40 bits.
    Writer& address(Code code, uint64_t value);

    /// `mode` is a number, a `PoolMode` or an `ElementwiseMode`.
    template <class Mode = uint16_t>
    Writer& operation(Code code, Mode mode = {}) {
        return set(code, static_cast<int64_t>(mode));
    }
    /// With every bit of its mask set, as Vela and Mesa write it.
    Writer& stop() { return set(Code::Stop, UINT16_MAX); }

    [[nodiscard]] const std::vector<std::byte>& bytes() const& { return bytes_; }
    [[nodiscard]] std::vector<std::byte> bytes() && { return std::move(bytes_); }

private:
    void append(uint32_t word);

    std::vector<std::byte> bytes_;
};

}  // namespace npu::ethosu
