// A product goes a block of rows at a time. Dst holds a block's sums band by band, and each step adds to all of them:
// SrcB holds 16 elements of each row, while groups of four faces of the weights pass through SrcA.
#include "targets/tensix/device/matmul/product.h"

#include "targets/tensix/device/isa/units.h"
#include "targets/tensix/device/matmul/fidelity.h"

namespace npu::tensix::device {
namespace {

using namespace unpack_flag;

constexpr Counters kA = Counters::UnpackerA, kB = Counters::UnpackerB;
constexpr uint32_t kFacesInGroup = kSourceRows / kFaceSide;
constexpr uint32_t kPhases = phases_of_fidelity(kIsBlackhole);  // releasing a bank goes back to the first
constexpr uint32_t kBanks = 2;

struct RowBlock {
    NPU_INLINE RowBlock(uint32_t first_row, uint32_t count)
        : first(first_row), rows(count), height(round_up(count, kRowsAtOnce)) {}

    uint32_t first;
    uint32_t rows;
    uint32_t height;
};

NPU_INLINE Format math_format(const Product& product) {
    return product.weights.format == Format::Fp16 ? Format::Fp16 : Format::Tf32;
}

template <uint32_t Instruction>
NPU_INLINE void repeat(uint32_t times) {
    for (; times >= 8; times -= 8) {
#pragma GCC unroll 8
        for (uint32_t i = 0; i < 8; ++i) {
            issue<Instruction>();
        }
    }
    for (; times != 0; --times) {
        issue<Instruction>();
    }
}

/// Points an unpacker at `count` elements of a line, from the `first`th.
template <Counters Unit>
NPU_INLINE void aim(uint32_t line, uint32_t first, uint32_t count) {
    issue(set_counter(Unit, Counter::InputY, 0) + line);
    issue(set_counter(Unit, Counter::FirstX, 0) + first);
    issue(set_counter(Unit, Counter::LastX, 0) + count - 1 + first);
}

NPU_INLINE void unpack_inputs(const RowBlock& block, uint32_t step) {
    aim<kB>(block.first, step * kFaceSide, kFaceSide);
    issue<clear_z(kB)>();
    repeat<unpack(kB, kNextInput | kNextOutput)>(block.rows - 1);
    // The rows that nobody wants must still be of the right format, so each bank gets copies of the last.
    if (step < kBanks) [[unlikely]] {
        repeat<unpack(kB, kNextOutput)>(block.height - block.rows);
    }
    issue<unpack(kB, kHandOver)>();
}

/// A face takes `lines` instructions, 1 or 16.
NPU_INLINE void unpack_weights(bool transposes, uint32_t lines, uint32_t step, uint32_t first_band, uint32_t faces) {
    const uint32_t piece = lines == 1 ? kFaceElements : kFaceSide;
    issue<clear_z(kA)>();
    if (transposes) {
        if (first_band == 0) {
            aim<kA>(0, step * piece, piece);
        }
        repeat<unpack(kA, kNextInput | kNextOutput)>(faces * lines - 1);
    } else {
        for (uint32_t face = 0; face < faces; ++face) {
            aim<kA>(step * lines, (first_band + face) * piece, piece);
            repeat<unpack(kA, kNextInput | kNextOutput)>(face + 1 < faces ? lines : lines - 1);
        }
    }
    issue<unpack(kA, kNextInput | kHandOver)>();
}

/// Records a phase of a group but for its last instruction, so that a smaller group can replay the start of it.
void record_phase(uint32_t height, uint32_t bands) {
    const uint32_t rows = (bands < kFacesInGroup ? bands : kFacesInGroup) * height - kRowsAtOnce;
    if (rows == 0) {
        return;
    }
    issue(record(rows / kRowsAtOnce));
    for (uint32_t row = 0, left = height; row < rows; row += kRowsAtOnce) {
        left -= kRowsAtOnce;
        issue(multiply_rows(left == 0 ? AddressMode::NextFace : AddressMode::NextRows, row));
        left = left == 0 ? height : left;
    }
}

NPU_INLINE void multiply_group(uint32_t rows) {
    if (rows == kRowsAtOnce) {
#pragma GCC unroll 4
        for (uint32_t phase = 0; phase < kPhases; ++phase) {
            issue<multiply_rows(AddressMode::NextPhase, 0)>();
        }
        return;
    }
    const uint32_t most = replay(rows / kRowsAtOnce - 1);
    const uint32_t last = multiply_rows(AddressMode::NextPhase, rows - kRowsAtOnce);
#pragma GCC unroll 4
    for (uint32_t phase = 0; phase < kPhases; ++phase) {
        issue(most);
        issue(last);
    }
}

template <bool Unpacks, bool Adds>
NPU_INLINE void run_step(RowBlock block, uint32_t bands, bool transposes, uint32_t lines, uint32_t input_step,
                         uint32_t weight_step) {
    if constexpr (Unpacks) {
        unpack_inputs(block, input_step);
    }
    for (uint32_t band = 0;; band += kFacesInGroup) {
        const bool is_last = bands - band <= kFacesInGroup;
        const uint32_t faces = is_last ? bands - band : kFacesInGroup;
        if constexpr (Unpacks) {
            unpack_weights(transposes, lines, weight_step, band, faces);
        }
        if constexpr (Adds) {
            issue(set_thread_register(kDstOffsetRegister, 0) + band * block.height);
            multiply_group(faces * block.height);
            if (is_last) {
                issue<kReleaseBoth>();
            } else {
                issue<kReleaseA>();
            }
        }
        if (is_last) {
            return;
        }
    }
}

template <bool Unpacks, bool Adds>
void run_steps(const Product& product, uint32_t first_row, uint32_t rows) {
    const RowBlock block(first_row, rows);
    const uint32_t lines = product.weights.form == Form::Faces ? 1 : kFaceSide;
    const bool transposes = product.transposes;
    const uint32_t bands = product.bands;
    for (uint32_t step = 0, steps = product.steps; step < steps; ++step) {
        run_step<Unpacks, Adds>(block, bands, transposes, lines, step, step);
    }
}

/// With sizes that the compiler knows, a step has no branch. It unpacks one step ahead, which hides that latency.
template <uint32_t Bands>
void stream_one_row(uint32_t input_step, uint32_t weight_step, uint32_t steps) {
    const RowBlock block(0, 1);
    run_step<true, false>(block, Bands, true, 1, input_step, weight_step);
    for (uint32_t step = 1; step < steps; ++step) {
        run_step<true, false>(block, Bands, true, 1, input_step + step, weight_step + step);
        run_step<false, true>(block, Bands, true, 1, 0, 0);
    }
    run_step<false, true>(block, Bands, true, 1, 0, 0);
}

void start_block(uint32_t rows, uint32_t bands) {
    issue<kClearDst>();
    record_phase(round_up(rows, kRowsAtOnce), bands);
}

/// Takes a row from each band in turn, which makes plain rows of the faces.
void pack_block(uint32_t first_row, uint32_t rows, uint32_t bands, uint32_t sums, bool accumulates) {
    const RowBlock block(first_row, rows);
    const uint32_t row_bytes = bands * kFaceSide * sizeof(float);
    const uint32_t share = kCoprocessor.packer_count == 1 ? block.rows : block.height / kCoprocessor.packer_count;
    issue<set_thread_register(kDstOffsetRegister, 0)>();
    set_up_packers({.address = sums + block.first * row_bytes,
                    .format = Format::Fp32,
                    .accumulates = accumulates,
                    .first_row = 0,
                    .y_rows = block.height,
                    .share_rows = share,
                    .share_bytes = share * row_bytes});
    wait_for_matrix_unit();
    for (uint32_t row = 1; row < share; ++row) {
        repeat<pack(PackMode::NextY, false)>(bands - 1);
        issue<pack(PackMode::NextZ, false)>();
    }
    repeat<pack(PackMode::NextY, false)>(bands - 1);
    issue<pack(PackMode::NextZ, true)>();
    wait_for_packers();
}

}  // namespace

void set_up_unpackers(const Product& product) {
    const Panel& weights = product.weights;
    const uint32_t lines = weights.form == Form::Faces ? kFaceSide : 1;
    set_up_unpacker_a({weights.address, weights.format, lines * weights.width, weights.bands},
                      weights.format == Format::Fp32 ? Format::Tf32 : weights.format, lines * kFaceSide,
                      product.transposes ? UnpackTo::TransposedSource : UnpackTo::Source);
    set_up_unpacker_b({product.inputs.address, product.inputs.format, product.inputs.width, 1}, math_format(product),
                      kFaceSide);
}

void start_sums(const Product& product) {
    set_up_matrix_unit(math_format(product), false);
    start_block(product.rows, product.bands);
}

void unpack_steps(const Product& product) {
    run_steps<true, false>(product, 0, product.rows);
}

void add_steps(const Product& product) {
    run_steps<false, true>(product, 0, product.rows);
}

void pack_sums(const Product& product, uint32_t sums) {
    pack_block(0, product.rows, product.bands, sums, false);
}

void stream_steps(uint32_t rows, uint32_t bands, uint32_t input_step, uint32_t weight_step, uint32_t steps) {
    switch (rows == 1 ? bands : 0) {
    case 1: stream_one_row<1>(input_step, weight_step, steps); break;
    case 2: stream_one_row<2>(input_step, weight_step, steps); break;
    case 3: stream_one_row<3>(input_step, weight_step, steps); break;
    case 4: stream_one_row<4>(input_step, weight_step, steps); break;
    default:
        for (uint32_t step = 0; step < steps; ++step) {
            run_step<true, true>({0, rows}, bands, true, 1, input_step + step, weight_step + step);
        }
    }
}

void multiply(const Product& product, uint32_t sums, bool accumulates) {
    set_up_matrix_unit(math_format(product), false);
    set_up_unpackers(product);
    const uint32_t most = rows_of_block(product.bands);
    for (uint32_t first = 0; first < product.rows; first += most) {
        const uint32_t rows = clip(first, most, product.rows);
        start_block(rows, product.bands);
        run_steps<true, true>(product, first, rows);
        pack_block(first, rows, product.bands, sums, accumulates);
    }
    drain();
}

}  // namespace npu::tensix::device
