// Copies between tensors of any types, strides and shapes.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Calls `body(row, first, count, done)` for the pieces of `tensor`'s rows that hold `count` elements from the
/// `start`th on.
template <class Body>
NPU_INLINE void for_each_piece(const Tensor& tensor, uint64_t start, uint32_t count, Body body) {
    RowIndex at = tensor.row_index(static_cast<uint32_t>(start / tensor.shape[0]));
    auto first = static_cast<uint32_t>(start % tensor.shape[0]);
    for (uint32_t done = 0; done < count; first = 0, tensor.advance(at)) {
        const uint32_t part = lesser(count - done, tensor.shape[0] - first);
        body(tensor.row(at), first, part, done);
        done += part;
    }
}

}  // namespace

void copy(Team& team, const Invocation& call) {
    const Tensor& from = call.source[0];
    const Tensor& to = call.destination;
    const bool same_shape =
        from.shape[0] == to.shape[0] && from.shape[1] == to.shape[1] && from.shape[2] == to.shape[2];
    for_each_span(team, to, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const Row row = to.row(at);
        if (same_shape) {
            copy_elements(from.row(at), first, row, first, count, team.scratch);
            return;
        }
        const uint64_t start = uint64_t{(at.i3 * to.shape[2] + at.i2) * to.shape[1] + at.i1} * to.shape[0] + first;
        if (from.type == to.type || !is_quantised(to.type)) {
            for_each_piece(from, start, count, [&](Row piece, uint32_t piece_first, uint32_t part, uint32_t done) {
                copy_elements(piece, piece_first, row, first + done, part, team.scratch);
            });
            return;
        }
        // A block of the destination may span several rows of the source.
        for_each_piece(from, start, count, [&](Row piece, uint32_t piece_first, uint32_t part, uint32_t done) {
            decode(piece, piece_first, part, team.scratch + done);
        });
        encode(team.scratch, row, first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
