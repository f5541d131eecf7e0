// Moves the cuts between workers to the edges of lines.
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

Range all_to_the_first(const Team& team, uint32_t count) {
    return {0, team.worker == 0 ? count : 0};
}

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

}  // namespace

Range share_of_spans(const Team& team, const Tensor& output, uint32_t width) {
    const uint32_t spans = output.rows() * divide_up(output.shape[0], width);
    const Range even = even_share(team, spans);
    if (team.coherent) {
        return even;
    }
    if (!ascends(output)) {
        return all_to_the_first(team, spans);
    }
    const auto next_cut = [&](uint32_t span) {
        while (span != 0 && span < spans && !starts_a_line(output, width, span)) {
            ++span;
        }
        return span;
    };
    return {next_cut(even.begin), next_cut(even.end)};
}

Range share_of_scatter(const Team& team, const Tensor& output, uint32_t count) {
    const size_t edges =
        reinterpret_cast<uintptr_t>(output.data) | output.stride[1] | output.stride[2] | output.stride[3];
    const bool whole_lines = edges % kLineBytes == 0 && output.row({}).is_dense();
    return team.coherent || whole_lines ? even_share(team, count) : all_to_the_first(team, count);
}

}  // namespace npu::kernels::inline NPU_ISA
