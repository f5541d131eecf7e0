// Products with many columns. In each minion the second hart fills two chunks of the scratchpad with weights, in turns,
// and the first runs the engine over them. A credit says that a chunk is full, and one the other way that it is free.
#include "targets/et/device/matmul/job.h"

namespace npu::et {
namespace {

constexpr uint32_t kDriver = 0, kFeeder = 1;  // the threads of a minion

/// Both harts walk the chunks with this, so they can't disagree on their number. Returns that.
template <class Body>
NPU_INLINE uint32_t for_each_chunk(const Job& job, uint32_t minion, Body body) {
    const uint32_t most = tiles_in_chunk(job.plan.format);
    // The engine idles until the first chunk is there. But each more costs a trip of the sums, if they are many.
    const uint32_t opening = job.columns <= kMostLines ? most / 4 * 2 : most;
    uint32_t count = 0;
    for (uint32_t number = minion; number < job.units(); number += kMinions) {
        const Unit unit(job, number);
        for (uint32_t first = unit.begin; first < unit.end; ++count) {
            const uint32_t tiles = lesser(count == 0 ? opening : most, unit.end - first);
            const Address chunk =
                matmul_layout::kChunks + uint64_t{2 * minion + count % 2} * matmul_layout::kChunkBytes;
            body(unit, first, tiles, chunk, count);
            first += tiles;
        }
    }
    return count;
}

void feed(const Job& job, uint32_t minion) {
    const uint32_t chunks = for_each_chunk(
        job, minion, [&](const Unit& unit, uint32_t first, uint32_t tiles, Address chunk, uint32_t count) {
            if (count >= 2) {
                take(Credit::Chunk);
            }
            fill_chunk(job.plan, unit, first, tiles, chunk);
            give(Credit::Chunk, kOwnShire, kDriver, uint64_t{1} << minion);
        });
    // A credit that was left over would let the next round overwrite a chunk in use.
    for (uint32_t left = lesser(chunks, 2U); left > 0; --left) {
        take(Credit::Chunk);
    }
}

void drive(const Job& job, uint32_t minion) {
    const PanelFormat format = job.plan.format;
    const uint32_t width = format.tile_columns();
    const uint32_t staged_bytes = format.staged_bytes(job.plan.tiles);
    const uint32_t last = (job.columns - 1) / width;
    for_each_chunk(job, minion, [&](const Unit& unit, uint32_t first, uint32_t tiles, Address chunk, uint32_t count) {
        take(Credit::Chunk);
        // The columns go to and fro, so that the sums at each turn stay in the registers.
        for (uint32_t turn = 0; turn <= last; ++turn) {
            const uint32_t tile = count % 2 == 0 ? turn : last - turn;
            const ChunkProduct product = {chunk,
                                          matmul_layout::kStaged + uint64_t{tile} * staged_bytes,
                                          unit.sums + uint64_t{tile} * width * kLineBytes,
                                          lesser(width, job.columns - tile * width),
                                          first,
                                          tiles,
                                          first != unit.begin && turn != 0,
                                          first + tiles == unit.end || turn != last};
            format.has_codes() ? multiply_codes(job, unit, product) : multiply_floats(job, unit, product);
        }
        give(Credit::Chunk, kOwnShire, kFeeder, uint64_t{1} << minion);
    });
}

}  // namespace

void prefetch_for_engine(const Hart& hart, const Job& job) {
    if (job.plan.format.is_packed && hart.slot - kMinions < job.units()) {
        const Unit unit(job, hart.slot - kMinions);
        prefetch(Level::L3, unit.tile(job.plan, unit.begin),
                 lesser((unit.end - unit.begin) * job.plan.tile_bytes, matmul_layout::kChunkBytes / 2));
    }
}

void multiply_on_engine(const Hart& hart, const Job& job, bool awaits_input) {
    if (awaits_input) {
        prefetch_for_engine(hart, job);
        hart.meet_shire();
    }
    hart.slot < kMinions ? drive(job, hart.slot) : feed(job, hart.slot - kMinions);
}

}  // namespace npu::et
