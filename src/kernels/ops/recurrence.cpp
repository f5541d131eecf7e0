// The recurrences of Mamba, the gated delta rule and RWKV.
//
// Each output element of a head depends on one row of its state (in Wkv6 and GatedLinear, one column), and on no other.
// So a worker takes a line's worth of them through all the tokens, and keeps their state where the final one belongs.
#include "kernels/math/functions.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace recurrence_slot;

/// One token's work on some output elements of one head.
struct Turn {
    RowIndex at;  // head, token, sequence
    Range elements;
    uint32_t size;  // of a key
    // The head's whole state and outputs. After the first token, `before` is `after`.
    const float* before;
    float* after;
    float* out;
};

/// Takes the elements of `turn` through every token, from the source's state number `start`.
template <class Advance>
NPU_INLINE void run_tokens(const Invocation& call, Turn turn, uint32_t start, Advance advance) {
    const RecurrenceParameters& parameters = call.parameters().recurrence;
    const uint32_t* const shape = call.source[kValues].shape;
    const uint32_t tokens = shape[2];
    const size_t channels = size_t{shape[0]} * shape[1];
    const size_t channel = size_t{turn.at.i1} * shape[0];
    float* const outputs = call.destination.floats({});
    float* const states = outputs + channels * tokens * shape[3] + (turn.at.i3 * channels + channel) * turn.size;
    const auto snapshot = [&](uint32_t age) {
        const uint32_t slot = parameters.oldest_first != 0 ? parameters.snapshots - 1 - age : age;
        return states + slot * channels * shape[3] * turn.size;
    };
    turn.before = call.source[kState].floats({0, turn.at.i1, start});
    turn.after = snapshot(0);
    turn.out = outputs + turn.at.i3 * channels * tokens + channel;
    for (; turn.at.i2 < tokens; ++turn.at.i2, turn.out += channels) {
        advance(turn);
        turn.before = turn.after;
        if (const uint32_t age = tokens - 1 - turn.at.i2; age != 0 && age < parameters.snapshots) {
            const size_t first = size_t{turn.elements.begin} * turn.size;
            __builtin_memcpy(snapshot(age) + first, turn.after + first,
                             sizeof(float) * (turn.elements.end - turn.elements.begin) * turn.size);
        }
    }
}

/// Calls `body(Turn)` for this worker's part of each head, with only the place and the size set.
template <class Body>
NPU_INLINE void for_each_part(const Team& team, const Invocation& call, Body body) {
    const uint32_t* const shape = call.source[kValues].shape;
    const uint32_t channels = shape[0] * shape[1];
    const uint32_t strips = divide_up(channels, kLineFloats);
    // A strip of Wkv6 takes a piece of every row of a state, so those rows must be whole lines too.
    const uint32_t row = call.command->op == Op::Wkv6 || call.command->op == Op::GatedLinear ? shape[0] : channels;
    const bool is_apart =
        row % kLineFloats == 0 && reinterpret_cast<uintptr_t>(call.destination.data) % kLineBytes == 0;
    const Range mine = share_if_apart(team, is_apart, strips * shape[3]);
    for (uint32_t strip = mine.begin; strip < mine.end; ++strip) {
        uint32_t channel = strip % strips * kLineFloats;
        for (const uint32_t end = lesser(channel + kLineFloats, channels); channel < end;) {
            const uint32_t first = channel % shape[0];
            const uint32_t count = lesser(end - channel, shape[0] - first);
            body(Turn{{channel / shape[0], 0, strip / strips},
                      {first, first + count},
                      call.source[kState].shape[0],
                      nullptr,
                      nullptr,
                      nullptr});
            channel += count;
        }
    }
}

template <class Advance>
NPU_INLINE void run_sequences(const Team& team, const Invocation& call, Advance advance) {
    for_each_part(team, call, [&](const Turn& turn) { run_tokens(call, turn, turn.at.i3, advance); });
}

// What works on vectors is out of line, so that the kernels don't share one large stack frame.

/// Sets a row of the state to `next(lanes, what it was)`, and returns its product with the query.
template <class Next>
[[gnu::noinline]] float update_row(const Turn& turn, uint32_t row, const float* query, Next next) {
    const float* const before = turn.before + size_t{row} * turn.size;
    float* const after = turn.after + size_t{row} * turn.size;
    Floats sum = {};
    for_each_vector(turn.size, [&](auto lanes) {
        const Floats state = next(lanes, lanes.get(before));
        lanes.put(after, state);
        sum += state * lanes.get(query);
    });
    return sum_lanes(sum);
}

[[gnu::noinline]] float read_row(const Turn& turn, uint32_t row, const float* probe) {
    return dot(turn.before + size_t{row} * turn.size, probe, turn.size);
}

/// out = e^(factor * exponents), from one exponent or from `size` of them.
[[gnu::noinline]] void write_decays(const float* exponents, uint32_t count, float factor, float* out, uint32_t size) {
    if (count == 1) {
        const Floats decay = splat(exponential(factor * exponents[0]));
        for_each_vector(size, [&](auto lanes) { lanes.put(out, decay); });
    } else {
        for_each_vector(size, [&](auto lanes) { lanes.put(out, exponential(factor * lanes.get(exponents))); });
    }
}

/// row = row * decays + amount * key
NPU_INLINE float decay_and_add(const Turn& turn, uint32_t row, const float* decays, float amount, const float* key,
                               const float* query) {
    return update_row(turn, row, query,
                      [=](auto lanes, Floats state) { return state * lanes.get(decays) + amount * lanes.get(key); });
}

void advance_scan(const Invocation& call, const Turn& turn, float* decays) {
    const RowIndex at = turn.at;
    const Tensor& rates = call.source[kDecay];
    const RowIndex group = {at.i1 / (call.source[kValues].shape[1] / call.source[kKeys].shape[1]), at.i2, at.i3};
    const float* const key = call.source[kKeys].floats(group);
    const float* const query = call.source[kQueries].floats(group);
    const float* const values = call.source[kValues].floats(at);
    const float step = softplus(call.source[scan_slot::kSteps].floats({at.i2, at.i3, 0})[at.i1]);
    write_decays(rates.floats({at.i1, 0, 0}), rates.shape[0], step, decays, turn.size);
    for (uint32_t row = turn.elements.begin; row < turn.elements.end; ++row) {
        turn.out[row] = decay_and_add(turn, row, decays, step * values[row], key, query);
    }
}

void advance_delta(const Invocation& call, const Turn& turn, float* scratch) {
    static_assert(2 * kMaxHeadSize <= kScratchFloats);
    const RowIndex at = turn.at;
    const auto shared = [&](const Tensor& tensor) {
        return tensor.floats(
            {at.i1 % tensor.shape[1], at.i2, at.i3 / (call.source[kValues].shape[3] / tensor.shape[3])});
    };
    const float* const key = shared(call.source[kKeys]);
    const float* const query = shared(call.source[kQueries]);
    const float* const values = call.source[kValues].floats(at);
    const float rate = *call.source[delta_slot::kRates].floats(at);
    float* const decays = scratch;
    float* const decayed_key = scratch + kMaxHeadSize;
    write_decays(call.source[kDecay].floats(at), call.source[kDecay].shape[0], 1, decays, turn.size);
    // Decaying the key in place of the state saves a pass over the state.
    activate(Activation::None, key, decays, decayed_key, turn.size);
    for (uint32_t row = turn.elements.begin; row < turn.elements.end; ++row) {
        const float delta = rate * (values[row] - read_row(turn, row, decayed_key));
        turn.out[row] = call.parameters().recurrence.scale * decay_and_add(turn, row, decays, delta, key, query);
    }
}

[[gnu::noinline]] void advance_wkv6(const Invocation& call, const Turn& turn) {
    const float* const key = call.source[kKeys].floats(turn.at);
    const float* const query = call.source[kQueries].floats(turn.at);
    const float* const decays = call.source[kDecay].floats(turn.at);
    const float* const bonuses = call.source[wkv_slot::kBonus].floats({turn.at.i1, 0, 0});
    const uint32_t size = turn.size;
    float bonus = 0;
    for (uint32_t i = 0; i < size; ++i) {
        bonus += query[i] * bonuses[i] * key[i];
    }
    const uint32_t first = turn.elements.begin;
    const float* const values = call.source[kValues].floats(turn.at) + first;
    for_each_vector(turn.elements.end - first, [&](auto lanes) {
        const Floats value = lanes.get(values);
        const float* before = turn.before + first;
        float* after = turn.after + first;
        Floats sum = bonus * value;
        for (uint32_t i = 0; i < size; ++i, before += size, after += size) {
            const Floats state = lanes.get(before);
            sum += query[i] * state;
            lanes.put(after, state * decays[i] + key[i] * value);
        }
        lanes.put(turn.out + first, sum);
    });
}

void advance_wkv7(const Invocation& call, const Turn& turn) {
    const float* const key = call.source[kKeys].floats(turn.at);
    const float* const query = call.source[kQueries].floats(turn.at);
    const float* const decays = call.source[kDecay].floats(turn.at);
    const float* const values = call.source[kValues].floats(turn.at);
    const float* const probe = call.source[wkv_slot::kProbes].floats(turn.at);
    const float* const update = call.source[wkv_slot::kUpdates].floats(turn.at);
    for (uint32_t row = turn.elements.begin; row < turn.elements.end; ++row) {
        const float value = values[row];
        const float found = read_row(turn, row, probe);
        turn.out[row] = update_row(turn, row, query, [=](auto lanes, Floats state) {
            return state * lanes.get(decays) + value * lanes.get(key) + found * lanes.get(update);
        });
    }
}

}  // namespace

void selective_scan(Team& team, const Invocation& call) {
    for_each_part(team, call, [&](const Turn& part) {
        const int64_t start = call.source[scan_slot::kStateIds].integer(part.at.i3);
        if (check_index(team, start, call.source[kState].shape[3])) {
            run_tokens(call, part, static_cast<uint32_t>(start),
                       [&](const Turn& turn) { advance_scan(call, turn, team.scratch); });
        }
    });
}

void gated_delta(Team& team, const Invocation& call) {
    run_sequences(team, call, [&](const Turn& turn) { advance_delta(call, turn, team.scratch); });
}

void wkv6(Team& team, const Invocation& call) {
    run_sequences(team, call, [&](const Turn& turn) { advance_wkv6(call, turn); });
}

void wkv7(Team& team, const Invocation& call) {
    run_sequences(team, call, [&](const Turn& turn) { advance_wkv7(call, turn); });
}

#ifdef NPU_ON_HOST
void gated_linear(Team& team, const Invocation& call) {
    run_sequences(team, call, [&](const Turn& turn) {
        const float* const key = call.source[kKeys].floats(turn.at);
        const float* const query = call.source[kQueries].floats(turn.at);
        const float* const decays = call.source[kDecay].floats(turn.at);
        const size_t first = turn.elements.begin;
        for_each_vector(turn.elements.end - turn.elements.begin, [&](auto lanes) {
            const Floats value = lanes.get(call.source[kValues].floats(turn.at) + first);
            Floats sum = {};
            for (size_t i = 0; i < turn.size; ++i) {
                const Floats state = lanes.get(turn.before + i * turn.size + first) * decays[i] + key[i] * value;
                lanes.put(turn.after + i * turn.size + first, state);
                sum += query[i] * state;
            }
            lanes.put(turn.out + first, sum * call.parameters().recurrence.scale);
        });
    });
}
#endif

}  // namespace npu::kernels::inline NPU_ISA
