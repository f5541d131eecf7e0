// Lays out the patches of an image as rows, which turns a convolution into a matrix product.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {

void im2col(Team& team, const Invocation& call) {
    const Im2colParameters& patch = call.parameters().im2col;
    const Tensor& image = call.source[0];
    const bool planar = patch.two_dimensional != 0;
    // A one-dimensional image is (width, channel, batch), which is a two-dimensional one of height 1.
    const int64_t height = planar ? image.shape[1] : 1;
    const size_t channel_stride = image.stride[planar ? 2 : 1];
    const size_t batch_stride = image.stride[planar ? 3 : 2];
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const uint8_t* batch = image.data + (planar ? at.i3 : at.i2) * batch_stride;
        const int64_t left = int64_t{at.i1} * patch.stride[0] - patch.padding[0];
        const int64_t top = planar ? int64_t{at.i2} * patch.stride[1] - patch.padding[1] : 0;
        uint32_t across = first % patch.kernel[0];
        uint32_t down = first / patch.kernel[0] % patch.kernel[1];
        uint32_t channel = first / patch.kernel[0] / patch.kernel[1];
        for (uint32_t i = 0; i < count; ++i) {
            const int64_t x = left + int64_t{across} * patch.dilation[0];
            const int64_t y = top + int64_t{down} * patch.dilation[1];
            float value = 0;
            if (x >= 0 && x < image.shape[0] && y >= 0 && y < height) {
                const uint8_t* pixel = batch + channel * channel_stride + static_cast<size_t>(y) * image.stride[1] +
                                       static_cast<size_t>(x) * image.stride[0];
                value = image.type == Type::F32 ? load<float>(pixel) : widen_half(load<uint16_t>(pixel));
            }
            team.scratch[i] = value;
            if (++across == patch.kernel[0]) {
                across = 0;
                if (++down == patch.kernel[1]) {
                    down = 0;
                    ++channel;
                }
            }
        }
        encode(team.scratch, call.destination.row(at), first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
