// The tensor operations on f registers alone: the steps of a quantisation, and transfers between minions.
#include <bit>
#include <cstring>
#include <optional>

#include "sim/et/chip/engine.h"
#include "sim/et/chip/lanes.h"
#include "sim/et/chip/tensor/tensor.h"
#include "sim/et/chip/timing/timing.h"

namespace npu::sim::et {
namespace {

constexpr uint32_t most_steps = 10;

/// A step "by column" takes a value for each column from a line of the scratchpad, and one "by row" for each row.
enum class Step : uint8_t {
    End,
    ToFloat,
    ToInteger,
    Rectify,
    AddByColumn,
    AddByRow,
    ScaleByColumn,
    ScaleByRow,
    SaturateSigned,
    SaturateUnsigned,
    Pack,
};

struct Block {
    uint32_t first, rows, columns;
};

template <Step step>
NPU_AVX2_INLINE Lanes apply(Lanes value, Lanes by_column, Lanes by_row) {
    switch (step) {
    case Step::ToFloat: return bits(_mm256_cvtepi32_ps(value));
    case Step::ToInteger: return to_signed(floats(value));
    case Step::Rectify: return _mm256_max_epi32(value, _mm256_setzero_si256());
    case Step::AddByColumn: return _mm256_add_epi32(value, by_column);
    case Step::AddByRow: return _mm256_add_epi32(value, by_row);
    case Step::ScaleByColumn: return canonical(floats(value) * floats(by_column));
    case Step::ScaleByRow: return canonical(floats(value) * floats(by_row));
    case Step::SaturateSigned: return saturate(value, INT8_MIN, INT8_MAX);
    default: return saturate(value, 0, UINT8_MAX);
    }
}

template <Step step>
NPU_AVX2 void run_step(Hart& hart, const Block& block, const LineData& line) {
    for (size_t half = 0; half * lane_count < block.columns; ++half) {
        const uint32_t mask = field((1U << block.columns) - 1, half * lane_count, lane_count);
        const Lanes by_column = load_lanes(line.bytes + half * sizeof(Lanes));
        for (size_t row = 0; row < block.rows; ++row) {
            uint32_t by_row = 0;
            std::memcpy(&by_row, line.bytes + 4 * row, 4);
            Vector& vector = hart.f[(block.first + 2 * row + half) % 32];
            store_masked(vector, apply<step>(load_lanes(&vector), by_column, splat(by_row)), mask);
        }
    }
}

/// Puts the low byte of each column at the start of the row's first register.
void pack(Hart& hart, const Block& block, const LineData& /*line*/) {
    for (uint32_t row = 0; row < block.rows; ++row) {
        std::array<uint8_t, 16> bytes{};
        for (uint32_t column = 0; column < block.columns; ++column) {
            bytes[column] = hart.f[(block.first + 2 * row + column / lane_count) % 32].lanes[column % lane_count];
        }
        std::memcpy(&hart.f[(block.first + 2 * row) % 32], bytes.data(), block.columns);
    }
}

constexpr void (*step_functions[])(Hart&, const Block&, const LineData&) = {
    nullptr,
    run_step<Step::ToFloat>,
    run_step<Step::ToInteger>,
    run_step<Step::Rectify>,
    run_step<Step::AddByColumn>,
    run_step<Step::AddByRow>,
    run_step<Step::ScaleByColumn>,
    run_step<Step::ScaleByRow>,
    run_step<Step::SaturateSigned>,
    run_step<Step::SaturateUnsigned>,
    pack,
};

bool reads_a_line(Step step) {
    return step >= Step::AddByColumn && step <= Step::ScaleByRow;
}

enum class Combination : uint8_t {
    AddFloats = 0,
    MaximumFloat = 2,
    MinimumFloat = 3,
    Add = 4,
    Maximum = 6,
    Minimum = 7,
    Move = 8
};

bool is_combination(uint32_t number) {
    return number <= static_cast<uint32_t>(Combination::Move) && number != 1 && number != 5;
}

NPU_AVX2 void combine(Combination combination, Vector& into, const Vector& from) {
    const Lanes a = load_lanes(&from);
    const Lanes b = load_lanes(&into);
    switch (combination) {
    case Combination::AddFloats: store_lanes(&into, canonical(floats(a) + floats(b))); break;
    case Combination::MaximumFloat: store_lanes(&into, extreme<true>(a, b)); break;
    case Combination::MinimumFloat: store_lanes(&into, extreme<false>(a, b)); break;
    case Combination::Add: store_lanes(&into, _mm256_add_epi32(a, b)); break;
    case Combination::Maximum: store_lanes(&into, _mm256_max_epi32(a, b)); break;
    case Combination::Minimum: store_lanes(&into, _mm256_min_epi32(a, b)); break;
    case Combination::Move: store_lanes(&into, a); break;
    }
}

/// Closed for a minion that has no part in this level of a tree.
Exchange exchange_of(const Hart& hart, uint64_t operand) {
    enum : uint8_t { Send, Receive, Broadcast };
    const uint32_t command = field(operand, 0, 2);
    Exchange exchange{true,
                      command == Send,
                      field(operand, 3, 13),
                      field(operand, 57, 5),
                      field(operand, 16, 7),
                      field(operand, 24, 4)};
    if (command > Receive) {
        const uint32_t distance = 1U << field(operand, 3, 4);
        exchange.open = hart.minion() % distance == 0;
        exchange.sends = ((hart.minion() & distance) == 0) == (command == Broadcast);
        exchange.partner = hart.minion() ^ distance;
    }
    return exchange;
}

void complete_exchange(Hart& sender, Hart& receiver, const Op* op) {
    Exchange& sent = sender.tensor->exchange;
    Exchange& received = receiver.tensor->exchange;
    if (sent.count != received.count) {
        violation(0, "hart {} sends {} registers, and hart {} expects {}", sender.id, sent.count, receiver.id,
                  received.count);
    }
    const auto combination = static_cast<Combination>(received.function);
    const FloatMode mode(combination == Combination::AddFloats ? rounding_of(receiver, Rounding::Dynamic, op->immediate)
                                                               : Rounding::NearestEven);
    for (uint32_t i = 0; i < sent.count; ++i) {
        combine(combination, receiver.f[(received.first + i) % 32], sender.f[(sent.first + i) % 32]);
    }
    sent.open = received.open = false;
    if (Timing* timing = sender.engine->timing) {
        timing->exchange(sender, receiver, sent.count);
    }
}

}  // namespace

const Op* quantise_tensor(Hart& hart, const Op* op, uint64_t operand) {
    require_first_hart(hart, op);
    if (hart.tensor->exchange.open) {
        return block(hart, op, Status::AwaitsPartner);
    }
    const Block area{field(operand, 57, 5), field(operand, 51, 4) + 1, 4 * (field(operand, 55, 2) + 1)};
    uint32_t steps = 0;
    uint32_t lines = 0;
    for (; steps < most_steps && field(operand, 4 * steps, 4) != 0; ++steps) {
        const auto step = static_cast<Step>(field(operand, 4 * steps, 4));
        if (step > Step::Pack) {
            not_modelled("reserved steps of a quantisation", operand);
        }
        lines += reads_a_line(step) ? 1 : 0;
    }
    if (lines != 0 && !has_scratchpad(hart)) {
        return op + 1;
    }

    uint32_t line = field(operand, 45, 6);
    claim(hart, Event::Quant, lines_of_rows(line, (1U << lines) - 1),
          any_use(std::rotl(tile_registers(area.rows, area.columns), static_cast<int>(area.first))));
    std::optional<FloatMode> mode;
    if (hart.rounding != Rounding::NearestEven) {
        mode.emplace(rounding_of(hart, Rounding::Dynamic, op->immediate));
    }
    for (uint32_t i = 0; i < steps; ++i) {
        const uint32_t step = field(operand, 4 * i, 4);
        step_functions[step](hart, area, hart.tensor->lines[line % tensor_lines]);
        line += reads_a_line(static_cast<Step>(step)) ? 1 : 0;
    }
    if (Timing* timing = hart.engine->timing) {
        timing->quantise(hart, steps, std::popcount(tile_registers(area.rows, area.columns)));
    }
    return op + 1;
}

const Op* exchange_registers(Hart& hart, const Op* op, uint64_t operand) {
    require_first_hart(hart, op);
    Engine& engine = *hart.engine;
    if (hart.tensor->exchange.open) {
        return block(hart, op, Status::AwaitsPartner);
    }
    const Exchange exchange = exchange_of(hart, operand);
    if (exchange.open &&
        (exchange.partner == hart.minion() || !(exchange.sends || is_combination(exchange.function)))) {
        hart.tensor_errors |= tensor_error::bad_reduce;
        return op + 1;
    }
    if (!exchange.open || exchange.count == 0) {
        return op + 1;
    }
    const uint32_t registers =
        std::rotl(exchange.count >= 32 ? ~0U : (1U << exchange.count) - 1, static_cast<int>(exchange.first));
    claim(hart, Event::Reduce, 0, exchange.sends ? writes_to(registers) : any_use(registers));
    hart.tensor->exchange = exchange;
    if (engine.timing != nullptr) {
        engine.timing->offer_exchange(hart);
    }
    if (!engine.is_running(exchange.partner / minions_per_shire)) {
        return op + 1;
    }
    Hart& partner = engine.hart(2 * exchange.partner);
    if (const Exchange& other = partner.tensor->exchange;
        other.open && other.partner == hart.minion() && other.sends != exchange.sends) {
        exchange.sends ? complete_exchange(hart, partner, op) : complete_exchange(partner, hart, op);
        engine.wake(partner, Status::AwaitsPartner);
    }
    return op + 1;
}

}  // namespace npu::sim::et
