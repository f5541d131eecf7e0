// Cuts a product into jobs of some rows of one matrix, and does each in one of two ways.
//
// With few columns, memory is the limit: the tiles read the panels once, in order, and decode them in registers.
// With many, arithmetic is: the rows are expanded into the second-level cache, and each tile of columns, which stays in
// the first, passes over all of them.
#include "targets/host/device/matmul/matmul.h"

#include "kernels/ops/ops.h"
#include "targets/host/device/matmul/columns.h"
#include "targets/host/device/matmul/panels.h"
#include "targets/host/device/matmul/shorts.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace matmul_slot;

constexpr uint32_t kWholeTiles = 24;  // columns, for tiles of any width
constexpr uint32_t kMostColumns = 22 * kWholeTiles;

/// How much of a row is expanded at a time as floats: whole blocks of every type.
constexpr uint32_t kFloatDepth = kShortDepth;

/// A strip is read from the second-level cache once for so many grids.
constexpr uint32_t kGrids = 2;
constexpr size_t kGatheredBytes = kHasGrid ? host::kMostIntegerDepth / 32 * kGatheredRunBytes : 0;

static_assert(round_up(kFloatDepth, kTriple) <= kLongestRow);
// No expanded integer takes over two bytes, with its share of the scales.
static_assert(size_t{host::kMostJobRows} * (size_t{2} * host::kMostIntegerDepth + kMostColumns * sizeof(float)) +
                  kGrids * kGatheredBytes + (kChunk + kFloatDepth + kStrip * kRowPitch) * sizeof(float) <
              host::kScratchBytes - host::kKeptBytes);

class Product {
public:
    Product(Team& team, const Invocation& call)
        : call_(call),
          weights_(call.source[kWeights]),
          method_(method_for(call)),
          tuning_(*worker_of(team).tuning),
          kind_(input_kind_for(call, method_, tuning_)),
          matrices_(call.source[kGate].present() ? 2 : 1),
          scratch_(team.scratch),
          columns_(team, call, method_, kind_, scratch_),
          buffer_(scratch_.take<float>(kFloatDepth)),
          rows_(scratch_.take<float>(size_t{kStrip} * kRowPitch)),
          sums_(scratch_.take<float>(size_t{tuning_.job_rows} * kMostColumns)),
          gathered_(scratch_.take<uint8_t>(kGrids * kGatheredBytes)),
          strips_(scratch_.take<uint8_t>(0)) {}

    void run(Team& team) {
        // An expert's columns differ in number from the others', so they are never divided among jobs.
        const uint32_t spans =
            call_.source[kExperts].present() ? 1 : divide_up(columns_.group(0).columns, kMostColumns);
        const uint32_t strips = divide_up(weights_.shape[1], kStrip);
        for_each_stretch(team, columns_.groups() * spans * strips, tuning_.job_rows / kStrip / matrices_,
                         [&](Range stretch) {
                             while (stretch.begin < stretch.end) {
                                 const uint32_t first = stretch.begin % strips;
                                 const uint32_t count = lesser(stretch.end - stretch.begin, strips - first);
                                 const uint32_t span = stretch.begin / strips;
                                 run_span(columns_.group(span / spans),
                                          {first * kStrip, lesser((first + count) * kStrip, weights_.shape[1])},
                                          span % spans, spans);
                                 stretch.begin += count;
                             }
                         });
    }

private:
    struct Job {
        Group group;
        uint32_t first_row, rows;
        uint32_t first_column, columns;

        /// In one matrix. A column's sums have the strips of the weights, and then those of the gate.
        [[nodiscard]] uint32_t strips() const { return divide_up(rows, kStrip); }
    };

    void run_span(const Group& group, Range rows, uint32_t span, uint32_t spans) {
        const uint32_t width = round_up(divide_up(group.columns, spans), kWholeTiles);
        const uint32_t end = lesser(group.columns, (span + 1) * width);
        for (uint32_t column = span * width; column < end; column += kMostColumns) {
            run_job({group, rows.begin, rows.end - rows.begin, column, lesser(kMostColumns, end - column)});
        }
    }

    void run_job(const Job& job) {
        if (job.group.is_zero) {
            for (uint32_t column = 0; column < job.columns; ++column) {
                __builtin_memset(sums_, 0, tuning_.job_rows * sizeof(float));
                finish(job, column, 1, sums_);
            }
        } else if (is_packed(call_) && kind_ != InputKind::ShortRuns &&
                   job.columns < tuning_.crossover[static_cast<uint32_t>(weights_.type)]) {
            stream(job);
        } else {
            expand_and_multiply(job);
        }
    }

    [[nodiscard]] const Tensor& matrix_of(const Job& job, uint32_t strip) const {
        return strip < job.strips() ? weights_ : call_.source[kGate];
    }

    static RowIndex start_of(const Job& job, uint32_t strip) {
        const uint32_t within = strip < job.strips() ? strip : strip - job.strips();
        return {job.first_row + within * kStrip, job.group.matrix.i2, job.group.matrix.i3};
    }

    [[nodiscard]] Row input_of(const Job& job, uint32_t column) const {
        return columns_.input(columns_.place(job.group, job.first_column + column));
    }

    void finish(const Job& job, uint32_t first, uint32_t count, float* sums) {
        for (uint32_t column = first; column < first + count; ++column, sums += tuning_.job_rows) {
            finish_matmul(call_, columns_.place(job.group, job.first_column + column), job.first_row, job.rows, sums,
                          sums + size_t{job.strips()} * kStrip, buffer_);
        }
    }

    /// A job has only a few lines of each column, which no prefetcher of the processor's would foresee.
    void prefetch_results(const Job& job, uint32_t first, uint32_t count) const {
        const auto prefetch = [&](Row row) __attribute__((always_inline)) {
            for (size_t i = job.first_row; i < job.first_row + job.rows; i += kLineFloats) {
                __builtin_prefetch(row.data + i * row.step, 0, 2);
            }
        };
        for (uint32_t column = first; column < first + count; ++column) {
            const RowIndex at = columns_.place(job.group, job.first_column + column);
            prefetch(call_.destination.row(at));
            for (uint32_t slot = kBias; slot <= kResidual; ++slot) {
                if (call_.source[slot].present()) {
                    prefetch(call_.source[slot].repeated_row(at));
                }
            }
        }
    }

    void stream(const Job& job) {
        const uint8_t* inputs[kMostColumns];
        for (uint32_t column = 0; column < job.columns; ++column) {
            inputs[column] = input_of(job, column).data;
        }
        const uint32_t tiles = divide_up(job.columns, kStreamingColumns);
        const size_t bytes = panel_bytes(weights_.type, weights_.shape[0]);
        // A block is not read in order, so all of the next one must be on its way. Several tiles share the next panel.
        const size_t block = size_t{traits(weights_.type).bytes} * kStrip;
        const size_t distance = tiles == 1 ? greater(kPrefetchBytes, block + kPrefetchBytes / 2) : bytes;
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip) {
            const uint8_t* const panel = panel_of(matrix_of(job, strip), start_of(job, strip));
            for (uint32_t tile = 0; tile < tiles; ++tile) {
                const uint32_t column = even_cut(job.columns, tile, tiles);
                method_.streaming.of[even_cut(job.columns, tile + 1, tiles) - column - 1](
                    panel, weights_.shape[0], inputs + column,
                    {sums_ + size_t{column} * tuning_.job_rows + size_t{strip} * kStrip, tuning_.job_rows, false},
                    {panel + distance + bytes / tiles * tile, bytes / tiles});
            }
        }
        finish(job, 0, job.columns, sums_);
    }

    void expand(const Job& job, uint32_t strip, uint32_t first, uint32_t depth, uint8_t* to) {
        const Tensor& matrix = matrix_of(job, strip);
        RowIndex at = start_of(job, strip);
        if constexpr (kHasShortDot) {
            if (kind_ == InputKind::ShortRuns) {
                method_.expand_for_shorts(panel_of(matrix, at) + panel_bytes(matrix.type, first), depth,
                                          reinterpret_cast<uint8_t*>(rows_));
                round_strip(rows_, depth, *reinterpret_cast<ShortStrip*>(to));
                return;
            }
        }
        if (is_packed(call_)) {
            method_.expand(panel_of(matrix, at) + panel_bytes(matrix.type, first), depth, to);
            return;
        }
        for (size_t row = 0; row < kStrip; ++row, ++at.i1) {
            float* const out = rows_ + row * kRowPitch;
            if (at.i1 >= matrix.shape[1]) {
                __builtin_memset(out, 0, depth * sizeof(float));
            } else if (matrix.layout == kPlain) {
                load_row(matrix.row(at), first, depth, out);
            } else {  // only one of the weights and the gate could be packed
                load_row(unpack_elements(matrix, at, first, depth, buffer_), 0, depth, out);
            }
        }
        transpose_into_strip(rows_, depth, reinterpret_cast<float*>(to));
    }

    /// One tile of columns, at one stretch of the depth.
    struct Pass {
        uint32_t column, columns;
        uint32_t first, depth;
        size_t strip_bytes;
        Sums sums;
    };

    /// The part of each strip's panel that is expanded next, in shares for the tiles of columns.
    struct Upcoming {
        const uint8_t* starts[host::kMostJobRows / kStrip];
        size_t share;
    };

    /// After the last stretch, that is probably the start of the rows below.
    [[nodiscard]] Upcoming upcoming(const Job& job, uint32_t first, uint32_t stretch, uint32_t tiles) const {
        const uint32_t length = weights_.shape[0];
        const size_t skipped =
            first < length ? panel_bytes(weights_.type, first) : job.strips() * panel_bytes(weights_.type, length);
        Upcoming result = {{}, panel_bytes(weights_.type, lesser(stretch, length)) / tiles};
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip) {
            result.starts[strip] = panel_of(matrix_of(job, strip), start_of(job, strip)) + skipped;
        }
        return result;
    }

    /// A short tile repeats its last column.
    [[nodiscard]] const uint8_t* staged_input(const Job& job, const Pass& pass, uint32_t column) const {
        return input_of(job, lesser(pass.column + column, job.columns - 1)).data + staged_bytes(kind_, pass.first);
    }

    void multiply_integers(const Job& job, const Pass& pass, Upcoming& next) {
        if constexpr (kHasGrid) {
            multiply_grids(job, pass, next);
        } else {
            multiply_columns(
                job, pass,
                kind_ == InputKind::Runs ? method_.expanded.of[pass.columns - 1] : short_tile(tuning_.adds_first),
                next);
        }
    }

    void multiply_grids(const Job& job, Pass pass, Upcoming& next) {
        const uint32_t grids = divide_up(pass.columns, kGridColumns);
        const size_t share = next.share / grids;
        for (uint32_t grid = 0; grid < grids; ++grid) {
            const uint8_t* inputs[kGridColumns];
            for (uint32_t i = 0; i < kGridColumns; ++i) {
                inputs[i] = staged_input(job, pass, grid * kGridColumns + i);
            }
            if constexpr (kHasGrid) {
                gather_columns(inputs, pass.depth, method_, gathered_ + grid * kGatheredBytes);
            }
        }
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip, pass.sums.first += kStrip) {
            Sums sums = pass.sums;
            for (uint32_t grid = 0; grid < grids; ++grid, sums.first += kGridColumns * sums.pitch) {
                const uint8_t* const columns = gathered_ + grid * kGatheredBytes;
                method_.grid(strips_ + strip * pass.strip_bytes, pass.depth, &columns, sums,
                             {next.starts[strip], share});
                next.starts[strip] += share;
            }
        }
    }

    void multiply_columns(const Job& job, Pass pass, TileKernel kernel, Upcoming& next) {
        const uint32_t tile = tile_columns();
        const auto input = [&](uint32_t column) { return staged_input(job, pass, column); };
        const uint8_t* inputs[greater(kIntegerColumns + kColumnsAhead, kShortColumns)] = {};
        for (uint32_t i = 0; i < tile; ++i) {
            inputs[i] = input(i);
        }
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip, pass.sums.first += kStrip) {
            // All the input is more than the second-level cache holds, so the next tile's comes a few columns a strip.
            for (uint32_t i = 0; i < kColumnsAhead; ++i) {
                const uint32_t ahead = strip * kColumnsAhead + i;
                if (kind_ == InputKind::Runs) {
                    inputs[kIntegerColumns + i] = ahead < tile ? input(tile + ahead) : inputs[0];
                } else if (ahead < tile) {
                    Lookahead{input(tile + ahead)}.fetch<sizeof(ShortRun) / kLineBytes>();
                }
            }
            kernel(strips_ + strip * pass.strip_bytes, pass.depth, inputs, pass.sums, {next.starts[strip], next.share});
            next.starts[strip] += next.share;
        }
    }

    void multiply_floats(const Job& job, Pass pass) {
        const uint32_t per_float = method_.input == InputKind::Bf16 ? 2 : 1;
        const uint32_t depth = pass.depth / per_float;
        for (uint32_t i = 0; i < pass.columns; ++i) {
            load_row(input_of(job, pass.column + i), pass.first / per_float, depth, rows_ + size_t{i} * kRowPitch);
        }
        const auto multiply = per_float == 2 ? multiply_by_pair_rows : multiply_by_rows;
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip, pass.sums.first += kStrip) {
            multiply(reinterpret_cast<const float*>(strips_ + strip * pass.strip_bytes), kStrip, depth, rows_,
                     pass.columns, pass.sums);
        }
    }

    [[nodiscard]] uint32_t tile_columns() const {
        switch (kind_) {
        case InputKind::Runs: return kHasGrid ? kGrids * kGridColumns : kIntegerColumns;
        case InputKind::ShortRuns: return kShortColumns;
        default: return kFloatColumns;
        }
    }

    void expand_and_multiply(const Job& job) {
        const bool is_integer = kind_ == InputKind::Runs || kind_ == InputKind::ShortRuns;
        const uint32_t tile = tile_columns();
        const uint32_t stretch = kind_ == InputKind::Runs ? tuning_.integer_depth : kFloatDepth;
        const uint32_t length = weights_.shape[0];
        for (uint32_t first = 0; first < length; first += stretch) {
            const uint32_t depth = lesser(stretch, length - first);
            const size_t strip_bytes =
                kind_ == InputKind::ShortRuns ? sizeof(ShortStrip) : divide_up(depth, 32U) * method_.expanded_run_bytes;
            Upcoming next =
                is_integer ? upcoming(job, first + depth, stretch, divide_up(job.columns, tile)) : Upcoming{};
            for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip) {
                expand(job, strip, first, depth, strips_ + strip * strip_bytes);
            }
            for (uint32_t column = 0; column < job.columns; column += tile) {
                // Sums that are finished at once all use the same few lines.
                float* const sums = sums_ + (length > stretch ? size_t{column} * tuning_.job_rows : 0);
                const Pass pass = {column,      lesser(tile, job.columns - column),  first, depth,
                                   strip_bytes, {sums, tuning_.job_rows, first != 0}};
                if (first + depth == length) {
                    prefetch_results(job, column, pass.columns);
                }
                is_integer ? multiply_integers(job, pass, next) : multiply_floats(job, pass);
                if (first + depth == length) {
                    finish(job, column, pass.columns, sums);
                }
            }
        }
    }

    const Invocation& call_;
    const Tensor& weights_;
    const Method& method_;
    const host::Tuning& tuning_;
    InputKind kind_;
    uint32_t matrices_;
    Arena scratch_;
    Columns columns_;
    float* buffer_;
    float* rows_;
    float* sums_;
    uint8_t* gathered_;
    uint8_t* strips_;  // the rest of the scratch memory
};

/// Asks for the first weights that this worker will read in the next product, which then arrive while it waits at
/// barriers and does the small commands between.
void prefetch_next_product(Team& team) {
    constexpr uint32_t kReach = 8;  // commands
    constexpr size_t kBytes = 8 << 10;
    const Image& image = *worker_of(team).image;
    for (uint32_t i = team.command + 1; i < lesser(team.command + kReach, image.command_count); ++i) {
        const Command& command = image.commands[i];
        if (command.op != Op::MatMul) {
            continue;
        }
        const View& weights = image.views[command.source[kWeights]];
        if (weights.layout != kPlain && !has(command, kExperts)) {
            const size_t panel = even_cut(divide_up(weights.shape[1], kStrip), team.worker, team.workers);
            Lookahead ahead = {
                image.buffers[weights.buffer] + weights.offset + panel * panel_bytes(weights.type, weights.shape[0]),
                kLineBytes};
            for (size_t done = 0; done < kBytes; done += kLineBytes) {
                ahead.fetch<1>();
            }
        }
        return;
    }
}

}  // namespace

uint64_t matmul_staging_bytes(const Invocation& call) {
    return Columns::staging_bytes(call);
}

void tuned_matmul(Team& team, const Invocation& call) {
    Product(team, call).run(team);
    prefetch_next_product(team);
}

}  // namespace npu::kernels::inline NPU_ISA
