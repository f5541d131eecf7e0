// Issues assembled code to the vector unit: once, or for each group of a stretch of Dst.
#pragma once

#include "kernels/math/vector.h"
#include "program/sizes.h"
#include "targets/tensix/device/isa/dst.h"
#include "targets/tensix/device/vector/code.h"
#include "targets/tensix/device/vector/vector.h"

namespace npu::tensix::device::vector {

inline constexpr uint32_t kGroupRows = kGroup / kDstRowElements;

/// The row of Dst at which each stream stands.
struct Places {
    uint32_t row[kStreams] = {};
};

using Source = void (*)(Code&);

template <Source Write>
inline constexpr Code kAssembled = [] {
    Code code;
    Write(code);
    return code;
}();

NPU_INLINE void wait_for_result() {
    issue_wait<Wait::VectorSlot, word_of(Opcode::Nop)>();
}

template <uint32_t Word, Stream From>
NPU_INLINE void issue_line(const Places& places) {
    if constexpr (From != Stream::None) {
        issue(Word + places.row[static_cast<uint32_t>(From)]);
    } else if constexpr (Word == word_of(Opcode::Nop)) {
        wait_for_result();
    } else {
        issue<Word>();
    }
}

template <Source Write, uint32_t First = 0, uint32_t Count = kAssembled<Write>.size()>
NPU_INLINE void issue_lines(const Places& places) {
    if constexpr (Count == 1) {
        issue_line<kAssembled<Write>[First].word, kAssembled<Write>[First].stream>(places);
    } else {
        issue_lines<Write, First, Count / 2>(places);
        issue_lines<Write, First + Count / 2, Count - Count / 2>(places);
    }
}

/// After this, any code may follow. Dst cannot be read for four cycles after a write (Dst.md).
template <Source Write>
NPU_INLINE void settle() {
    if constexpr (kAssembled<Write>.stores()) {
        wait_for_vector_unit();
    } else if constexpr (kAssembled<Write>.ends_late()) {
        wait_for_result();
    }
}

template <Source Write>
NPU_INLINE void run(const Places& places = {}) {
    issue_lines<Write>(places);
    settle<Write>();
}

/// Runs the code on each group that holds any of `count` elements.
template <Source Write>
void sweep(const Places& start, uint32_t count) {
    Places places = start;
    for (uint32_t groups = divide_up(count, kGroup); groups != 0; --groups) {
        issue_lines<Write>(places);
        if constexpr (!kAssembled<Write>.can_repeat()) {
            wait_for_result();
        }
#pragma GCC unroll 4
        for (uint32_t& row : places.row) {
            row += kGroupRows;
        }
    }
    settle<Write>();
}

using Pass = void (*)(const Places& start, uint32_t count);

/// Every call of the library starts with this. It enables all lanes, and sets kLeastPower and kLog2E.
void start_vector_unit();

/// Sets all lanes of a register that is not a pair. Setting a constant overwrites even(kA).
NPU_INLINE void set_bits(Register to, uint32_t bits) {
    const bool is_constant = to.even >= kLeastPower.even;
    const uint32_t through = is_constant ? 0 : to.even;
    issue(load_immediate(through, Immediate::Bfloat16, bits >> 16));
    issue(load_immediate(through, Immediate::LowerBits, bits & 0xffff));
    if (is_constant) {
        issue(word_of(Opcode::Configure, uint32_t{to.even} << 4));
    }
}

NPU_INLINE void set(Register to, float value) {
    set_bits(to, bits_of(value));
}

using kernels::lesser;

}  // namespace npu::tensix::device::vector
