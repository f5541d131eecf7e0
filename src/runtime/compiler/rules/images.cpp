// The rules for the ops that move a window over an image. Their kernels clip each window to the image, so the result
// may have any extent along the window's axes.
#include "runtime/compiler/rules/rules.h"

namespace npu::rules {
namespace {

void require_axis(Operands& in, uint32_t stride, uint32_t padding, uint32_t dilation) {
    in.require(stride > 0 && std::max({stride, padding, dilation}) <= kMaxSmallParameter,
               "a stride, padding or dilation is out of range");
}

void require_convolution(Operands& in, const ConvolutionParameters& window) {
    in.require(is_float(in[0].type) && in[1].type == Type::F32 && is_float(in.out().type),
               "it takes floats, and an image in F32");
    for (uint32_t axis = 0; axis < 2; ++axis) {
        require_axis(in, window.stride[axis], window.padding[axis], window.dilation[axis]);
    }
}

void require_same_planes(Operands& in, const View& image) {
    in.require(in.out().shape[2] == image.shape[2] && in.out().shape[3] == image.shape[3],
               "the result has the wrong shape");
}

}  // namespace

void check_im2col(Operands& in) {
    const Im2colParameters& patch = in.parameters().im2col;
    const View& image = in[0];
    const View& out = in.out();
    in.require((image.type == Type::F32 || image.type == Type::F16) && is_float(out.type), "it takes floats");
    in.require(patch.axes >= 1 && patch.axes <= 3, "it has one to three axes");
    const auto is_small = [](int64_t value) { return value >= 0 && value <= kMaxSmallParameter; };
    uint32_t channels = out.shape[0];
    for (uint32_t axis = 0; axis < 3 && in.complaint() == nullptr; ++axis) {
        const uint32_t size = patch.kernel[axis];
        in.require(is_small(patch.stride[axis]) && is_small(patch.padding[axis]) && is_small(patch.dilation[axis]) &&
                       is_small(size) && (axis < patch.axes || size == 1),
                   "a stride, padding, dilation or kernel size is out of range");
        in.require(size > 0 && divides(size, channels), "a row of the result is not a patch");
        channels /= std::max(size, 1U);
    }
    if (in.complaint() != nullptr) {
        return;
    }
    if (patch.axes == 3) {
        in.require(divides(channels, image.shape[3]) && divides(image.shape[3] / channels, out.shape[3]),
                   "the image or the result is not whole batches");
        return;
    }
    in.require(channels == image.shape[patch.axes], "a row of the result is not a patch");
    in.require(patch.axes == 2 ? out.shape[3] == image.shape[3] : out.shape[2] == image.shape[2] && out.shape[3] == 1,
               "the result has the wrong shape");
}

void check_convolution(Operands& in) {
    const View& kernels = in[0];
    const View& image = in[1];
    require_convolution(in, in.parameters().convolution);
    in.require(kernels.shape[2] == image.shape[2], "the kernels and the image differ in channels");
    in.require(in.out().shape[2] == kernels.shape[3] && in.out().shape[3] == image.shape[3],
               "the result has the wrong shape");
}

void check_depthwise_convolution(Operands& in) {
    require_convolution(in, in.parameters().convolution);
    in.require(in[0].shape[2] == 1 && in[0].shape[3] == in[1].shape[2], "it needs one kernel a channel");
    require_same_planes(in, in[1]);
}

void check_volume_convolution(Operands& in) {
    const VolumeParameters& window = in.parameters().volume;
    const uint32_t channels = window.channels;
    const uint32_t kernels = in[0].shape[3];
    const uint32_t volumes = in[1].shape[3];
    require_convolution(in, window.plane);
    require_axis(in, window.stride, window.padding, window.dilation);
    in.require(channels > 0 && divides(channels, kernels) && divides(channels, volumes) &&
                   in.out().shape[3] == uint64_t{kernels / channels} * (volumes / channels),
               "the kernels, the image and the result disagree on channels or batches");
}

void check_pool(Operands& in) {
    const PoolParameters& window = in.parameters().pool;
    in.require(window.kind <= Pooling::MeanInside, "unknown pooling");
    in.require(is_float(in[0].type) && is_float(in.out().type), "it takes floats");
    for (uint32_t axis = 0; axis < 2; ++axis) {
        require_axis(in, window.stride[axis], window.padding[axis], 1);
        in.require(window.size[axis] > 0, "the window is empty");
    }
    require_same_planes(in, in[0]);
}

void check_resample(Operands& in) {
    const ResampleParameters& to = in.parameters().resample;
    const auto is_ratio_of_extents = [](float scale) { return scale >= 0x1p-31F && scale <= 0x1p31F; };
    in.require(to.filter <= Filter::Antialiased, "unknown filter");
    in.require(in[0].type == Type::F32 && is_float(in.out().type), "it takes F32, and gives floats");
    in.require(std::ranges::all_of(to.scale, is_ratio_of_extents) && to.offset >= 0 && to.offset < 1,
               "a scale or the offset is out of range");
}

}  // namespace npu::rules
