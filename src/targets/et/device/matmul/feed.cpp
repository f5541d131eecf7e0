// Brings weights into a chunk: as they are, with their nibbles and scales widened, or out of plain rows.
#include "targets/et/device/isa/engine.h"
#include "targets/et/device/lanes.h"
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

void copy_lines(Address from, uint32_t lines, Address to) {
    for (uint32_t done = 0; done < lines; done += kMostLines) {
        const uint64_t offset = uint64_t{done} * kLineBytes;
        engine::load_to_scratchpad(to + offset, lesser(kMostLines, lines - done), from + offset);
    }
}

constexpr uint32_t kLow = 0, kHigh = 2, kScales = 4, kFactors = 6;
constexpr auto kMask = v<8>;

/// A nibble goes to the top of a byte, which keeps its sign and multiplies it by 16.
NPU_INLINE void widen_nibbles(Address from, uint32_t lines, Address to) {
    for (uint32_t line = 0; line < lines; ++line, from += kLineBytes, to += uint64_t{2} * kLineBytes) {
        read_cached<kHigh>(from, kLineFloats, false);
        pairwise<kLow, kHigh>([](auto low, auto high) { shift_left<4>(low, high); });
        unroll<4>(NPU_STEP(I) { bit_and(v<kLow + I>, v<kLow + I>, kMask); });
        store_line<kLow>(to);
        store_line<kHigh>(to + kLineBytes);
    }
}

/// Leaves in `kFactors` what turns a packed scale into the engine's.
NPU_INLINE void load_factors(PanelFormat format, const Unit& unit) {
    splat(kMask, format.bits == 4 ? 1.0F / 16 : 1.0F);
    if (format.has_half_scales) {
        read_cached<kFactors>(unit.weights, kLineFloats, false);
        pairwise<kFactors>([](auto factor) { multiply(factor, factor, kMask); });
    } else {
        pairwise<kFactors>([](auto factor) { copy(factor, kMask); });
    }
    splat(kMask, 0xf0f0f0f0U);
}

void expand_groups(PanelFormat format, const Unit& unit, Address from, uint32_t groups, Address to) {
    const uint32_t code_lines = format.code_lines();
    const uint64_t step = uint64_t{format.expanded().group_lines()} * kLineBytes;
    load_factors(format, unit);
    for (uint32_t group = 0; group < groups; ++group, to += step) {
        if (!format.has_half_scales || group % 2 == 0) {
            read_cached<kScales>(from, kLineFloats, false);
            from += kLineBytes;
        }
        if (format.bits == 4) {
            widen_nibbles(from, code_lines, to + kLineBytes);
        } else {
            engine::load_to_scratchpad(to + kLineBytes, code_lines, from);
        }
        from += uint64_t{code_lines} * kLineBytes;
        if (format.has_half_scales) {
            pairwise<kLow, kScales>([](auto scale, auto word) { from_half(scale, word); });
            pairwise<kScales>([](auto word) { shift_right<16>(word, word); });
        } else {
            pairwise<kLow, kScales>([](auto scale, auto word) { copy(scale, word); });
        }
        pairwise<kLow, kFactors>([](auto scale, auto factor) { multiply(scale, scale, factor); });
        store_line<kLow>(to);
        if (format.has_offsets) {
            read_cached<kLow>(from, kLineFloats, false);
            store_line<kLow>(to + step - kLineBytes);
            from += kLineBytes;
        }
    }
}

/// What goes through the hart is asked for first: all of it, or the scales alone.
void expand(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk) {
    const PanelFormat format = plan.format;
    const Address from = unit.tile(plan, first);
    const uint32_t groups = tiles * format.tile_groups();
    const uint32_t group_lines = format.expanded().group_lines();
    if (format.bits == 4) {
        prefetch(Level::L2, from, uint64_t{tiles} * plan.tile_bytes);
    } else {
        operate_on_lines<Register::Prefetch>(Level::L2, from, (tiles + 1) / 2, uint64_t{2} * plan.tile_bytes);
    }
    expand_groups(format, unit, from, groups, chunk);
    format.bits == 4 ? publish(chunk, uint64_t{groups} * group_lines)
                     : publish(chunk, groups, uint64_t{group_lines} * kLineBytes);
}

/// The engine would multiply whatever follows a row's end, and that may be a NaN.
void load_last_line(Address from, uint32_t bytes) {
    alignas(kVector) uint16_t line[kLineBytes / 2] = {};
    for (uint32_t i = 0; i < bytes / 2; ++i) {
        line[i] = pointer_to<const uint16_t>(from)[i];
    }
    read_cached<0>(address_of(line), kLineFloats, false);
}

/// A panel with fewer than 16 rows leaves the other lines as they are: nobody stores their results.
void copy_rows(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk) {
    const uint32_t element_bytes = plan.format.bits / 8;
    const uint32_t rows = lesser(kPanelRows, plan.rows - unit.first_row);
    const uint32_t steps = tiles * element_bytes / 2;
    const uint32_t bytes = lesser(tiles * kTileDepth, plan.depth - first * kTileDepth) * element_bytes;
    const Address start = unit.weights + uint64_t{first} * kTileDepth * element_bytes;
    const uint32_t whole_steps = (start | plan.row_stride) % kLineBytes == 0 ? bytes / kLineBytes : 0;
    for (uint32_t step = 0; step < whole_steps; ++step) {
        engine::load_to_scratchpad(chunk + step * kStepBytes, rows, start + uint64_t{step} * kLineBytes,
                                   plan.row_stride);
    }
    for (uint32_t row = 0; row < rows && whole_steps < steps; ++row) {
        const Address from = start + row * plan.row_stride;
        for (uint32_t step = whole_steps; step < steps; ++step) {
            const uint32_t done = lesser(step * kLineBytes, bytes);
            if (bytes - done >= kLineBytes) {
                read_cached<0>(from + done, kLineFloats, false);
            } else {
                load_last_line(from + done, bytes - done);
            }
            store_line<0>(chunk + step * kStepBytes + uint64_t{row} * kLineBytes);
        }
        evict(Level::L3, from + uint64_t{whole_steps} * kLineBytes, bytes - whole_steps * kLineBytes);
    }
}

}  // namespace

void fill_chunk(const MatMulPlan& plan, const Unit& unit, uint32_t first, uint32_t tiles, Address chunk) {
    const PanelFormat format = plan.format;
    if (!format.is_packed) {
        plan.patches.width != 0 ? gather_patches(plan, unit, first, tiles, chunk)
                                : copy_rows(plan, unit, first, tiles, chunk);
        wait(Event::LoadToScratchpad);
        publish(chunk, tiles * plan.tile_bytes / kLineBytes);
    } else if (format.bits == 4 || format.has_half_scales) {
        expand(plan, unit, first, tiles, chunk);
    } else {
        copy_lines(unit.tile(plan, first), tiles * plan.tile_bytes / kLineBytes, chunk);
    }
    wait(Event::LoadToScratchpad);
    wait(Event::CacheOperations);
}

}  // namespace npu::et
