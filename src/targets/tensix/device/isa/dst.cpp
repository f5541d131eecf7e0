// Drives unpacker 0, the matrix unit's copy and the packers for whole arrays.
#include "targets/tensix/device/isa/dst.h"

#include "program/sizes.h"
#include "targets/tensix/device/firmware/l1.h"

namespace npu::tensix::device {
namespace {

using namespace unpack_flag;

constexpr Counters kUnpacker = Counters::UnpackerA;

void store(void* to, Format format, uint32_t count, uint32_t row) {
    if (count == 0) {
        return;
    }
    // Either way an instruction takes four rows: neighbours on Blackhole, and one of each quarter on Wormhole.
    const uint32_t groups = divide_up(count, kStoreUnit);
    wait_for_vector_unit();
    set_up_packers({.address = address_of(to),
                    .format = format,
                    .accumulates = false,
                    .first_row = row,
                    .y_rows = kIsBlackhole ? 4 : 1,
                    .share_rows = groups,
                    .share_bytes = groups * kDstRowElements * bytes_of(format)});
    for (uint32_t group = 1; group < groups; ++group) {
        issue<pack(PackMode::NextY, false, true)>();
    }
    issue<pack(PackMode::NextY, true, true)>();
}

}  // namespace

void load_words(const void* from, uint32_t count, uint32_t row) {
    constexpr uint32_t kPiece = 512;  // the output's stride has 12 bits on Wormhole
    set_up_unpacker_a({address_of(from), Format::Fp32, kPiece, 1}, Format::Fp32, kPiece, UnpackTo::Dst, row);
    issue<set_piece(kUnpacker, kPiece)>();
    for (; count >= kPiece; count -= kPiece) {
        issue<unpack(kUnpacker, kNextInput | kNextOutput)>();
    }
    if (count != 0) {
        issue(set_piece(kUnpacker, count));
        issue<unpack(kUnpacker, 0)>();
    }
}

// The unpacker can put only 32-bit elements in a 32-bit Dst, so these pass through SrcA.
void load_halves(const void* from, uint32_t count, uint32_t row) {
    constexpr uint32_t kBankElements = kSourceRows * kDstRowElements;
    set_up_matrix_unit(Format::Tf32, true);
    set_up_unpacker_a({address_of(from), Format::Bf16, kBankElements, 1}, Format::Bf16, 0, UnpackTo::Source);
    while (count != 0) {
        const uint32_t piece = count < kBankElements ? count : kBankElements;
        issue(set_piece(kUnpacker, piece));
        issue<unpack(kUnpacker, kNextInput | kHandOver)>();
        for (uint32_t moved = 0; moved * kDstRowElements < piece; moved += kRowsAtOnce, row += kRowsAtOnce) {
            issue(move_rows_to_dst(moved, row));
        }
        issue<kReleaseA>();
        count -= piece;
    }
}

void store_words(void* to, uint32_t count, uint32_t row) {
    store(to, Format::Fp32, count, row);
}

void store_halves(void* to, uint32_t count, uint32_t row) {
    store(to, Format::Fp16, count, row);
}

}  // namespace npu::tensix::device
