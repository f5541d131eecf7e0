// Brings weights into a chunk: as they are, with their nibbles widened, or out of plain rows.
#include "targets/et/device/isa/engine.h"
#include "targets/et/device/lanes.h"
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

void copy_lines(Address from, uint32_t lines, Address to) {
    for (uint32_t done = 0; done < lines; done += kMostLines) {
        const uint64_t offset = uint64_t{done} * kLine;
        engine::load_to_scratchpad(to + offset, lesser(kMostLines, lines - done), from + offset);
    }
}

/// A nibble goes to the top of a byte, which keeps its sign and multiplies it by 16. The scale makes up for that.
void widen_nibbles(PanelFormat format, Address from, uint32_t groups, Address to) {
    constexpr uint32_t kLow = 0, kHigh = 2;
    constexpr auto mask = v<4>;
    constexpr auto sixteenth = v<5>;
    constexpr uint32_t kAhead = 3;  // groups
    const uint64_t group_bytes = uint64_t{format.group_lines()} * kLine;
    splat(mask, 0xf0f0f0f0U);
    splat(sixteenth, 1.0F / 16);
    const auto next_line = [&] {
        read_cached<kHigh>(from, kLineFloats, false);
        from += kLine;
    };
    prefetch(Level::L2, from, lesser(groups, kAhead) * group_bytes);
    for (uint32_t group = 0; group < groups; ++group) {
        if (group + kAhead < groups) {
            prefetch(Level::L2, from + kAhead * group_bytes, group_bytes);
        }
        next_line();
        pairwise<kHigh>([&](auto scale) { multiply(scale, scale, sixteenth); });
        store_line<kHigh>(to);
        to += kLine;
        for (uint32_t line = 0; line < format.code_lines(); ++line, to += uint64_t{2} * kLine) {
            next_line();
            pairwise<kLow, kHigh>([](auto low, auto high) { shift_left<4>(low, high); });
            unroll<4>(NPU_STEP(I) { bit_and(v<kLow + I>, v<kLow + I>, mask); });
            store_line<kLow>(to);
            store_line<kHigh>(to + kLine);
        }
        if (format.has_offsets) {
            next_line();
            store_line<kHigh>(to);
            to += kLine;
        }
    }
}

/// The engine would multiply whatever follows a row's end, and that may be a NaN.
void load_last_line(Address from, uint32_t bytes) {
    alignas(kVector) uint16_t line[kLine / 2] = {};
    for (uint32_t i = 0; i < bytes / 2; ++i) {
        line[i] = pointer_to<const uint16_t>(from)[i];
    }
    read_cached<0>(address_of(line), kLineFloats, false);
}

/// A panel with fewer than 16 rows leaves the other lines as they are: nobody stores their results.
void copy_rows(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk) {
    constexpr uint64_t kStepBytes = uint64_t{kMostLines} * kLine;
    const uint32_t element_bytes = plan.format.bits / 8;
    const uint32_t rows = lesser(kPanelRows, plan.rows - unit.first_row);
    const uint32_t steps = tiles * element_bytes / 2;
    const uint32_t bytes = lesser(tiles * kTileDepth, plan.depth - first * kTileDepth) * element_bytes;
    const Address start = unit.weights + uint64_t{first} * kTileDepth * element_bytes;
    const uint32_t whole_steps = (start | plan.row_stride) % kLine == 0 ? bytes / kLine : 0;
    for (uint32_t step = 0; step < whole_steps; ++step) {
        engine::load_to_scratchpad(chunk + step * kStepBytes, rows, start + uint64_t{step} * kLine, plan.row_stride);
    }
    for (uint32_t row = 0; row < rows && whole_steps < steps; ++row) {
        const Address from = start + row * plan.row_stride;
        for (uint32_t step = whole_steps; step < steps; ++step) {
            const uint32_t done = lesser(step * kLine, bytes);
            if (bytes - done >= kLine) {
                read_cached<0>(from + done, kLineFloats, false);
            } else {
                load_last_line(from + done, bytes - done);
            }
            store_line<0>(chunk + step * kStepBytes + uint64_t{row} * kLine);
        }
        evict(Level::L3, from + uint64_t{whole_steps} * kLine, bytes - whole_steps * kLine);
    }
}

}  // namespace

void fill_chunk(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk) {
    const PanelFormat format = plan.format;
    if (plan.patches.width != 0) {
        gather_patches(plan, unit, first, tiles, chunk);
    } else if (!format.is_packed) {
        copy_rows(plan, unit, first, tiles, chunk);
    } else if (format.bits == 4) {
        widen_nibbles(format, unit.tile(plan, first), tiles * format.tile_groups(), chunk);
    } else {
        copy_lines(unit.tile(plan, first), tiles * plan.tile_bytes / kLine, chunk);
    }
    wait(Event::LoadToScratchpad);
    if (!format.is_packed || format.bits == 4) {
        publish(chunk, tiles * format.expanded().tile_bytes() / kLine);
    }
    wait(Event::CacheOperations);
}

}  // namespace npu::et
