// The maximum or the mean of each window of an image.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// The maximum of a window that lies in the padding, as ggml has it.
constexpr float kLowest = -__FLT_MAX__;

/// The pixels along one axis that the window of result `index` covers.
Range covered(const PoolParameters& window, uint32_t axis, uint32_t index, uint32_t extent) {
    const int64_t start = int64_t{index} * window.stride[axis] - window.padding[axis];
    return clip(start, start + window.size[axis], {0, extent});
}

/// Folds the pixels of one row of the image into the results of `span`. Each pixel is read once.
template <class Combine>
void fold_row(const PoolParameters& window, Row row, uint32_t width, Range span, float* results, float* buffer,
              Combine combine) {
    const uint32_t end = covered(window, 0, span.end - 1, width).end;
    uint32_t unfinished = span.begin;
    for (uint32_t first = covered(window, 0, span.begin, width).begin; first < end; first += kChunk) {
        const uint32_t chunk_end = lesser(first + kChunk, end);
        const float* const pixels = read_floats(row, first, chunk_end - first, buffer);
        for (uint32_t index = unfinished; index < span.end; ++index) {
            const Range part = covered(window, 0, index, width);
            if (part.begin >= chunk_end) {
                break;
            }
            float result = results[index - span.begin];
            for (uint32_t x = greater(part.begin, first); x < lesser(part.end, chunk_end); ++x) {
                result = combine(pixels[x - first], result);
            }
            results[index - span.begin] = result;
            unfinished = part.end <= chunk_end ? index + 1 : unfinished;
        }
    }
}

}  // namespace

void pool(Team& team, const Invocation& call) {
    const PoolParameters& window = call.parameters().pool;
    const Tensor& image = call.source[0];
    const bool takes_maximum = window.kind == Pooling::Maximum;
    float* const results = team.scratch;
    float* const buffer = results + kChunk;
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Range span = {first, first + count};
        const Range rows = covered(window, 1, at.i1, image.shape[1]);
        fill_floats(results, count, takes_maximum ? kLowest : 0);
        for (uint32_t y = rows.begin; y < rows.end; ++y) {
            const Row row = image.row({y, at.i2, at.i3});
            if (takes_maximum) {
                fold_row(window, row, image.shape[0], span, results, buffer,
                         [](float a, float b) { return greater(a, b); });
            } else {
                fold_row(window, row, image.shape[0], span, results, buffer, [](float a, float b) { return a + b; });
            }
        }
        for (uint32_t i = 0; i < count && !takes_maximum; ++i) {
            const Range columns = covered(window, 0, first + i, image.shape[0]);
            const bool counts_padding = window.kind == Pooling::Mean;
            const uint32_t width = counts_padding ? window.size[0] : columns.end - columns.begin;
            const uint32_t height = counts_padding ? window.size[1] : rows.end - rows.begin;
            results[i] = divide(results[i], greater(static_cast<float>(width) * static_cast<float>(height), 1.0F));
        }
        encode(results, call.destination.row(at), first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
