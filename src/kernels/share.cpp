// Moves the cuts between workers to the edges of lines.
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Whether each block lies above the one before it, so that one cut in the numbering is one cut in memory.
bool ascends(const Tensor& tensor) {
    size_t reach = traits(tensor.type).bytes;
    for (uint32_t d = 0; d < kDimensions; ++d) {
        const uint32_t count = d == 0 ? blocks_in(tensor.type, tensor.shape[0]) : tensor.shape[d];
        if (count > 1 && tensor.stride[d] < reach) {
            return false;
        }
        reach += (count - 1) * tensor.stride[d];
    }
    return true;
}

uintptr_t line_of(const uint8_t* byte) {
    return reinterpret_cast<uintptr_t>(byte) / kLineBytes;
}

bool starts_a_line(const Tensor& output, uint32_t width, uint32_t span) {
    const uint32_t spans_a_row = divide_up(output.shape[0], width);
    const uint32_t before = span - 1;
    const uint32_t end_before = lesser((before % spans_a_row + 1) * width, output.shape[0]);
    const uint8_t* last_block = output.row(output.row_index(before / spans_a_row)).at(end_before - 1);
    const uint8_t* first_block = output.row(output.row_index(span / spans_a_row)).at(span % spans_a_row * width);
    return line_of(last_block + traits(output.type).bytes - 1) < line_of(first_block);
}

/// Shares out items that are numbered in the order of `output`'s elements, and cuts only where `may_cut(item)`.
template <class MayCut>
Range share_between_lines(const Team& team, const Tensor& output, uint32_t count, MayCut may_cut) {
    const Range even = even_share(team, count);
    if (team.coherent || even.begin == even.end) {
        return even;
    }
    if (!ascends(output)) {
        return share_if_apart(team, false, count);
    }
    const auto next_cut = [&](uint32_t item, uint32_t limit) {
        while (item != 0 && item < limit && !may_cut(item)) {
            ++item;
        }
        return item;
    };
    // Without a cut in its even share a worker gets nothing, and need not look further.
    const uint32_t begin = next_cut(even.begin, even.end);
    return {begin, begin == even.end ? begin : next_cut(even.end, count)};
}

}  // namespace

bool rows_start_lines(const Tensor& tensor) {
    const size_t edges =
        reinterpret_cast<uintptr_t>(tensor.data) | tensor.stride[1] | tensor.stride[2] | tensor.stride[3];
    return edges % kLineBytes == 0 && tensor.row({}).is_dense();
}

Range share_of_spans(const Team& team, const Tensor& output, uint32_t width) {
    return share_between_lines(team, output, output.rows() * divide_up(output.shape[0], width),
                               [&](uint32_t span) { return starts_a_line(output, width, span); });
}

Range share_of_scatter(const Team& team, const Tensor& output, uint32_t count) {
    return share_if_apart(team, rows_start_lines(output), count);
}

Range share_of_slabs(const Team& team, const Tensor& output, uint32_t depth) {
    const uint32_t slabs = divide_up(output.shape[2], depth);
    return share_between_lines(team, output, slabs * output.shape[3], [&](uint32_t slab) {
        const uint32_t matrix = slab / slabs * output.shape[2] + slab % slabs * depth;
        return starts_a_line(output, output.shape[0], matrix * output.shape[1]);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
