// Cuts a product into jobs of some rows of one matrix, and does each in one of two ways.
//
// With few columns, memory is the limit: the tiles read the panels once, in order, and decode them in registers.
// With many, arithmetic is: the rows are expanded into the second-level cache, and each tile of columns, which stays in
// the first, passes over all of them.
#include "targets/host/device/matmul/matmul.h"

#include "kernels/ops/ops.h"
#include "targets/host/device/matmul/columns.h"
#include "targets/host/device/matmul/panels.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

using namespace matmul_slot;

/// Of a job, those of the gate included.
constexpr uint32_t kMostRows = 128;
constexpr uint32_t kWholeTiles = 12;  // columns, for tiles of any width
constexpr uint32_t kMostColumns = 43 * kWholeTiles;

/// How much of a row is expanded at a time. Both are whole blocks of every type.
constexpr uint32_t kFloatDepth = 512;
constexpr uint32_t kIntegerDepth = 2048;

static_assert(kFloatDepth <= kLongestRow);

class Product {
public:
    Product(Team& team, const Invocation& call)
        : call_(call),
          weights_(call.source[kWeights]),
          method_(method_for(call)),
          matrices_(call.source[kGate].present() ? 2 : 1),
          crossover_(worker_of(team).tuning->crossover[static_cast<uint32_t>(weights_.type)]),
          scratch_(team.scratch),
          columns_(team, call, method_, scratch_),
          buffer_(scratch_.take<float>(kFloatDepth)),
          rows_(scratch_.take<float>(size_t{kStrip} * kRowPitch)),
          sums_(scratch_.take<float>(size_t{kMostRows} * kMostColumns)),
          strips_(scratch_.take<uint8_t>(0)) {}

    void run(Team& team) {
        // An expert's columns differ in number from the others', so they are never divided among jobs.
        const uint32_t spans =
            call_.source[kExperts].present() ? 1 : divide_up(columns_.group(0).columns, kMostColumns);
        const uint32_t strips = divide_up(weights_.shape[1], kStrip);
        for_each_stretch(team, columns_.groups() * spans * strips, kMostRows / kStrip / matrices_, [&](Range stretch) {
            while (stretch.begin < stretch.end) {
                const uint32_t first = stretch.begin % strips;
                const uint32_t count = lesser(stretch.end - stretch.begin, strips - first);
                const uint32_t span = stretch.begin / strips;
                run_span(columns_.group(span / spans),
                         {first * kStrip, lesser((first + count) * kStrip, weights_.shape[1])}, span % spans, spans);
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
                __builtin_memset(sums_, 0, kMostRows * sizeof(float));
                finish(job, column, 1, sums_);
            }
        } else if (is_packed(call_) && job.columns < crossover_) {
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
        for (uint32_t column = first; column < first + count; ++column, sums += kMostRows) {
            finish_matmul(call_, columns_.place(job.group, job.first_column + column), job.first_row, job.rows, sums,
                          sums + size_t{job.strips()} * kStrip, buffer_);
        }
    }

    void stream(const Job& job) {
        const uint8_t* inputs[kMostColumns];
        for (uint32_t column = 0; column < job.columns; ++column) {
            inputs[column] = input_of(job, column).data;
        }
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip) {
            const uint8_t* const panel = panel_of(matrix_of(job, strip), start_of(job, strip));
            for (uint32_t column = 0; column < job.columns; column += kStreamingColumns) {
                method_.streaming[lesser(kStreamingColumns, job.columns - column) - 1](
                    panel, weights_.shape[0], inputs + column,
                    {sums_ + size_t{column} * kMostRows + size_t{strip} * kStrip, kMostRows, false});
            }
        }
        finish(job, 0, job.columns, sums_);
    }

    void expand(const Job& job, uint32_t strip, uint32_t first, uint32_t depth, uint8_t* to) {
        const Tensor& matrix = matrix_of(job, strip);
        RowIndex at = start_of(job, strip);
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

    void multiply_integers(const Job& job, Pass pass) {
        const uint8_t* inputs[kIntegerColumns];
        for (uint32_t i = 0; i < kIntegerColumns; ++i) {
            // A short tile repeats its last column.
            inputs[i] =
                input_of(job, pass.column + lesser(i, pass.columns - 1)).data + pass.first / 32 * sizeof(InputRun);
        }
        for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip, pass.sums.first += kStrip) {
            method_.expanded(strips_ + strip * pass.strip_bytes, pass.depth, inputs, pass.sums);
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

    void expand_and_multiply(const Job& job) {
        const bool is_integer = method_.input == InputKind::Runs;
        const uint32_t tile = is_integer ? kIntegerColumns : kFloatColumns;
        const uint32_t stretch = is_integer ? kIntegerDepth : kFloatDepth;
        const uint32_t length = weights_.shape[0];
        for (uint32_t first = 0; first < length; first += stretch) {
            const uint32_t depth = lesser(stretch, length - first);
            const size_t strip_bytes = divide_up(depth, 32U) * method_.expanded_run_bytes;
            for (uint32_t strip = 0; strip < matrices_ * job.strips(); ++strip) {
                expand(job, strip, first, depth, strips_ + strip * strip_bytes);
            }
            for (uint32_t column = 0; column < job.columns; column += tile) {
                // Sums that are finished at once all use the same few lines.
                float* const sums = sums_ + (length > stretch ? size_t{column} * kMostRows : 0);
                const Pass pass = {column,      lesser(tile, job.columns - column), first, depth,
                                   strip_bytes, {sums, kMostRows, first != 0}};
                is_integer ? multiply_integers(job, pass) : multiply_floats(job, pass);
                if (first + depth == length) {
                    finish(job, column, pass.columns, sums);
                }
            }
        }
    }

    const Invocation& call_;
    const Tensor& weights_;
    const Method& method_;
    uint32_t matrices_;
    uint32_t crossover_;
    Arena scratch_;
    Columns columns_;
    float* buffer_;
    float* rows_;
    float* sums_;
    uint8_t* strips_;  // the rest of the scratch memory
};

}  // namespace

uint64_t matmul_staging_bytes(const Invocation& call) {
    return Columns::staging_bytes(call);
}

void tuned_matmul(Team& team, const Invocation& call) {
    Product(team, call).run(team);
}

}  // namespace npu::kernels::inline NPU_ISA
