// Tensor loads with their transforms, fills of the L2 scratchpad, and tensor stores.
#include <bit>
#include <cstring>

#include "sim/et/chip/engine.h"
#include "sim/et/chip/lanes.h"
#include "sim/et/chip/tensor/tensor.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

enum class Transform : uint8_t {
    None = 0,
    Interleave8 = 1,
    Interleave16 = 2,
    Transpose8 = 5,
    Transpose16 = 6,
    Transpose32 = 7
};

using Sources = std::array<const std::byte*, line_bytes>;

/// The rows of memory that go into the chosen lines.
uint64_t source_rows(Transform transform, uint32_t lines) {
    if (transform == Transform::None) {
        return lines;
    }
    if (transform >= Transform::Transpose8) {
        return ~uint64_t{0} >> (64 - (64 >> (static_cast<int>(transform) - static_cast<int>(Transform::Transpose8))));
    }
    const uint32_t each = transform == Transform::Interleave8 ? 4 : 2;
    uint64_t rows = 0;
    for (; lines != 0; lines &= lines - 1) {
        rows |= ((uint64_t{1} << each) - 1) << (each * std::countr_zero(lines));
    }
    return rows;
}

/// Finds and checks the rows of a load. Outside memory it latches the error, and leaves the flight empty.
[[gnu::always_inline]] inline bool fetch(Hart& hart, Flight& flight, Path path, Sources& sources, LineList& lines) {
    Memory& memory = hart.engine->memory;
    for (uint64_t rest = flight.rows; rest != 0; rest &= rest - 1) {
        const uint32_t row = std::countr_zero(rest);
        const Place place = memory.locate(hart, row_address(flight.address, flight.stride, row));
        if (place.bytes == nullptr) {
            hart.tensor_errors |= tensor_error::bad_address;
            flight.rows = 0;
            return false;
        }
        __builtin_prefetch(place.bytes);
        memory.coherence.read(hart, place, path);
        sources[row] = place.bytes;
        lines.add(place.line);
    }
    flight.serial = memory.coherence.serial();
    return true;
}

NPU_AVX2_INLINE void copy_line(void* to, const std::byte* from) {
    store_lanes(to, load_lanes(from));
    store_lanes(static_cast<std::byte*>(to) + sizeof(Lanes), load_lanes(from + sizeof(Lanes)));
}

/// Each 32-bit word of the line gets one element from each of its rows.
template <class Element>
NPU_AVX2_INLINE void interleave(LineData& line, const std::byte* const* rows, uint32_t offset) {
    for (size_t half = 0; half < 2; ++half) {
        Lanes words = _mm256_setzero_si256();
        for (uint32_t row = 0; row < 4 / sizeof(Element); ++row) {
            const auto* from =
                reinterpret_cast<const __m128i*>(rows[row] + offset + half * lane_count * sizeof(Element));
            const Lanes widened = sizeof(Element) == 1 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(from))
                                                       : _mm256_cvtepu16_epi32(_mm_loadu_si128(from));
            words |= _mm256_sllv_epi32(widened, splat(sizeof(Element) * 8 * row));
        }
        store_lanes(line.bytes + half * sizeof(Lanes), words);
    }
}

template <class Element>
void transpose(LineData& line, const Sources& rows, uint32_t column) {
#pragma GCC unroll 16
    for (size_t row = 0; row < line_bytes / sizeof(Element); ++row) {
        std::memcpy(line.bytes + row * sizeof(Element), rows[row] + column * sizeof(Element), sizeof(Element));
    }
}

NPU_AVX2_INLINE void transform_line(Transform transform, LineData& line, const Sources& rows, size_t index,
                                    uint32_t quarter) {
    switch (transform) {
    case Transform::None: copy_line(&line, rows[index]); break;
    case Transform::Interleave8: interleave<uint8_t>(line, &rows[4 * index], 16 * quarter); break;
    case Transform::Interleave16: interleave<uint16_t>(line, &rows[2 * index], 32 * (quarter / 2)); break;
    case Transform::Transpose8: transpose<uint8_t>(line, rows, index + size_t{16} * quarter); break;
    case Transform::Transpose16: transpose<uint16_t>(line, rows, index + size_t{16} * (quarter / 2)); break;
    case Transform::Transpose32: transpose<uint32_t>(line, rows, index); break;
    }
}

NPU_AVX2 void load_lines(Hart& hart, uint64_t operand) {
    TensorUnit& unit = *hart.tensor;
    const bool streamed = field(operand, 52, 1) != 0;
    const uint32_t transform_number = streamed ? 0 : field(operand, 59, 3);
    if (transform_number == 3 || transform_number == 4) {
        hart.tensor_errors |= tensor_error::bad_transform;
        return;
    }
    const auto transform = static_cast<Transform>(transform_number);
    const uint32_t id = field(hart.x[31], 0, 1);
    const uint32_t first = field(operand, 53, 6);
    const uint32_t count = field(operand, 0, 4) + 1;
    const uint32_t chosen = active_rows(hart, streamed ? 0 : operand, count);

    Flight& flight = streamed ? unit.next_stream : unit.loads[id];
    if (streamed) {
        unit.streamed_lines = count;
    } else {
        hart.engine->memory.land(hart, flight);
        claim_for_load(unit, id, lines_of_rows(first, chosen));
    }
    flight = {source_rows(transform, chosen), line_address(operand), line_address(hart.x[31])};
    Sources sources;
    LineList lines;
    if (!fetch(hart, flight, Path::Local, sources, lines)) {
        return;
    }
    for (uint32_t rest = chosen; rest != 0; rest &= rest - 1) {
        const uint32_t index = std::countr_zero(rest);
        LineData& line = streamed ? unit.stream[index] : unit.lines[(first + index) % tensor_lines];
        transform_line(transform, line, sources, index, field(operand, 4, 2));
    }
    if (Timing* timing = hart.engine->timing) {
        streamed ? timing->stream(hart, lines) : timing->load_tensor(hart, lines, event_after(Event::Load0, hart));
    }
}

/// Null, with the error latched, outside memory.
std::byte* reach_for_store(Hart& hart, uint64_t address, LineList& lines) {
    const Place place = hart.engine->memory.locate(hart, address);
    if (place.bytes == nullptr) {
        hart.tensor_errors |= tensor_error::bad_address;
        return nullptr;
    }
    hart.engine->memory.coherence.write_later(hart, place, Event::Store);
    lines.add(place.line);
    return place.bytes;
}

void store_lines(Hart& hart, uint64_t operand, LineList& lines) {
    if (!has_scratchpad(hart)) {
        return;
    }
    uint64_t used = 0;
    for (uint32_t row = 0; row <= field(operand, 51, 4); ++row) {
        const uint32_t line = (field(operand, 56, 6) + row * (field(operand, 62, 2) + 1)) % tensor_lines;
        std::byte* to = reach_for_store(hart, row_address(line_address(operand), line_address(hart.x[31]), row), lines);
        if (to == nullptr) {
            break;
        }
        std::memcpy(to, &hart.tensor->lines[line], line_bytes);
        used |= uint64_t{1} << line;
    }
    claim(hart, Event::Store, used, 0);
}

void store_registers(Hart& hart, uint64_t operand, LineList& lines) {
    constexpr size_t unit_bytes = 16;
    const uint32_t units = field(operand, 55, 2) + 1;
    if (field(operand, 49, 2) != 0) {
        not_modelled("cooperative tensor stores", operand);
    }
    if (units == 3) {
        hart.tensor_errors |= tensor_error::bad_store_shape;
        return;
    }
    uint32_t source = field(operand, 57, 5);
    uint32_t used = 0;
    for (uint32_t row = 0; row <= field(operand, 51, 4); ++row) {
        const uint64_t address = row_address(operand & -unit_bytes, hart.x[31] & -unit_bytes, row);
        std::byte* to = reach_for_store(hart, address & -(units * unit_bytes), lines);
        if (to == nullptr) {
            break;
        }
        for (size_t unit = 0; unit < units; ++unit) {
            std::memcpy(to + unit * unit_bytes, &hart.f[source].lanes[unit % 2 * 4], unit_bytes);
            used |= 1U << source;
            if (units == 1 || unit % 2 == 1) {
                source = (source + field(operand, 62, 2) + 1) % 32;
            }
        }
    }
    claim(hart, Event::Store, 0, writes_to(used));
}

}  // namespace

const Op* load_tensor(Hart& hart, const Op* op, uint64_t operand) {
    require_first_hart(hart, op);
    if (field(operand, 62, 1) != 0) {
        not_modelled("cooperative tensor loads", operand);
    }
    if (has_scratchpad(hart)) {
        load_lines(hart, operand);
    }
    return op + 1;
}

void fill_scratchpad(Hart& hart, uint64_t operand) {
    Memory& memory = hart.engine->memory;
    const Event event = event_after(Event::Fill0, hart);
    const uint64_t first_line = field(operand, 48, 15) << 2 | field(operand, 4, 2);
    Flight& flight = hart.fills[field(hart.x[31], 0, 1)];
    flight = {active_rows(hart, operand, field(operand, 0, 4) + 1), line_address(operand), line_address(hart.x[31])};
    Sources sources;
    LineList lines;
    if (!fetch(hart, flight, Path::Global, sources, lines)) {
        return;
    }
    for (uint64_t rest = flight.rows; rest != 0; rest &= rest - 1) {
        const uint32_t row = std::countr_zero(rest);
        const uint64_t offset = (first_line + row) * line_bytes;
        const uint64_t address = scratchpad_base + hart.shire() * scratchpad_stride + offset;
        if (offset >= scratchpad_bytes) {
            violation(address, "bus error: the fill of {:#x} is beyond the end of the scratchpad", address);
        }
        const Place place = memory.locate(hart, address);
        memory.coherence.write_later(hart, place, event);
        std::memmove(place.bytes, sources[row], line_bytes);
    }
    if (Timing* timing = hart.engine->timing) {
        timing->fill_scratchpad(hart, lines, first_line, event);
    }
}

const Op* store_tensor(Hart& hart, const Op* op, uint64_t operand) {
    require_first_hart(hart, op);
    if (hart.tensor->exchange.open) {
        return block(hart, op, Status::AwaitsPartner);
    }
    LineList lines;
    field(operand, 48, 1) != 0 ? store_lines(hart, operand, lines) : store_registers(hart, operand, lines);
    if (Timing* timing = hart.engine->timing) {
        timing->store_tensor(hart, lines);
    }
    return op + 1;
}

}  // namespace npu::sim::et
