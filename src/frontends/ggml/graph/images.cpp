// Lowers the ops that move a window over an image.
#include "frontends/ggml/graph/lowering.h"

namespace npu::ggml {
namespace {

// ggml_scale_mode and ggml_scale_flag, in ggml.h
constexpr uint32_t kNearest = 0, kBilinear = 1, kBicubic = 2, kAlignCorners = 1U << 8, kAntialias = 1U << 9;

/// ggml lists the strides of all `axes`, then the paddings, then the dilations.
Im2colParameters& start_im2col(Lowering& in, uint32_t axes) {
    Im2colParameters& patch = in.start(Op::Im2col, 0).im2col;
    in.pass(1, 0);
    const Tensor* const kernel = in.take(0);  // only its shape counts
    in.require(kernel != nullptr, "it has no kernel to take a shape from");
    patch = {{}, {}, {}, {1, 1, 1}, axes};
    for (uint32_t axis = 0; axis < axes && kernel != nullptr; ++axis) {
        patch.stride[axis] = in.integer(axis);
        patch.padding[axis] = in.integer(axes + axis);
        patch.dilation[axis] = in.integer(2 * axes + axis);
        patch.kernel[axis] = static_cast<uint32_t>(kernel->shape[axis]);
    }
    return patch;
}

/// The first two axes of a list as `start_im2col` reads.
ConvolutionParameters read_plane(Lowering& in, uint32_t axes) {
    return {
        {in.count(0), in.count(1)}, {in.count(axes), in.count(axes + 1)}, {in.count(2 * axes), in.count(2 * axes + 1)}};
}

}  // namespace

void lower_im2col(Lowering& in) {
    Im2colParameters& patch = start_im2col(in, 2);
    if (!in.flag(6)) {
        patch.axes = 1;
        patch.kernel[1] = 1;
    }
}

void lower_volume_im2col(Lowering& in) {
    const Im2colParameters& patch = start_im2col(in, 3);
    // The length of a row tells the channels too.
    in.require(uint64_t{in.count(9)} * patch.kernel[0] * patch.kernel[1] * patch.kernel[2] == in.destination().shape[0],
               "a row of the result is not a patch of all channels");
}

void lower_convolution(Lowering& in, Op op) {
    in.start(op, 2).convolution = read_plane(in, 2);
}

void lower_volume_convolution(Lowering& in) {
    const uint32_t channels = in.count(9);
    in.start(Op::VolumeConvolution, 0).volume = {read_plane(in, 3), in.count(2), in.count(5), in.count(8), channels};
    in.require(in.need(0, 0).shape[3] == uint64_t{channels} * in.count(11), "the kernels do not fit the channels");
    in.require(in.need(1, 1).shape[3] == uint64_t{channels} * in.count(10),
               "the image does not fit the channels and the batch");
}

void lower_pool(Lowering& in, uint32_t axes) {
    // ggml's mean counts the padding in two dimensions, and not in one.
    const Pooling mean = axes == 2 ? Pooling::Mean : Pooling::MeanInside;
    PoolParameters window = {in.flag(0) ? mean : Pooling::Maximum, {1, 1}, {1, 1}, {0, 0}};
    for (uint32_t axis = 0; axis < axes; ++axis) {
        window.size[axis] = in.count(1 + axis);
        window.stride[axis] = in.count(1 + axes + axis);
        window.padding[axis] = in.count(1 + 2 * axes + axis);
    }
    in.start(Op::Pool, 1).pool = window;
}

void lower_resample(Lowering& in) {
    ResampleParameters& to = in.start(Op::Resample, 0).resample;
    switch (in.count(0) & ~kAlignCorners) {
    case kNearest: to.filter = Filter::Nearest; break;
    case kBilinear: to.filter = Filter::Linear; break;
    case kBicubic: to.filter = Filter::Cubic; break;
    case kBilinear | kAntialias: to.filter = Filter::Antialiased; break;
    default: in.require_of(0, false, "the plugin does not know this filter"); break;
    }
    const bool aligns_corners = (in.count(0) & kAlignCorners) != 0;
    to.offset = aligns_corners ? 0 : 0.5F;
    const View& image = in.need(0, 0);
    for (uint32_t d = 0; d < kDimensions; ++d) {
        const uint32_t extent = in.destination().shape[d];
        // From the first pixel's centre to the last one's is one pixel less than from edge to edge.
        const uint32_t margin = aligns_corners && d < 2 && extent > 1 && image.shape[d] > 1 ? 1 : 0;
        to.scale[d] = static_cast<float>(extent - margin) / static_cast<float>(image.shape[d] - margin);
    }
}

}  // namespace npu::ggml
