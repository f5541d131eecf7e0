// The matrix engine. It multiplies A, of up to 16 rows with a line each, by B, whose lines have a word for each of 16
// columns. Both lie in the minion's L1 scratchpad of 48 lines, and row i of the result in the registers 2i and 2i + 1.
// Every operation only starts here, and has an event to wait for.
#pragma once

#include "targets/et/device/isa/memory.h"

namespace npu::et::engine {

enum class Transform : uint64_t {
    None = 0,
    InterleaveHalves = 2,  // line i has 16 halves from row 2i and 16 from row 2i + 1, in turns
    TransposeWords = 7,    // line i has word i of each of 16 rows
};

/// Fills `count` lines from the `place`th on. `event` is FirstLoad or SecondLoad.
NPU_INLINE void load(Event event, uint32_t place, uint32_t count, Address from, uint64_t stride = kLineBytes,
                     Transform transform = Transform::None) {
    start<Register::Load>(static_cast<uint64_t>(transform) << 59 | uint64_t{place} << 53 | from | (count - 1),
                          stride | static_cast<uint32_t>(event));
}

/// Stands for B's first line, when `stream` supplies it.
inline constexpr uint32_t kStreamed = 1U << 8;

/// Has the next product take B straight from memory, so that it needs neither lines nor a wait.
NPU_INLINE void stream(Address from) {
    start<Register::Load>(uint64_t{1} << 52 | from | (kMostLines - 1), kLineBytes);
}

/// Copies lines from the L3 to the shire's scratchpad, and leaves no copy in its L2. Either hart may.
NPU_INLINE void load_to_scratchpad(Address to, uint32_t lines, Address from, uint64_t stride = kLineBytes) {
    const uint64_t line = (to - kScratchpad) / kLineBytes;
    start<Register::LoadToScratchpad>(line / 4 << 48 | from | line % 4 << 4 | (lines - 1), stride);
}

/// The last also moves its sums from the engine's own registers to the hart's.
enum class Elements : uint64_t { F32 = 0, F16 = 1U << 1, Int8 = 3U << 1 | 1U << 23 };

/// A product of `rows` rows by 16 columns, `words` words deep.
class Product {
public:
    NPU_INLINE Product(Elements elements, uint32_t rows, uint32_t words = kMostLines)
        : control_(uint64_t{3} << 55 | uint64_t{rows - 1} << 51 | uint64_t{words - 1} << 47 |
                   static_cast<uint64_t>(elements)) {}

    NPU_INLINE void start(uint32_t a_line, uint32_t b_line, bool overwrites, uint32_t a_word = 0) const {
        set<Register::Multiply>(control_ | uint64_t{a_word} << 43 | b_line << 12 | a_line << 4 | (overwrites ? 1 : 0));
    }

private:
    uint64_t control_;
};

/// The steps of a rescaling, four bits each. Those that multiply take one line after the other.
inline constexpr uint32_t kToFloat = 1, kTimesColumnFactors = 6, kTimesRowFactors = 7;

NPU_INLINE void rescale(uint32_t rows, uint32_t line, uint32_t first_step, uint32_t second_step = 0) {
    set<Register::Rescale>(uint64_t{3} << 55 | uint64_t{rows - 1} << 51 | uint64_t{line} << 45 | second_step << 4 |
                           first_step);
}

/// These two move rows of 16 floats between the shire's scratchpad and the registers from `First` on.
template <uint32_t First = 0>
[[gnu::noinline]] void load_rows(uint32_t rows, Address from, uint64_t stride) {
    // Through the L1 a line costs one trip, and two trips overlap.
    Address row = from;
    unroll<(32 - First) / 2>(NPU_STEP(Row) {
        if (Row < rows) {
            load_cached(v<First + 2 * Row>, row);
            load_cached<kVector>(v<First + 2 * Row + 1>, row);
            row += stride;
        }
    });
    fence();  // the engine does not wait for loads into its registers
    operate_on_lines<Register::Evict>(Level::L2, from, rows, stride);
    wait(Event::CacheOperations);
}

template <uint32_t First = 0>
[[gnu::noinline]] void store_rows(uint32_t rows, Address to, uint64_t stride) {
    Address row = to;
    unroll<(32 - First) / 2>(NPU_STEP(Row) {
        if (Row < rows) {
            store<Scope::Shire>(v<First + 2 * Row>, row);
            store<Scope::Shire>(v<First + 2 * Row + 1>, row + kVector);
            row += stride;
        }
    });
    publish(to, rows, stride);
    wait(Event::CacheOperations);
}

}  // namespace npu::et::engine
