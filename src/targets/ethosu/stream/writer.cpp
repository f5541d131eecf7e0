#include "targets/ethosu/stream/writer.h"

#include "runtime/error.h"

namespace npu::ethosu {
namespace {

uint32_t first_word(Code code, int64_t parameter, bool with_payload) {
    const auto number = static_cast<uint32_t>(code);
    if (has_payload(code) != with_payload) {
        throw Error("the Ethos-U command {:#06x} takes {} payload", number, with_payload ? "no" : "a");
    }
    if (parameter < INT16_MIN || parameter > UINT16_MAX) {
        throw Error("{} does not fit in the parameter of the Ethos-U command {:#06x}", parameter, number);
    }
    return number | (static_cast<uint32_t>(parameter) << 16);
}

}  // namespace

Writer& Writer::set(Code code, int64_t parameter) {
    append(first_word(code, parameter, false));
    return *this;
}

Writer& Writer::set(Code code, int64_t parameter, uint32_t payload) {
    append(first_word(code, parameter, true));
    append(payload);
    return *this;
}

Writer& Writer::address(Code code, uint64_t value) {
    if (value >> kAddressBits != 0) {
        throw Error("{:#x} does not fit in the {} bits of an Ethos-U address", value, kAddressBits);
    }
    return set(code, static_cast<int64_t>(value >> 32), static_cast<uint32_t>(value));
}

void Writer::append(uint32_t word) {
    for (uint32_t byte = 0; byte < kWordBytes; ++byte) {
        bytes_.push_back(static_cast<std::byte>(word >> (8 * byte)));
    }
}

}  // namespace npu::ethosu
