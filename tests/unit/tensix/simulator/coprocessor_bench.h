// A coprocessor and its L1, with the instructions that set it up, for either chip.
#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "sim/tensix/coprocessor/coprocessor.h"

namespace npu::sim::tensix {

class CoprocessorBench {
public:
    enum Format : uint32_t { kFp32 = 0, kFp16 = 1, kTf32 = 4, kBf16 = 5, kBfp8 = 6 };
    enum Target { kSourceA, kSourceB, kTransposedA, kDst };

    static constexpr uint32_t kL1Bytes = 0x10000;
    static constexpr uint32_t kInputA = 0x1000, kInputB = 0x3000, kOutput = 0x5000;

    static constexpr uint32_t kClearDst = 0x1018'0000, kReleaseBanks = 0x37c0'000f, kScalarNop = 0x6000'0000;
    static constexpr uint32_t kVectorNop = 0x8f00'0000, kUnpackA = 0x4200'0081, kHandOver = 0x40;
    // Of semaphore 0, whose maximum is 1.
    static constexpr uint32_t kPost = 0xa400'0004, kGet = 0xa500'0004;
    static constexpr uint32_t kWhileZero = 0xa6ff'8005, kWhileFull = 0xa6ff'8006;
    static constexpr uint32_t kUnpackers = 6, kBlocksAll = 0x1ff;

    explicit CoprocessorBench(const Coprocessor::Options& options) : blackhole(options.blackhole), unit(options, l1) {}

    [[nodiscard]] uint32_t pick(uint32_t on_blackhole, uint32_t on_wormhole) const {
        return blackhole ? on_blackhole : on_wormhole;
    }
    [[nodiscard]] uint32_t packers() const { return pick(0x8, 0x78); }
    [[nodiscard]] uint32_t matrix() const { return pick(0x10, 0x80); }
    [[nodiscard]] uint32_t vector() const { return pick(0x800, 0x4000); }

    static uint32_t stall(uint32_t conditions, uint32_t blocks = kBlocksAll) {
        return 0xa200'0000 | blocks << 15 | conditions;
    }
    static uint32_t load(uint32_t to, uint32_t address) { return 0x7004'0000 | to << 20 | address; }
    static uint32_t store(uint32_t from, uint32_t address) { return 0x7204'0000 | from << 20 | address; }
    static uint32_t multiply_add(uint32_t to, uint32_t a, uint32_t b, uint32_t c) {
        return 0x8400'0000 | a << 16 | b << 12 | c << 8 | to << 4;
    }
    [[nodiscard]] uint32_t multiply(uint32_t row, bool next_phase = false) const {
        return 0x2600'0000 | (next_phase ? 1U << pick(14, 15) : 0) | row;
    }
    /// Four rows.
    [[nodiscard]] uint32_t pack(bool last = true) const { return 0x4100'0000 | pick(0, 0x100) | (last ? 1 : 0); }

    void issue(std::initializer_list<uint32_t> instructions) {
        for (const uint32_t instruction : instructions) {
            unit.push(thread, instruction, now);
        }
    }

    /// Gives the cycles since the last drain.
    uint64_t drain() {
        const uint64_t before = now;
        now = unit.drain(thread, now);
        return now - before;
    }

    void set_scalar(uint32_t value) { issue({0x4500'0000 | (value & 0xffff) << 8, 0x4500'0001 | value >> 16 << 8}); }

    void configure(uint32_t index, uint32_t value) {
        set_scalar(value);
        issue({stall(1), 0xb000'0000 | index, kScalarNop});
    }

    void set_own(uint32_t index, uint32_t value) { issue({0xb200'0000 | index << 16 | value}); }

    void start() {
        for (const unsigned each : {0, 2, 1}) {
            thread = each;
            start_thread();
        }
        for (const uint32_t index : {0U, 2U, pick(13, 9), pick(17, 0), pick(20, 16), pick(56, 44), pick(57, 45),
                                     pick(59, 47), pick(92, 80), pick(180, 152), pick(220, 0), pick(50, 41)}) {
            configure(index, 0);
        }
        configure(pick(12, 8), 64 << pick(16, 12));
        configure(pick(18, 14), 1);
        configure(pick(24, 20), 0xffff);
        for (uint32_t packer = 0; packer < pick(1, 4); ++packer) {
            configure(pick(28, 24) + packer, 1 << 8);
        }
        set_formats(kTf32, kTf32);
        set_output(kFp32);
        issue({0x8a00'300a, 0x9100'00f1, 0xa310'0004, kClearDst});
        drain();
    }

    void set_formats(Format a, Format b) { configure(1, 3 << 29 | a << 17 | b << 21); }

    void set_output(Format format, bool accumulates = false) {
        configure(pick(69, 57), kOutput / 16 - 1);
        for (const uint32_t first : {56, 84, 96, 124}) {
            configure(pick(68, first) + 2, 1 | format << 4);
            configure(pick(68, first) + 3, accumulates ? 1 << pick(19, 21) : 0);
        }
    }

    /// For `count` elements at kInputB if they go to SrcB, and otherwise at kInputA. Gives the UNPACR.
    uint32_t set_input(Target target, Format from, Format to, uint32_t count) {
        const bool is_b = target == kSourceB;
        const uint32_t first = is_b ? pick(112, 92) : pick(64, 52);
        set_own(pick(5, 3), target == kDst ? 0 : 4);
        configure(first, from | 16 | count << 16);
        configure(first + 1, 0x1'0001);
        configure(first + 8, to | 0x20 | (target == kTransposedA ? 0x100 : 0));
        configure(first + 9, target == kDst ? 0x11 : 1);
        configure(first + 12, (is_b ? kInputB : kInputA) / 16 - 1);
        if (!is_b) {
            configure(pick(84, 72), 64);
            configure(pick(86, 74), count);
        }
        issue({0x5e00'0000 | (is_b ? 2 : 1) << 21 | (count - 1) << 10});
        return kUnpackA | (is_b ? 1 << 23 : 0) | (target == kDst ? 0 : kHandOver);
    }

    template <class T>
    void put(uint32_t address, const std::vector<T>& values) {
        std::copy_n(reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(T), l1.bytes() + address);
    }

    /// Waits for every unit, and packs the first `rows` of Dst, a multiple of four.
    template <class T>
    std::vector<T> read_dst(uint32_t rows) {
        issue({stall(kUnpackers | matrix() | vector()), 0x5180'000a});
        for (uint32_t row = 0; row < rows; row += 4) {
            issue({pack(row + 4 == rows)});
        }
        drain();
        std::vector<T> values(size_t{rows} * 16);
        std::memcpy(values.data(), l1.bytes() + kOutput, values.size() * sizeof(T));
        return values;
    }

    const bool blackhole;
    L1 l1{kL1Bytes};
    Coprocessor unit;
    unsigned thread = 1;
    uint64_t now = 0;

private:
    /// Address mode 1 moves to the next phase, and packing moves on by four rows.
    void start_thread() {
        for (const uint32_t index : {0U, 1U, pick(7, 5), pick(0, 6), pick(41, 39)}) {
            set_own(index, 0);
        }
        set_own(2, pick(1, 0));
        set_own(3, pick(1, 0));
        for (uint32_t mode = 0; mode < 2; ++mode) {
            set_own(pick(12 + mode, 7 + 2 * mode), 0);
            set_own(pick(28, 23) + mode, mode << 13);
            set_own(pick(47, 48) + mode, 0);
        }
        set_own(pick(37, 31), 4);
        issue({0x3700'000f, 0x51e0'000f, 0x54e0'000f, 0x5e80'0000 | pick(15, 63) << 10});
    }
};

}  // namespace npu::sim::tensix
