// Converts rows of the scalar types, and hands the quantised ones to blocks.h.
#include "kernels/formats/rows.h"

#include "kernels/formats/blocks.h"
#include "kernels/formats/host_types.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Saturates, where the bare conversion would be undefined.
int32_t truncate_to_int(float value) {
    if (value >= 0x1p31F) {
        return 0x7fffffff;
    }
    return value >= -0x1p31F ? static_cast<int32_t>(value) : -0x7fffffff - 1;
}

/// Decodes the whole vectors of a dense 16-bit row, and returns how many elements that was.
uint32_t decode_vectors(Type type, const uint8_t* from, uint32_t count, float* out) {
    uint32_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
        const auto shorts = load<Shorts>(from + size_t{2} * i);
        store(out + i,
              type == Type::F16 ? widen_halves(shorts) : bits_as<Floats>(__builtin_convertvector(shorts, Words) << 16));
    }
    return i;
}

uint32_t encode_vectors(Type type, const float* values, uint32_t count, uint8_t* to) {
    uint32_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
        store(to + size_t{2} * i, type == Type::F16
                                      ? narrow_halves(load<Floats>(values + i))
                                      : __builtin_convertvector(round_to_bf16(load<Words>(values + i)), Shorts));
    }
    return i;
}

bool is_dense_16_bit(Row row) {
    return (row.type == Type::F16 || row.type == Type::BF16) && row.is_dense();
}

template <class Unit>
void copy_units(const uint8_t* from, size_t from_step, uint8_t* to, size_t to_step, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        store(to + i * to_step, load<Unit>(from + i * from_step));
    }
}

/// The validator lets a destination overlap its source. The result is then of no use, but memcpy may not be called.
void copy_bytes(const uint8_t* from, uint8_t* to, size_t count) {
    const auto source = reinterpret_cast<uintptr_t>(from);
    const auto destination = reinterpret_cast<uintptr_t>(to);
    if (source + count <= destination || destination + count <= source) {
        __builtin_memcpy(to, from, count);
    } else {
        copy_units<uint8_t>(from, 1, to, 1, count);
    }
}

void copy_blocks(const uint8_t* from, size_t from_step, uint8_t* to, size_t to_step, size_t bytes, uint32_t count) {
    if (from == to && from_step == to_step) {
        return;
    }
    if (from_step == bytes && to_step == bytes) {
        copy_bytes(from, to, count * bytes);
    } else if (bytes == 4) {
        copy_units<uint32_t>(from, from_step, to, to_step, count);
    } else if (bytes == 2) {
        copy_units<uint16_t>(from, from_step, to, to_step, count);
    } else {
        for (uint32_t i = 0; i < count; ++i) {
            copy_bytes(from + i * from_step, to + i * to_step, bytes);
        }
    }
}

}  // namespace

void decode(Row row, uint32_t first, uint32_t count, float* out) {
    const uint8_t* from = row.at(first);
#ifdef NPU_ON_HOST
    if (is_host_only(row.type)) {
        decode_host_type(row.type, from, row.step, blocks_in(row.type, count), out);
        return;
    }
#endif
#ifdef NPU_CONVERTS_ROWS
    if (row.is_dense() && decode_on_target(row.type, from, count, out)) {
        return;
    }
#endif
    const uint32_t done = is_dense_16_bit(row) ? decode_vectors(row.type, from, count, out) : 0;
    const auto each = [&](auto convert) {
        for (uint32_t i = done; i < count; ++i) {
            out[i] = convert(from + i * row.step);
        }
    };
    switch (row.type) {
    case Type::F32: copy_blocks(from, row.step, reinterpret_cast<uint8_t*>(out), 4, 4, count); break;
    case Type::F16: each([](const uint8_t* at) { return widen_half(load<uint16_t>(at)); }); break;
    case Type::BF16: each([](const uint8_t* at) { return bits_as<float>(uint32_t{load<uint16_t>(at)} << 16); }); break;
    case Type::I32: each([](const uint8_t* at) { return static_cast<float>(load<int32_t>(at)); }); break;
    default: decode_blocks(row.type, from, row.step, blocks_in(row.type, count), out); break;
    }
}

void encode(const float* values, Row row, uint32_t first, uint32_t count) {
    uint8_t* to = row.at(first);
#ifdef NPU_ON_HOST
    if (row.type == Type::F8_E4M3) {
        encode_f8(values, count, to, row.step);
        return;
    }
#endif
#ifdef NPU_CONVERTS_ROWS
    if (row.is_dense() && encode_on_target(row.type, values, count, to)) {
        return;
    }
#endif
    const uint32_t done = is_dense_16_bit(row) ? encode_vectors(row.type, values, count, to) : 0;
    const auto each = [&](auto convert) {
        for (uint32_t i = done; i < count; ++i) {
            store(to + i * row.step, convert(values[i]));
        }
    };
    switch (row.type) {
    case Type::F32: copy_blocks(reinterpret_cast<const uint8_t*>(values), 4, to, row.step, 4, count); break;
    case Type::F16: each([](float value) { return narrow_half(value); }); break;
    case Type::BF16:
        each([](float value) { return static_cast<uint16_t>(round_to_bf16(bits_as<uint32_t>(value))); });
        break;
    case Type::I32: each([](float value) { return truncate_to_int(value); }); break;
    default: encode_blocks(row.type, values, blocks_in(row.type, count), to, row.step); break;
    }
}

const float* read_repeating(Row row, uint32_t length, uint32_t first, uint32_t count, float* buffer) {
    const uint32_t start = first < length ? first : first % length;
    if (start + count <= length) {
        return read_floats(row, start, count, buffer);
    }
    if (length == 1) {
        decode(row, 0, 1, buffer);
        const Floats value = splat(buffer[0]);
        for_each_vector(count, [&](auto at) { at.put(buffer, value); });
        return buffer;
    }
    const uint32_t period = lesser(length, count);
    decode(row, start, length - start, buffer);
    decode(row, 0, period - (length - start), buffer + (length - start));
    for (uint32_t i = period; i < count; ++i) {
        buffer[i] = buffer[i - period];
    }
    return buffer;
}

void copy_elements(Row from, uint32_t from_first, Row to, uint32_t to_first, uint32_t count, float* buffer) {
    if (from.type == to.type) {
        copy_blocks(from.at(from_first), from.step, to.at(to_first), to.step, traits(to.type).bytes,
                    blocks_in(to.type, count));
        return;
    }
    for_each_chunk(count, [&](uint32_t first, uint32_t part) {
        const float* values = read_floats(from, from_first + first, part, place_for(to, to_first + first, buffer));
        write_floats(values, to, to_first + first, part);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
