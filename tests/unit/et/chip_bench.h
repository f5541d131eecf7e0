// A small assembler for the chip's tests, and a chip to run its programs on. It shares no encoding with the simulator.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "sim/et/chip/chip.h"

namespace npu::test::chip {

using sim::et::ChipOptions;
using sim::et::Dram;
using sim::et::LaunchResult;
using Kind = LaunchResult::Kind;

constexpr uint64_t code = Dram::base + 0x1000'0000;
constexpr uint64_t data = Dram::base + 0x2000'0000;
constexpr uint64_t output = Dram::base + 0x3000'0000;
constexpr uint64_t stack_base = Dram::base + 0x0580'0000;
constexpr uint64_t stack_bytes = 4160;
constexpr uint64_t scratchpad = 0x8000'0000 + (uint64_t{0x7f} << 23);

/// The assembler's own sequences use x28 to x31. `id` holds the hart's number from the start.
enum Register : uint32_t {
    zero = 0,
    sp = 2,
    t0 = 5,
    t1 = 6,
    t2 = 7,
    s0 = 8,
    s1 = 9,
    a0 = 10,
    a1 = 11,
    a2 = 12,
    a3 = 13,
    id = 27,
    spare = 30,
    stride = 31
};

enum Csr : uint32_t {
    rounding_mode = 0x002,
    tensor_reduce = 0x800,
    tensor_product = 0x801,
    tensor_mask = 0x805,
    tensor_quant = 0x806,
    tensor_errors = 0x808,
    cache_control = 0x810,
    prefetch_lines = 0x81f,
    tensor_load = 0x83f,
    scratchpad_fill = 0x85f,
    tensor_store = 0x87f,
    evict_lines = 0x89f,
    flush_lines = 0x8bf,
};

enum Wait : uint32_t {
    load0 = 0,
    load1 = 1,
    fill0 = 2,
    prefetch0 = 4,
    cache_ops = 6,
    product = 7,
    stores = 8,
    reduce = 9,
    quant = 10
};
enum Level : uint64_t { to_l1, to_l2, to_l3 };
enum Type : uint64_t { f32 = 0, f16 = 1, int8 = 3 };

/// The operand of a tensor load.
constexpr uint64_t lines_from(uint64_t address, uint64_t first, uint64_t count, uint64_t transform = 0) {
    return transform << 59 | first << 53 | address | (count - 1);
}

/// The operand of a product that adds to its sums.
constexpr uint64_t product_of(Type type, uint64_t rows, uint64_t columns, uint64_t depth, uint64_t a, uint64_t b) {
    return (columns / 4 - 1) << 55 | (rows - 1) << 51 | (depth - 1) << 47 | b << 12 | a << 4 | type << 1;
}

/// The operand of a tensor store of whole rows from f0 on.
constexpr uint64_t rows_to(uint64_t address, uint64_t rows) {
    return uint64_t{3} << 55 | (rows - 1) << 51 | address;
}

constexpr uint64_t overwrite = 1;
constexpr uint64_t b_streamed = 1 << 20;
constexpr uint64_t to_registers = 1 << 23;
constexpr uint64_t streamed = uint64_t{1} << 52;
constexpr uint64_t masked = uint64_t{1} << 63;

class Program {
public:
    using Body = std::function<void()>;

    Program();

    void word(uint32_t value) { words.push_back(value); }
    void r(uint32_t opcode, uint32_t funct3, uint32_t funct7, uint32_t rd, uint32_t rs1, uint32_t rs2);
    void i(uint32_t opcode, uint32_t funct3, uint32_t rd, uint32_t rs1, int32_t immediate);
    void s(uint32_t opcode, uint32_t funct3, uint32_t rs1, uint32_t rs2, int32_t immediate);

    void set(uint32_t rd, uint64_t value);
    void add(uint32_t rd, uint32_t rs1, uint32_t rs2) { r(0x33, 0, 0, rd, rs1, rs2); }
    void add_constant(uint32_t rd, uint32_t rs1, int32_t value) { i(0x13, 0, rd, rs1, value); }
    /// rd = base + (hart << shift)
    void set_per_hart(uint32_t rd, uint64_t base, int32_t shift);

    void load(uint32_t rd, uint64_t address);
    void store(uint32_t rs, uint64_t address);
    void load_packed(uint32_t fd, uint64_t address);
    void store_packed(uint32_t fs, uint64_t address);
    void load_past_l1(uint32_t fd, uint64_t address, bool global);
    void store_past_l1(uint32_t fs, uint64_t address, bool global);
    void add_globally(uint32_t rd, uint64_t address, uint32_t rs);
    void set_lane_mask(uint32_t mask);
    void fence() { word(0x0ff0'000f); }

    void write_csr(uint32_t csr, uint64_t value, uint64_t x31 = 64);
    void write_csr_from(uint32_t csr, uint32_t rs) { i(0x73, 1, zero, rs, static_cast<int32_t>(csr)); }
    void read_csr(uint32_t rd, uint32_t csr) { i(0x73, 2, rd, zero, static_cast<int32_t>(csr)); }
    void wait(Wait event) { i(0x73, 5, zero, event, 0x830); }
    /// With the fence before and the wait after.
    void evict(uint64_t address, Level level, uint64_t lines = 1);
    void drain_stores();

    void give_credits(uint32_t shire, uint32_t thread, uint32_t minions);
    void give_credit(uint32_t hart) { give_credits(hart / 64, hart % 2, 1U << (hart % 64 / 2)); }
    void take_credit() { i(0x73, 5, zero, 0, 0x821); }
    /// rd is 1 for the last hart.
    void join_barrier(uint32_t rd, uint32_t harts);
    void call(uint64_t number, uint64_t first = 0, uint64_t second = 0, uint64_t third = 0);
    void finish(int64_t result = 0) { call(8, result); }

    void if_zero(uint32_t rs, bool is_zero, const Body& body);
    void on_hart(uint32_t hart, const Body& body);
    /// Harts with any of these bits in their number return.
    void dismiss(uint32_t bits);
    void repeat(uint32_t times, const Body& body);
    /// Runs `first` on one hart, and after a credit `second` on another.
    void hand_over(uint32_t from, const Body& first, uint32_t to, const Body& second);

    /// The address of the last instruction so far.
    [[nodiscard]] uint64_t last_pc() const { return code + 4 * (words.size() - 1); }

    std::vector<uint32_t> words;
};

class Bench {
public:
    explicit Bench(ChipOptions options = {}) : chip_(dram, options) {}

    /// Appends the return.
    LaunchResult run(Program program, uint32_t shire_mask = 1);
    /// Expects the launch to end well, and gives its cycles.
    uint64_t complete(const Program& program, uint32_t shire_mask = 1);

    template <class T>
    void put(uint64_t address, const std::vector<T>& values) {
        std::memcpy(dram.bytes(address, values.size() * sizeof(T)).data(), values.data(), values.size() * sizeof(T));
    }

    template <class T>
    std::vector<T> get(uint64_t address, size_t count) {
        std::vector<T> values(count);
        std::memcpy(values.data(), dram.bytes(address, count * sizeof(T)).data(), count * sizeof(T));
        return values;
    }

    Dram dram;
    std::atomic<bool> abort = false;

private:
    sim::et::Chip chip_;
};

/// The result, and its message, must name the hart and the pc, and the message must have `text` in it.
void expect_stop(const LaunchResult& result, Kind kind, uint32_t hart, uint64_t pc, uint64_t value,
                 const std::string& text);

}  // namespace npu::test::chip
