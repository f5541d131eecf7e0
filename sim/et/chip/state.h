// The state of harts, minions and shires, and an instruction in its decoded form.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/et/chip/hardware.h"

namespace npu::sim::et {

class Engine;
struct Hart;
struct Op;

/// Runs an instruction and gives the next one. Null ends the hart's turn, with `Hart::next` set.
using Handler = const Op* (*)(Hart&, const Op*);

/// The kinds of instruction that differ in cost.
enum class Unit : uint8_t {
    Integer,
    Branch,
    Multiply,
    MultiplyWord,
    Divide,
    DivideWord,
    Memory,
    Gather,
    Float,
    PackedInteger,
    ToInteger,
    ToMask,
    Reciprocal,
    Transcendental,
    System,
};

/// Writes to x0 go to this register, so that no handler has to test for it.
constexpr uint8_t discarded_register = 32;
/// The timing model numbers all registers in one row: x, f, and the masks as one.
constexpr uint8_t first_float_register = 33;
constexpr uint8_t mask_registers = 65;

/// Sets of f registers, as `Op::float_use` and `Hart::owned` hold them.
constexpr uint64_t any_use(uint32_t registers) {
    return registers;
}

constexpr uint64_t writes_to(uint32_t registers) {
    return uint64_t{registers} << 32;
}

struct Op {
    Handler run;
    uint64_t float_use;
    int32_t immediate;  ///< A jump counts in instructions.
    uint8_t rd, rs1, rs2, rs3;
    uint8_t funct3;
    Unit unit;
    uint8_t sources[3];
    uint8_t target;
};

struct alignas(32) Vector {
    uint32_t lanes[lane_count];
};

struct alignas(line_bytes) LineData {
    uint8_t bytes[line_bytes];
};

/// A line that the checker has already allowed a hart to read, or to write, through its L1. Tags are addresses / 64.
struct CheckedLine {
    static constexpr uint64_t none = ~uint64_t{0};
    static constexpr uint64_t timed = uint64_t{1} << 63;
    uint64_t readable = none;
    uint64_t writable = none;
    std::byte* bytes = nullptr;
};

/// The rows that an asynchronous load may still be reading.
struct Flight {
    uint64_t rows = 0;  ///< A bit a row.
    uint64_t address = 0;
    uint64_t stride = 0;
    uint32_t serial = 0;  ///< Of the last write before the load.
};

/// What a tensor operation holds until it is waited for.
struct Claim {
    uint64_t order = 0;  ///< 0 once it is finished.
    uint64_t lines = 0;
    uint64_t registers = 0;
};

/// One side of a transfer of registers between minions, until the other side arrives.
struct Exchange {
    bool open = false;
    bool sends = false;
    uint32_t partner = 0;
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t function = 0;
};

/// A minion's tensor unit, which only its first hart drives.
struct TensorUnit {
    std::array<LineData, tensor_lines> lines{};
    std::array<LineData, 16> stream{};
    std::array<Vector, 32> integer_sums{};
    uint32_t streamed_lines = 0;
    bool integer_sums_spent = false;
    bool scratchpad_on = true;
    uint64_t cache_control = 0;

    std::array<uint64_t, 2> filling{};
    uint64_t undefined = 0;  ///< Lines that two loads filled at once.
    std::array<Flight, 2> loads;
    Flight next_stream, current_stream;
    std::array<Claim, 4> claims;  ///< From `Event::Product` on.
    uint64_t issued = 0;
    Exchange exchange;
};

enum class Status : uint8_t { Ready, AwaitsCredit0, AwaitsCredit1, AwaitsPartner, Returned };

struct alignas(line_bytes) Hart {
    static constexpr uint32_t checked_lines = 32;
    static constexpr uint32_t remembered_evictions = 16;

    std::array<uint64_t, 33> x{};
    uint64_t owned = 0;  ///< The uses of f registers that an unfinished tensor operation forbids.
    const Op* next = nullptr;
    Engine* engine = nullptr;
    TensorUnit* tensor = nullptr;
    std::array<uint8_t, 8> masks{0xff};
    uint32_t id = 0;
    Status status = Status::Ready;
    Rounding rounding = Rounding::NearestEven;
    uint16_t tensor_mask = 0;
    uint16_t tensor_errors = 0;
    std::array<uint16_t, 2> credits{};

    uint32_t writable_slots = 0;  ///< Of `checked`: those outside the stack that were stored to since the last fence.
    uint32_t urgent_evictions = 0;
    uint64_t unfenced_store = 0;     ///< The address of a store past the L1, or 0.
    uint64_t unwaited_eviction = 0;  ///< The address of any eviction that dropped a copy, or 0.
    uint64_t stack_bottom = 0;
    uint64_t stack_top = 0;

    std::array<CheckedLine, checked_lines> checked;
    std::array<Vector, 32> f{};
    std::array<Flight, 2> fills;
    /// The last unwaited cache operations that wrote data back or dropped a stale copy.
    std::array<uint64_t, remembered_evictions> urgent_addresses{};

    [[nodiscard]] bool on_stack(uint64_t address) const { return address >= stack_bottom && address < stack_top; }
    [[nodiscard]] uint32_t shire() const { return id / harts_per_shire; }
    [[nodiscard]] uint32_t minion() const { return id / 2; }
};

struct Shire {
    std::array<Hart, harts_per_shire> harts;
    std::array<TensorUnit, minions_per_shire> tensor_units;
    std::array<uint8_t, barrier_count> barriers{};
};

/// Ends the hart's turn. It runs the same instruction again once it is woken.
inline const Op* block(Hart& hart, const Op* op, Status reason) {
    hart.status = reason;
    hart.next = op;
    return nullptr;
}

/// Ends the hart's turn after this instruction.
inline const Op* give_way(Hart& hart, const Op* op) {
    hart.next = op + 1;
    return nullptr;
}

}  // namespace npu::sim::et
