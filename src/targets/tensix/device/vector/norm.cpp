// Sums of rows, and the norms. Each phase that sums leaves in the state what the next one applies.
#include "targets/tensix/device/vector/functions.h"
#include "targets/tensix/device/vector/walk.h"

namespace npu::tensix::device::vector {
namespace {

constexpr void add_elements(Code& code) {
    code.load(kA, Stream::X);
    code.add(kD, kD, kA);
}

constexpr void add_squares(Code& code) {
    code.load(kA, Stream::X);
    code.multiply_add(kD, kA, kA, kD);
}

constexpr void clear_sums(Code& code) {
    code.move(kD, kZero);
}

constexpr void fold_sums(Code& code) {
    code.add(kS, kS, kT);
    fold_lanes(code, Fold::Sum);
}

constexpr void keep_sum(Code& code) {
    fold_sums(code);
    code.store(Stream::Y, kS);
}

/// kFirst is 1 / columns.
constexpr void keep_negated_mean(Code& code) {
    fold_sums(code);
    code.multiply(kS, kS, kFirst);
    code.negate(kS, kS);
    code.store(Stream::Y, kS);
}

/// kSecond is epsilon.
constexpr void keep_factor(Code& code) {
    fold_sums(code);
    code.for_vector(0, [&] {
        code.multiply_add(kA, kS, kFirst, kSecond);
        inverse_root(code, 3);
        code.where_magnitude(kA, Compares::Below, kLeastNormal, [&] { code.set(kB, kInfinity); });
        code.where_magnitude(kA, Compares::AtLeast, kInfinity, [&] { code.move(kB, kZero); });
        pass_on_nan(code, kB, kA);
    });
    code.store(Stream::Y, even(kB));
}

constexpr void invert_columns(Code& code) {
    code.for_vector(0, [&] {
        code.integer_to_float(kA);
        reciprocal(code);
        code.move(kA, kB);
    });
    code.configure(kFirst);
}

constexpr void fetch_state(Code& code) {
    code.load(kB, Stream::Y);
}

constexpr void add_state(Code& code) {
    code.load(kA, Stream::X);
    code.add(kA, kA, kB);
    code.store(Stream::X, kA);
}

constexpr void multiply_by_state(Code& code) {
    code.load(kA, Stream::X);
    code.multiply(kA, kA, kB);
    code.store(Stream::X, kA);
}

/// The sums stay in kD from piece to piece.
template <Source Add, Source Keep>
void sum(const Walk& /*walk*/, const Piece& piece) {
    pad(piece, 0);
    if (piece.is_first) {
        run<clear_sums>();
    }
    sweep<Add>(piece.places(), piece.columns);
    if (piece.is_last) {
        run<Keep>(piece.places());
    }
}

template <Source Apply>
void apply_state(const Walk& /*walk*/, const Piece& piece) {
    run<fetch_state>(piece.places());
    sweep<Apply>(piece.places(), piece.columns);
}

constexpr Phase kSum = {sum<add_elements, keep_sum>, false};

/// The RMS norm is the last two.
constexpr Phase kNorm[] = {
    {sum<add_elements, keep_negated_mean>, false},
    {apply_state<add_state>, true},
    {sum<add_squares, keep_factor>, false},
    {apply_state<multiply_by_state>, true},
};

}  // namespace

void sum_rows(const Rows& rows, float* results) {
    start_vector_unit();
    walk_rows({.rows = rows, .phases = &kSum, .phase_count = 1, .state_out = results});
}

void normalise(const Rows& rows, const NormParameters& parameters) {
    start_vector_unit();
    set(kSecond, parameters.epsilon);
    set_bits(even(kA), rows.columns);
    run<invert_columns>();
    const uint32_t skipped = parameters.centred != 0 ? 0 : 2;
    walk_rows({.rows = rows, .phases = kNorm + skipped, .phase_count = 4 - skipped});
}

}  // namespace npu::tensix::device::vector
