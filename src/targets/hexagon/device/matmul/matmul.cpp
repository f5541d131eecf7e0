// Divides a product among the workers. They round the input together, and then take panels in turns.
#include "targets/hexagon/device/kernels.h"
#include "targets/hexagon/device/matmul/chunks.h"
#include "targets/hexagon/device/matmul/finish.h"
#include "targets/hexagon/device/matmul/input.h"
#include "targets/hexagon/device/matmul/layout.h"
#include "targets/hexagon/device/matmul/tile.h"

#include "kernels/ops/ops.h"

namespace npu::hexagon {
namespace {

using namespace matmul_slot;

/// The columns that share one pass over the weights.
constexpr uint32_t kBatch = 32;

/// With more columns a chunk is read more than twice, and is worth copying to VTCM.
constexpr uint32_t kMostColumnsInPlace = 8;

struct TileMemory {
    Totals products[kBatch];
    Totals gates[kBatch];
    union {
        Tile tiles[(1U << group_shift(Type::F16)) / kTileSide];
        Int32s units[(1U << group_shift(Type::Q8_0)) / 32 * unit_of(Type::Q8_0).panel_bytes() / kVectorBytes];
    };
};
static_assert(sizeof(TileMemory) <= kTileMemoryBytes);

class Product {
public:
    Product(Team& team, const Invocation& call, const Task& task)
        : team_(team),
          call_(call),
          task_(task),
          weights_(call.source[kWeights]),
          memory_(*reinterpret_cast<TileMemory*>(worker_of(team).tiles)),
          rounded_(reinterpret_cast<InputGroup*>(worker_of(team).workspace + task.workspace)),
          unit_(is_float(weights_.type) ? Unit{6, 2 * kTileSide, 0, 0, {}} : unit_of(weights_.type)),
          group_shift_(group_shift(weights_.type)),
          groups_(((weights_.shape[0] - 1) >> group_shift_) + 1),
          next_row_(team.worker * kPanelRows) {}

    void round_input() {
        const Tensor& input = call_.source[kInput];
        RowIndex at = {};
        InputGroup* column = rounded_;
        uint32_t group = team_.worker;
        for (uint32_t rows = input.rows(); rows > 0; --rows, input.advance(at), column += groups_, group -= groups_) {
            for (; group < groups_; group += team_.workers) {
                round_group(weights_.type, input.row(at), group << group_shift_, depth_of(group), column[group],
                            team_.scratch);
            }
        }
    }

    /// Neighbouring matrices of the input share one of the weights.
    void multiply_matrices() {
        const Tensor& input = call_.source[kInput];
        const uint32_t share2 = quick_quotient(input.shape[2], weights_.shape[2]);
        const uint32_t share3 = quick_quotient(input.shape[3], weights_.shape[3]);
        for (matrix_.i3 = 0; matrix_.i3 < weights_.shape[3]; ++matrix_.i3) {
            for (matrix_.i2 = 0; matrix_.i2 < weights_.shape[2]; ++matrix_.i2) {
                for (uint32_t i3 = matrix_.i3 * share3; i3 < (matrix_.i3 + 1) * share3; ++i3) {
                    for (uint32_t i2 = matrix_.i2 * share2; i2 < (matrix_.i2 + 1) * share2; ++i2) {
                        for (uint32_t i1 = 0; i1 < input.shape[1]; ++i1) {
                            add_column({i1, i2, i3}, (i3 * input.shape[2] + i2) * input.shape[1] + i1);
                        }
                    }
                }
                multiply_batch();
            }
        }
    }

    /// Takes the experts that are used in ascending order, each with all of its columns. kNoMatrix comes last.
    void multiply_experts() {
        const Tensor& experts = call_.source[kExperts];
        const uint32_t inputs = call_.source[kInput].shape[1];
        __builtin_assume(inputs != 0);
        for (uint32_t current = 0, next = 0; current != kAbsent; current = next) {
            matrix_.i2 = current;
            next = kAbsent;
            for (uint32_t token = 0; token < experts.shape[1]; ++token) {
                for (uint32_t slot = 0; slot < experts.shape[0]; ++slot) {
                    const int64_t id = experts.integer(slot, token);
                    const bool is_valid = id != -1 && kernels::check_index(team_, id, weights_.shape[2]);
                    const uint32_t expert = is_valid ? static_cast<uint32_t>(id) : kNoMatrix;
                    if (expert == current) {
                        add_column({slot, token, 0}, token * inputs + (slot < inputs ? slot : slot % inputs));
                    }
                    next = expert > current ? lesser(expert, next) : next;
                }
            }
            multiply_batch();
        }
    }

private:
    static constexpr uint32_t kNoMatrix = kAbsent - 1;

    [[nodiscard]] uint32_t depth_of(uint32_t group) const {
        return lesser(weights_.shape[0] - (group << group_shift_), 1U << group_shift_);
    }

    void add_column(RowIndex place, uint32_t number) {
        places_[columns_] = place;
        inputs_[columns_] = rounded_ + size_t{number} * groups_;
        if (++columns_ == kBatch) {
            multiply_batch();
        }
    }

    [[gnu::noinline]] void multiply_batch() {
        if (columns_ == 0) {
            return;
        }
        const Tensor& gate = call_.source[kGate];
        const uint32_t rows = weights_.shape[1];
        const bool streams = columns_ <= kMostColumnsInPlace && weights_.layout == kPanels &&
                             (!gate.present() || gate.layout == kPanels);
        Strip strip = {memory_.products, gate.present() ? memory_.gates : nullptr, places_, columns_,
                       team_.workers * kPanelRows};
        while (next_row_ < rows) {
            strip.first = matrix_.i1 = next_row_;
            strip.rows = lesser(rows - next_row_, kPanelRows);
            strip.panels = 0;
            do {
                next_row_ += strip.step;
                ++strip.panels;
            } while (streams && next_row_ + kPanelRows <= rows && (strip.panels + 1) * columns_ <= kBatch);
            multiply_strip(weights_, strip, memory_.products);
            if (gate.present()) {
                multiply_strip(gate, strip, memory_.gates);
            }
            finish_strip(team_, call_, task_, strip);
        }
        next_row_ -= round_up(rows, kPanelRows);
        if (columns_ == kBatch && team_.worker == 0) {
            show_progress(team_);
        }
        columns_ = 0;
    }

    [[gnu::noinline]] void multiply_strip(const Tensor& matrix, const Strip& strip, Totals* totals) {
        if (matrix_.i2 == kNoMatrix) {
            for (uint32_t i = 0; i < strip.panels * columns_; ++i) {
                totals[i] = {};
            }
            return;
        }
        const uint8_t* const start = matrix.row(matrix_).data;
        const uint32_t row_step = unit_.bytes << (group_shift_ - unit_.shift);
        Chunk chunk = {matrix.type, memory_.units, 0, 0, strip.panels, strip.step * matrix.stride[1]};
        for (; chunk.group < groups_; ++chunk.group) {
            const uint32_t depth = depth_of(chunk.group);
            chunk.count = ((depth - 1) >> unit_.shift) + 1;
            if (is_float(matrix.type)) {
                fill_tiles(matrix, start + chunk.group * row_step, strip.rows, depth);
                add_float_chunk(chunk, inputs_, totals, columns_);
                continue;
            }
            if (matrix.layout == kPanels && strip.rows == kPanelRows) {
                chunk.data = bring(start + chunk.group * row_step * kPanelRows, chunk.count * unit_.panel_bytes());
            } else {
                pack_chunk(matrix, start + chunk.group * row_step, strip.rows, chunk.count);
            }
            add_quantised_chunk(chunk, inputs_, totals, columns_);
        }
    }

    static void copy_vectors(Int32s* __restrict to, const void* __restrict from, uint32_t bytes) {
        for (uint32_t i = 0; i < bytes / kVectorBytes; ++i) {
            to[i] = static_cast<const Int32s*>(from)[i];
        }
    }

    const void* bring(const uint8_t* chunk, uint32_t bytes) {
        prefetch(chunk, bytes);
        if (columns_ <= kMostColumnsInPlace) {
            return chunk;
        }
        copy_vectors(memory_.units, chunk, bytes);
        return memory_.units;
    }

    /// Through the scratch memory, since scalar stores to VTCM are slow. Lanes without a row keep whatever they held,
    /// and their results are not stored.
    [[gnu::noinline]] void pack_chunk(const Tensor& matrix, const uint8_t* from, uint32_t rows, uint32_t units) {
        const uint32_t stretch = kLargestBlock >> unit_.shift;
        for (uint32_t first = 0; first < units; first += stretch, from += stretch * unit_.bytes) {
            const uint32_t count = lesser(units - first, stretch);
            for (uint32_t row = 0; row < rows; ++row) {
                pack_row(unit_, from + row * matrix.stride[1], row, count, reinterpret_cast<uint8_t*>(team_.scratch));
            }
            copy_vectors(memory_.units + first * unit_.panel_bytes() / kVectorBytes, team_.scratch,
                         count * unit_.panel_bytes());
        }
    }

    [[gnu::noinline]] void fill_tiles(const Tensor& matrix, const uint8_t* from, uint32_t rows, uint32_t depth) {
        TileRows source;
        source.type = matrix.type;
        for (uint32_t first = 0; first < depth; first += kTileSide, from += unit_.bytes) {
            source.count = lesser(depth - first, kTileSide);
            for (uint32_t row = 0; row < kTileSide; ++row) {
                source.rows[row] = row < rows ? from + row * matrix.stride[1] : kRowOfZeros;
            }
            fill_with_rows(source, memory_.tiles[first / kTileSide]);
        }
    }

    Team& team_;
    const Invocation& call_;
    const Task& task_;
    const Tensor& weights_;
    TileMemory& memory_;
    InputGroup* rounded_;  // all groups of the input's first row, then those of the next
    Unit unit_;            // for floats, a row of a tile
    uint32_t group_shift_;
    uint32_t groups_;
    uint32_t next_row_;     // of this worker's next panel. The turns carry on from batch to batch.
    RowIndex matrix_ = {};  // the first row of the strip at hand
    uint32_t columns_ = 0;
    RowIndex places_[kBatch];
    const InputGroup* inputs_[kBatch];
};

}  // namespace

void matmul(Team& team, const Invocation& call, const Task& task) {
    Product product(team, call, task);
    if ((task.flags & task_flag::kReuses) == 0) {
        product.round_input();
        team.barrier();
    }
    if (call.source[kExperts].present()) {
        product.multiply_experts();
    } else {
        product.multiply_matrices();
    }
}

}  // namespace npu::hexagon
