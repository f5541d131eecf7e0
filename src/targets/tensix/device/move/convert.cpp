// The RISC-Vs have no floats, so the common types go by the vector unit or by integers, and only the rest by the
// portable code.
#include "targets/tensix/device/move/convert.h"

#include "kernels/formats/blocks.h"
#include "kernels/formats/rows.h"
#include "targets/tensix/device/firmware/core.h"
#include "targets/tensix/device/move/transfers.h"
#include "targets/tensix/device/vector/vector.h"

namespace npu::tensix::device {
namespace {

using kernels::bits_as;
using Word [[gnu::may_alias]] = uint32_t;

constexpr uint32_t kVectorAlignment = 16;

/// How many elements from the start the vector unit can take.
uint32_t vector_share(uint32_t from, uint32_t to, uint32_t count) {
    return (from | to) % kVectorAlignment == 0 ? count - count % vector::kGranule : 0;
}

/// For each magnitude of a Q8_0 code, the position of its highest bit.
struct HighestBits {
    constexpr HighestBits() {
        for (uint32_t magnitude = 2; magnitude < sizeof(of); ++magnitude) {
            of[magnitude] = static_cast<uint8_t>(of[magnitude / 2] + 1);
        }
    }

    uint8_t of[129] = {};
};
constexpr HighestBits kHighestBits;

/// A product of a half and a code has at most 19 bits, so it is exact.
void widen_q8_0(uint32_t block, Word* out) {
    const uint32_t scale = *at<uint16_t>(block);
    const uint32_t exponent = (scale >> 10) & 0x1fU;
    if (exponent == 0 || exponent == 0x1f) {
        kernels::decode_blocks(Type::Q8_0, at<uint8_t>(block), 0, 1, reinterpret_cast<float*>(out));
        return;
    }
    const uint32_t significand = (scale & 0x3ffU) | 0x400U;
    const int8_t* codes = at<int8_t>(block + sizeof(uint16_t));
    for (uint32_t i = 0; i < traits(Type::Q8_0).elements; ++i) {
        const int32_t code = +codes[i];
        const auto magnitude = static_cast<uint32_t>(code < 0 ? -code : code);
        const uint32_t product = significand * magnitude;
        // The product is from 2^power to 2^(power + 1) times the significand's leading 1, which is bit 10.
        const uint32_t power = kHighestBits.of[magnitude] + (product >> (kHighestBits.of[magnitude] + 11));
        const uint32_t sign = ((scale << 16) ^ static_cast<uint32_t>(code)) & 0x80000000U;
        // That 1 moves to bit 23, and adds one to the exponent.
        out[i] = code == 0 ? 0 : sign | (((exponent + power + 127 - 15 - 1) << 23) + (product << (13 - power)));
    }
}

void widen(Type type, uint32_t from, uint32_t to, uint32_t count) {
    const uint16_t* halves = at<uint16_t>(from);
    if (type == Type::F16) {
        const uint32_t done = vector_share(from, to, count);
        if (done != 0) {
            vector::widen_halves(halves, at<float>(to), done);
        }
        for (uint32_t i = done; i < count; ++i) {
            at<float>(to)[i] = kernels::widen_half(halves[i]);
        }
    } else if (type == Type::BF16) {
        for (uint32_t i = 0; i < count; ++i) {
            at<float>(to)[i] = bits_as<float>(uint32_t{halves[i]} << 16);
        }
    } else if (type == Type::Q8_0) {
        for (uint32_t i = 0; i < count; i += traits(Type::Q8_0).elements) {
            widen_q8_0(from + bytes_of(Type::Q8_0, i), at<Word>(to) + i);
        }
    } else {
        kernels::decode({at<uint8_t>(from), traits(type).bytes, type}, 0, count, at<float>(to));
    }
}

void narrow(Type type, uint32_t from, uint32_t to, uint32_t count) {
    const float* values = at<float>(from);
    if (type == Type::F16) {
        const uint32_t done = vector_share(from, to, count);
        if (done != 0) {
            vector::narrow_to_halves(values, at<uint16_t>(to), done);
        }
        for (uint32_t i = done; i < count; ++i) {
            at<uint16_t>(to)[i] = kernels::narrow_half(values[i]);
        }
    } else if (type == Type::BF16) {
        for (uint32_t i = 0; i < count; ++i) {
            at<uint16_t>(to)[i] = static_cast<uint16_t>(kernels::round_to_bf16(bits_as<uint32_t>(values[i])));
        }
    } else {
        kernels::encode(values, {at<uint8_t>(to), traits(type).bytes, type}, 0, count);
    }
}

}  // namespace

void widen_rows(Type type, LocalRows from, LocalRows to, uint32_t rows, uint32_t count) {
    const uint32_t together = from.pitch == bytes_of(type, count) && to.pitch == count * sizeof(float) ? rows : 1;
    for (uint32_t row = 0; row < rows; row += together) {
        widen(type, from.address + row * from.pitch, to.address + row * to.pitch, together * count);
        heartbeat();
    }
}

void narrow_rows(Type type, LocalRows from, LocalRows to, uint32_t rows, uint32_t count) {
    const uint32_t together = to.pitch == bytes_of(type, count) && from.pitch == count * sizeof(float) ? rows : 1;
    for (uint32_t row = 0; row < rows; row += together) {
        narrow(type, from.address + row * from.pitch, to.address + row * to.pitch, together * count);
        heartbeat();
    }
}

}  // namespace npu::tensix::device
