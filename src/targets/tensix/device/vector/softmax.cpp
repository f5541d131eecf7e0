// Softmax. In a row's state, each even element is the greatest logit so far, and the odd ones add up to the total.
#include "targets/tensix/device/vector/functions.h"
#include "targets/tensix/device/vector/walk.h"

namespace npu::tensix::device::vector {
namespace {

/// The maximum starts finite, so that -infinity less it is not a NaN.
constexpr float kLowestFloat = -0x1.fffffep127F;

constexpr void clear_state(Code& code) {
    code.set(even(kA), kLowestFloat);
    code.move(odd(kA), kZero);
    code.store(Stream::X, kA);
}

/// x = kSecond * tanh(kFirst * x)
constexpr void apply_softcap(Code& code) {
    hyperbolic_tangent(code, [&] {
        code.load(kA, Stream::X);
        code.multiply(kA, kA, kFirst);
    });
    code.multiply(kB, kB, kSecond);
    code.store(Stream::X, kB);
}

/// x = kFirst * x + kSecond * y
template <bool IsHalf>
constexpr void apply_mask(Code& code) {
    code.load(kA, Stream::Y);
    if (IsHalf) {
        widen(code);
    }
    code.load(kB, Stream::X);
    code.multiply(kB, kB, kFirst);
    code.multiply_add(kB, kA, kSecond, kB);
    code.set(kT, -kInfinity);
    code.bit_xor(kA, kT);
    code.where(kA, Is::Zero, [&] { code.move(kB, kT); });
    code.store(Stream::X, kB);
}

constexpr void apply_scale(Code& code) {
    code.load(kA, Stream::X);
    code.multiply(kA, kA, kFirst);
    code.store(Stream::X, kA);
}

// From here on, a logit is kFirst * x.

constexpr void start_maximum(Code& code) {
    code.set(kS, -kInfinity);
}

constexpr void take_maximum(Code& code) {
    code.load(kA, Stream::X);
    code.order(kA, kS);
}

/// Leaves the decay in even(kA).
constexpr void update_maximum(Code& code) {
    fold_lanes(code, Fold::Maximum);
    code.multiply(kS, kS, kFirst);
    code.for_vector(0, [&] {
        code.load(kA, Stream::Y);
        code.move(kB, kA);
        code.order(kB, kS);
        code.subtract(kA, kA, kS);
        exponential(code);
    });
    code.for_vector(1, [&] {
        code.load(kD, Stream::Y);
        code.multiply(kD, kD, even(kA));
    });
    code.store(Stream::Y, kD);
}

constexpr void multiply_by_factor(Code& code) {
    code.load(kB, Stream::X);
    code.multiply(kB, kB, even(kA));
    code.store(Stream::X, kB);
}

/// kSecond becomes the negated maximum, and kS the total.
constexpr void start_weights(Code& code) {
    code.load(kA, Stream::Y);
    code.negate(even(kA), even(kA));
    code.configure(kSecond);
    code.move(kS, odd(kA));
}

constexpr void weigh(Code& code) {
    code.load(kA, Stream::X);
    // Rounded by itself, as the maximum was, so that no difference is above zero however large the logits are.
    code.multiply(kA, kA, kFirst);
    code.add(kA, kA, kSecond);
    exponential(code, kWeightFactor);
    code.add(kS, kS, even(kA));
    code.store(Stream::X, kA);
    code.add(kS, kS, odd(kA));
}

constexpr void keep_total(Code& code) {
    code.for_vector(1, [&] { code.store(Stream::Y, kS); });
}

/// With the sink in kSecond, leaves in even(kA) what turns weights into probabilities.
constexpr void find_factor(Code& code) {
    code.for_vector(1, [&] { code.load(kS, Stream::Y); });
    fold_lanes(code, Fold::Sum);
    code.for_vector(0, [&] { code.load(kA, Stream::Y); });
    code.move(odd(kA), kSecond);
    code.move(kB, kA);
    code.order(even(kB), odd(kB));
    code.subtract(kA, kA, odd(kB));
    exponential(code);  // the decay of the weights so far, and the sink's weight
    code.multiply(odd(kA), kWeightFactor);
    code.multiply_add(odd(kA), kS, even(kA), odd(kA));
    code.move(kS, even(kA));
    code.for_vector(1, [&] {
        // Only the total of a row that is all masked is less than 1.
        code.move(kB, kOne);
        code.order(kB, kA);
        reciprocal(code);
    });
    // A maximum that is a NaN or infinite makes all of the row NaN.
    code.for_vector(0, [&] {
        code.load(kA, Stream::Y);
        code.multiply(kA, kA, kZero);
        code.multiply_add(kA, kS, odd(kB), kA);
    });
}

/// A positive scale keeps the order of the scores, so by itself it needs no pass.
NPU_INLINE bool is_plain(const Logits& logits) {
    return logits.mask == nullptr && bits_of(logits.softcap) << 1 == 0 &&
           static_cast<int32_t>(bits_of(logits.scale)) >= static_cast<int32_t>(bits_of(kLeastNormal));
}

/// From the scale in kFirst and the softcap in kSecond.
constexpr void divide_scale_by_softcap(Code& code) {
    code.for_vector(0, [&] {
        code.move(kA, kSecond);
        reciprocal(code);
        code.multiply(kA, kB, kFirst);
    });
    code.configure(kFirst);
}

void write_logits(const Logits& logits, const Piece& piece) {
    const Places places = {{piece.data, piece.mask}};
    const bool is_capped = bits_of(logits.softcap) << 1 != 0;
    set(kFirst, logits.scale);
    if (is_capped) {
        set(kSecond, __builtin_fabsf(logits.softcap));
        run<divide_scale_by_softcap>();
        sweep<apply_softcap>(places, piece.columns);
        set(kFirst, 1);
    }
    if (logits.mask != nullptr) {
        set(kSecond, logits.slopes != nullptr ? logits.slopes[piece.index] : 1);
        (logits.mask_is_half ? sweep<apply_mask<true>> : sweep<apply_mask<false>>)(places, piece.columns);
    } else if (!is_capped) {
        sweep<apply_scale>(places, piece.columns);
    }
    set(kFirst, 1);
}

void raise_maximum(const Walk& walk, const Piece& piece) {
    if (walk.state_in == nullptr && piece.is_first) {
        run<clear_state>({{piece.state}});
    }
    if (!is_plain(*walk.logits)) {
        write_logits(*walk.logits, piece);
    }
    pad(piece, -kInfinity);
    run<start_maximum>();
    sweep<take_maximum>(piece.places(), piece.columns);
    run<update_maximum>(piece.places());
    if (walk.sums.data != nullptr) {
        sweep<multiply_by_factor>({{piece.sums}}, walk.sums.columns);
    }
}

void write_weights(const Walk& /*walk*/, const Piece& piece) {
    run<start_weights>(piece.places());
    sweep<weigh>(piece.places(), piece.columns);
    run<keep_total>(piece.places());
}

void divide_by_total(const Walk& walk, const Piece& piece) {
    set(kSecond, walk.sinks != nullptr ? walk.sinks[piece.index] : -kInfinity);
    run<find_factor>(piece.places());
    sweep<multiply_by_factor>(piece.places(), piece.columns);
}

constexpr Phase kPhases[] = {{raise_maximum, true}, {write_weights, true}, {divide_by_total, true}};

}  // namespace

void soft_max(const Rows& rows, const Logits& logits, const float* sinks) {
    start_vector_unit();
    set(kFirst, logits.scale);
    walk_rows({.rows = rows, .phases = kPhases, .phase_count = 3, .logits = &logits, .sinks = sinks});
}

void start_softmax(float* state, uint32_t rows) {
    constexpr uint32_t kTrip = kDstRows / kGroupRows;
    start_vector_unit();
    sweep<clear_state>({}, lesser(rows, kTrip) * kStateFloats);
    for (uint32_t first = 0; first < rows; first += kTrip) {
        store_words(state + first * kStateFloats, lesser(kTrip, rows - first) * kStateFloats, 0);
    }
    finish_stores();
}

void step_softmax(const Rows& scores, const Logits& logits, float* state, const Rows& sums) {
    start_vector_unit();
    set(kFirst, logits.scale);
    walk_rows({.rows = scores,
               .phases = kPhases,
               .phase_count = 2,
               .logits = &logits,
               .state_in = state,
               .state_out = state,
               .sums = sums});
}

void finish_softmax(const float* state, const float* sinks, const Rows& sums) {
    start_vector_unit();
    walk_rows({.rows = sums, .phases = kPhases + 2, .phase_count = 1, .sinks = sinks, .state_in = state});
}

}  // namespace npu::tensix::device::vector
