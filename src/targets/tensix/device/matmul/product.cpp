// A product goes a block of rows at a time. Dst holds a block's sums band by band, and each step adds to all of them:
// SrcB holds 16 elements of each row, while groups of four faces of the weights pass through SrcA.
#include "targets/tensix/device/matmul/product.h"

#include "targets/tensix/device/isa/units.h"

namespace npu::tensix::device {
namespace {

using namespace unpack_flag;

constexpr Counters kA = Counters::UnpackerA, kB = Counters::UnpackerB;
constexpr uint32_t kFacesInGroup = kSourceRows / kFaceSide;
constexpr uint32_t kPhases = 4;
constexpr uint32_t kBanks = 2;
constexpr uint32_t kHalfOfDst = kDstRows / 2;

struct RowBlock {
    uint32_t first;
    uint32_t rows;
    uint32_t height;  // rounded up to eights
};

template <class Body>
NPU_INLINE void for_each_block(const Product& product, uint32_t dst_rows, Body body) {
    const uint32_t most = rows_of_block(product.bands, dst_rows);
    for (uint32_t first = 0; first < product.rows; first += most) {
        const uint32_t rows = product.rows - first < most ? product.rows - first : most;
        body(RowBlock{first, rows, round_up(rows, kRowsAtOnce)});
    }
}

NPU_INLINE Format math_format(const Product& product) {
    return product.weights.format == Format::Fp16 ? Format::Fp16 : Format::Tf32;
}

void set_up_unpackers(const Product& product) {
    const Panel& weights = product.weights;
    const uint32_t lines = weights.form == Form::Faces ? kFaceSide : 1;
    set_up_unpacker_a({weights.address, weights.format, lines * weights.width, weights.bands},
                      weights.format == Format::Fp32 ? Format::Tf32 : weights.format, lines * kFaceSide,
                      product.transposes ? UnpackTo::TransposedSource : UnpackTo::Source);
    set_up_unpacker_b({product.inputs.address, product.inputs.format, product.inputs.width, 1}, math_format(product),
                      kFaceSide);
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
    if (step < kBanks) {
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

NPU_INLINE void multiply_group(uint32_t dst_row, uint32_t rows) {
    issue(set_thread_register(kDstOffsetRegister, 0) + dst_row);
    if (rows == kRowsAtOnce) {
        repeat<multiply_rows(AddressMode::NextPhase, 0)>(kPhases);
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

template <bool Unpacks, bool Computes>
void run_steps(const Product& product, RowBlock block, uint32_t dst_row) {
    const uint32_t lines = product.weights.form == Form::Faces ? 1 : kFaceSide;
    const bool transposes = product.transposes;
    const uint32_t bands = product.bands;
    const uint32_t steps = product.steps;
    if constexpr (Computes) {
        record_phase(block.height, bands);
    }
    for (uint32_t step = 0; step < steps; ++step) {
        if constexpr (Unpacks) {
            unpack_inputs(block, step);
        }
        for (uint32_t band = 0; band < bands; band += kFacesInGroup) {
            const uint32_t faces = bands - band < kFacesInGroup ? bands - band : kFacesInGroup;
            if constexpr (Unpacks) {
                unpack_weights(transposes, lines, step, band, faces);
            }
            if constexpr (Computes) {
                multiply_group(dst_row + band * block.height, faces * block.height);
                if (band + faces < bands) {
                    issue<kReleaseA>();
                } else {
                    issue<kReleaseBoth>();
                }
            }
        }
    }
    if constexpr (Computes) {
        issue<set_thread_register(kDstOffsetRegister, 0)>();
        wait_for_matrix_unit();
    }
}

/// Takes a row from each band in turn, which makes plain rows of the faces.
void pack_block(const Product& product, RowBlock block, uint32_t dst_row) {
    const uint32_t bands = product.bands;
    const uint32_t row_bytes = bands * kFaceSide * sizeof(float);
    const uint32_t share = kCoprocessor.packer_count == 1 ? block.rows : block.height / kCoprocessor.packer_count;
    set_up_packers({.address = product.sums + block.first * row_bytes,
                    .format = Format::Fp32,
                    .accumulates = product.accumulates,
                    .first_row = dst_row,
                    .y_rows = block.height,
                    .share_rows = share,
                    .share_bytes = share * row_bytes});
    for (uint32_t row = 1; row < share; ++row) {
        repeat<pack(PackMode::NextY, false)>(bands - 1);
        issue<pack(PackMode::NextZ, false)>();
    }
    repeat<pack(PackMode::NextY, false)>(bands - 1);
    issue<pack(PackMode::NextZ, true)>();
    wait_for_packers();
}

}  // namespace

void multiply(const Product& product) {
    set_up_matrix_unit(math_format(product), false);
    set_up_unpackers(product);
    for_each_block(product, kDstRows, [&](RowBlock block) {
        issue<kClearDst>();
        run_steps<true, true>(product, block, 0);
        pack_block(product, block, 0);
    });
    drain();
}

void Relay::unpack(const Product& product) {
    set_up_unpackers(product);
    for_each_block(product, kHalfOfDst, [&](RowBlock block) { run_steps<true, false>(product, block, 0); });
    drain();
}

void Relay::compute(const Product& product) {
    set_up_matrix_unit(math_format(product), false);
    for_each_block(product, kHalfOfDst, [&](RowBlock block) {
        issue_wait<Wait::Semaphore, kStallWhileFull>();
        issue(clear_half_of_dst(half_));
        run_steps<false, true>(product, block, half_ * kHalfOfDst);
        issue<kRaiseSemaphore>();
        half_ ^= 1;
    });
}

void Relay::pack(const Product& product) {
    for_each_block(product, kHalfOfDst, [&](RowBlock block) {
        issue_wait<Wait::Semaphore, kStallWhileZero>();
        pack_block(product, block, half_ * kHalfOfDst);
        issue<kLowerSemaphore>();
        half_ ^= 1;
    });
}

void Relay::finish() {
    drain();
}

}  // namespace npu::tensix::device
