// Lays rows out in Dst, and moves them in and out around their phases.
#include "targets/tensix/device/vector/walk.h"

namespace npu::tensix::device::vector {
namespace {

constexpr uint32_t kLongestPiece = kMaxStepPitch;

/// `load_halves` starts and ends on multiples of this many rows.
constexpr uint32_t kHalfRows = 8;

NPU_INLINE uint32_t rows_for(uint32_t elements) {
    return divide_up(elements, kGroup) * kGroupRows;
}

/// With the columns that count in kB, and the value in odd(kC).
constexpr void store_beyond(Code& code) {
    code.for_each_vector(
        [&] { code.where(kEvenColumns, Compares::AtLeast, kB, [&] { code.store(Stream::X, odd(kC)); }); });
}

/// Where things lie in Dst: the data of a trip's rows from row 0, then their states, their sums and their masks.
class Walker {
public:
    explicit Walker(const Walk& walk)
        : walk_(walk),
          has_mask_(walk.logits != nullptr && walk.logits->mask != nullptr),
          is_long_(walk.rows.pitch > kLongestPiece),
          data_step_(rows_for(lesser(walk.rows.pitch, kLongestPiece))),
          sums_step_(walk.sums.data != nullptr ? rows_for(walk.sums.pitch) : 0) {
        if (has_mask_ && walk.logits->mask_pitch != 0) {
            is_mask_dense_ = walk.logits->mask_pitch == walk.rows.pitch * mask_bytes();
            mask_step_ = is_mask_dense_ ? data_step_ : round_up(data_step_, kHalfRows);
        }
        const uint32_t shared = has_mask_ ? 2 * kHalfRows + (mask_step_ == 0 ? data_step_ : 0) : 0;
        trip_ = is_long_ ? 1 : (kDstRows - shared) / (data_step_ + kGroupRows + sums_step_ + mask_step_);
        states_ = trip_ * data_step_;
        sums_ = states_ + trip_ * kGroupRows;
        masks_ = round_up(sums_ + trip_ * sums_step_, kHalfRows);
    }

    void run() const {
        for (uint32_t first = 0; first < walk_.rows.count; first += trip_) {
            const uint32_t rows = lesser(trip_, walk_.rows.count - first);
            float* const sums = walk_.sums.data != nullptr ? walk_.sums.data + first * walk_.sums.pitch : nullptr;
            if (walk_.state_in != nullptr) {
                load_words(walk_.state_in + first * kGroup, rows * kGroup, states_);
            }
            if (sums != nullptr) {
                load_words(sums, rows * walk_.sums.pitch, sums_);
            }
            visit_pieces(first, rows);
            if (sums != nullptr) {
                store_words(sums, rows * walk_.sums.pitch, sums_);
            }
            if (walk_.state_out != nullptr) {
                store_words(walk_.state_out + first * kGroup, rows * kGroup, states_);
            }
            finish_stores();
        }
    }

private:
    [[nodiscard]] uint32_t mask_bytes() const { return walk_.logits->mask_is_half ? 2 : 4; }

    void visit_pieces(uint32_t first, uint32_t rows) const {
        if (walk_.rows.columns <= kLongestPiece) {
            visit(first, rows, 0, 0, walk_.phase_count);
            return;
        }
        for (uint32_t phase = 0; phase < walk_.phase_count; ++phase) {
            for (uint32_t column = 0; column < walk_.rows.columns; column += kLongestPiece) {
                visit(first, 1, column, phase, phase + 1);
                finish_stores();
            }
        }
    }

    void visit(uint32_t first, uint32_t rows, uint32_t column, uint32_t first_phase, uint32_t end_phase) const {
        const uint32_t columns = lesser(kLongestPiece, walk_.rows.columns - column);
        // In whole groups, since a phase may rely on how an earlier one padded them.
        const uint32_t length = (rows - 1) * walk_.rows.pitch + round_up(columns, kGroup);
        float* const data = walk_.rows.data + first * walk_.rows.pitch + column;
        load_words(data, length, 0);
        if (has_mask_ && first_phase == 0) {
            load_masks(first, rows, column, columns);
        }
        finish_loads();
        Piece piece = {first, columns, 0, states_, masks_, sums_, column == 0, column + columns == walk_.rows.columns};
        bool writes = false;
        for (; piece.index < first + rows; ++piece.index) {
            for (uint32_t phase = first_phase; phase < end_phase; ++phase) {
                walk_.phases[phase].visit(walk_, piece);
                writes = writes || walk_.phases[phase].writes;
            }
            piece.data += data_step_;
            piece.state += kGroupRows;
            piece.mask += mask_step_;
            piece.sums += sums_step_;
        }
        if (writes) {
            store_words(data, length, 0);
        }
    }

    void load_masks(uint32_t first, uint32_t rows, uint32_t column, uint32_t columns) const {
        const Logits& logits = *walk_.logits;
        const auto load = logits.mask_is_half ? load_halves : load_words;
        const auto* from = static_cast<const uint8_t*>(logits.mask) + first * logits.mask_pitch + column * mask_bytes();
        if (is_mask_dense_ || mask_step_ == 0) {
            load(from, (rows - 1) * mask_step_ * kDstRowElements + columns, masks_);
            return;
        }
        for (uint32_t row = 0; row < rows; ++row) {
            load(from + row * logits.mask_pitch, columns, masks_ + row * mask_step_);
        }
    }

    const Walk& walk_;
    bool has_mask_;
    bool is_long_;
    bool is_mask_dense_ = false;  // its rows are as many elements apart as the data's
    uint32_t data_step_, sums_step_, mask_step_ = 0;
    uint32_t trip_ = 0;  // in rows of the data
    uint32_t states_ = 0, sums_ = 0, masks_ = 0;
};

}  // namespace

void walk_rows(const Walk& walk) {
    Walker(walk).run();
}

void pad(const Piece& piece, float value) {
    const uint32_t used = piece.columns % kGroup;
    if (used != 0) {
        set_bits(even(kB), used);
        set_bits(odd(kB), used - 1);
        set(odd(kC), value);
        run<store_beyond>({{piece.data + piece.columns / kGroup * kGroupRows}});
    }
}

}  // namespace npu::tensix::device::vector
