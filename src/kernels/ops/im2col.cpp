// Lays out the patches of an image as rows, which turns a convolution into a matrix product.
#include "kernels/formats/rows.h"
#include "kernels/ops/ops.h"
#include "kernels/share.h"

namespace npu::kernels::inline NPU_ISA {
namespace {

/// Any image, as one of three axes.
struct Volume {
    Volume(const Invocation& call, const Im2colParameters& patch)
        : channels(call.destination.shape[0] / (patch.kernel[0] * patch.kernel[1] * patch.kernel[2])) {
        const Tensor& image = call.source[0];
        for (uint32_t axis = 0; axis < 3; ++axis) {
            extent[axis] = axis < patch.axes ? image.shape[axis] : 1;
            stride[axis] = image.stride[axis];
        }
        channel_stride = image.stride[patch.axes];
        batch_stride = patch.axes < 3 ? image.stride[patch.axes + 1] : channels * channel_stride;
        planes = patch.axes < 3 ? 1 : call.destination.shape[3] / (image.shape[3] / channels);
    }

    uint32_t channels;
    uint32_t planes;  // of the result, in each batch
    uint32_t extent[3];
    size_t stride[3];
    size_t channel_stride, batch_stride;
};

NPU_INLINE float read_pixel(Type type, const uint8_t* pixel) {
    return type == Type::F32 ? load<float>(pixel) : widen_half(load<uint16_t>(pixel));
}

}  // namespace

void im2col(Team& team, const Invocation& call) {
    const Im2colParameters& patch = call.parameters().im2col;
    const Tensor& image = call.source[0];
    const Volume volume(call, patch);
    for_each_span(team, call.destination, kChunk, [&](RowIndex at, uint32_t first, uint32_t count) {
        const uint8_t* batch = image.data + (patch.axes == 1 ? at.i2 : at.i3 / volume.planes) * volume.batch_stride;
        const int64_t left = int64_t{at.i1} * patch.stride[0] - patch.padding[0];
        const int64_t top = patch.axes > 1 ? int64_t{at.i2} * patch.stride[1] - patch.padding[1] : 0;
        const int64_t front = patch.axes > 2 ? int64_t{at.i3 % volume.planes} * patch.stride[2] - patch.padding[2] : 0;
        const uint32_t lines = first / patch.kernel[0];
        uint32_t across = first % patch.kernel[0];
        uint32_t down = lines % patch.kernel[1];
        uint32_t deep = lines / patch.kernel[1] % patch.kernel[2];
        uint32_t channel = lines / patch.kernel[1] / patch.kernel[2];
        for (uint32_t i = 0; i < count; across = 0) {
            // A place in the padding before the image wraps around to one beyond it.
            const auto y = static_cast<uint64_t>(top + int64_t{down} * patch.dilation[1]);
            const auto z = static_cast<uint64_t>(front + int64_t{deep} * patch.dilation[2]);
            const uint32_t width = y < volume.extent[1] && z < volume.extent[2] ? volume.extent[0] : 0;
            const size_t line = channel * volume.channel_stride + static_cast<size_t>(z) * volume.stride[2] +
                                static_cast<size_t>(y) * volume.stride[1];
            for (; across < patch.kernel[0] && i < count; ++across, ++i) {
                const auto x = static_cast<uint64_t>(left + int64_t{across} * patch.dilation[0]);
                team.scratch[i] =
                    x < width ? read_pixel(image.type, batch + line + static_cast<size_t>(x) * volume.stride[0]) : 0;
            }
            if (++down == patch.kernel[1]) {
                down = 0;
                if (++deep == patch.kernel[2]) {
                    deep = 0;
                    ++channel;
                }
            }
        }
        encode(team.scratch, call.destination.row(at), first, count);
    });
}

}  // namespace npu::kernels::inline NPU_ISA
