// Lays out the patches of an image as rows. A tile's patches are neighbours along the width, so each line of the image
// is read and converted once for all of them.
#include "targets/tensix/device/move/tiles.h"

namespace npu::tensix::device {
namespace {

/// Finds the lines of the image that the patches of a row of the result are made of.
class Lines {
public:
    Lines(const Task& task, const RowPlace& place) : image_(task.source[0]), patch_(task.parameters.im2col) {
        const Operand& result = task.destination;
        top_ = int64_t{place.i2} * patch_.stride[1] - patch_.padding[1];
        if (patch_.axes < 3) {
            batch_ = (patch_.axes == 1 ? place.i2 : place.i3) * image_.stride[patch_.axes + 1];
            return;
        }
        const uint32_t channels = result.shape[0] / (patch_.kernel[0] * patch_.kernel[1] * patch_.kernel[2]);
        const uint32_t planes = result.shape[3] / (image_.shape[3] / channels);
        batch_ = uint64_t{place.i3 / planes} * channels * image_.stride[3];
        front_ = int64_t{place.i3 % planes} * patch_.stride[2] - patch_.padding[2];
    }

    /// Returns false for a line in the padding.
    bool find(uint32_t line, uint64_t& offset) const {
        const uint32_t plane = line / patch_.kernel[1];
        const int64_t y = patch_.axes > 1 ? top_ + int64_t{line % patch_.kernel[1]} * patch_.dilation[1] : 0;
        const int64_t z = patch_.axes > 2 ? front_ + int64_t{plane % patch_.kernel[2]} * patch_.dilation[2] : 0;
        offset = batch_ + plane / patch_.kernel[2] * image_.stride[patch_.axes] +
                 image_.offset_of(static_cast<uint32_t>(y), static_cast<uint32_t>(z), 0);
        return y >= 0 && y < image_.shape[1] && z >= 0 && z < image_.shape[2];
    }

private:
    const Operand& image_;
    const Im2colParameters& patch_;
    uint64_t batch_ = 0;
    int64_t top_ = 0;
    int64_t front_ = 0;
};

uint32_t clip(int64_t value, uint32_t most) {
    return value < 0 ? 0 : static_cast<uint32_t>(lesser<int64_t>(value, most));
}

/// Reads `span` pixels of each line into `to`, one line after the other, with zeros for the padding.
void load_lines(const Task& task, Block tile, uint32_t span, uint32_t to) {
    const Im2colParameters& patch = task.parameters.im2col;
    const Operand& image = task.source[0];
    const uint32_t size = traits(image.type).bytes;
    const RowPlace place(task.destination, tile.first_row);
    const Lines lines(task, place);
    const int64_t left = int64_t{place.i1} * patch.stride[0] - patch.padding[0];
    const uint32_t begin = clip(-left, span);
    const uint32_t end = clip(image.shape[0] - left, span);
    const uint32_t first_line = tile.first / patch.kernel[0];
    for (uint32_t line = 0; line < tile.count / patch.kernel[0]; ++line, to += span * size) {
        uint64_t offset = 0;
        const uint32_t pixels = lines.find(first_line + line, offset) ? end - begin : 0;
        if (pixels != span) {
            __builtin_memset(at<void>(to), 0, begin * size);
            __builtin_memset(at<void>(to + (begin + pixels) * size), 0, (span - begin - pixels) * size);
        }
        if (pixels != 0) {
            offset += static_cast<uint64_t>(left + begin) * image.stride[0];
            start_loading_blocks(image, offset, to + begin * size, pixels);
        }
    }
    finish_loading();
}

}  // namespace

void im2col(const Task& task, Block tile) {
    const Im2colParameters& patch = task.parameters.im2col;
    const Type from = task.source[0].type;
    const Type to = task.destination.type;
    const auto stride = static_cast<uint32_t>(patch.stride[0]);
    const auto dilation = static_cast<uint32_t>(patch.dilation[0]);
    const uint32_t span = (tile.rows - 1) * stride + (patch.kernel[0] - 1) * dilation + 1;
    const uint32_t lines = tile.count / patch.kernel[0];

    load_lines(task, tile, span, from == Type::F32 ? kFloatTile : kRawTile);
    if (from != to && from != Type::F32) {
        widen_rows(from, {kRawTile, 0}, {kFloatTile, 0}, 1, lines * span);
    }
    if (from != to && to != Type::F32) {
        narrow_rows(to, {kFloatTile, 0}, {kRawTile, 0}, 1, lines * span);
    }

    const uint32_t pixels = to == Type::F32 ? kFloatTile : kRawTile;
    const uint32_t size = traits(to).bytes;
    const LocalRows patches = padded_rows(kSpareTile, to, tile.count);
    for (uint32_t line = 0; line < lines; ++line) {
        for (uint32_t tap = 0; tap < patch.kernel[0]; ++tap) {
            copy_strided(size, pixels + (line * span + tap * dilation) * size, stride * size,
                         patches.address + (line * patch.kernel[0] + tap) * size, patches.pitch, tile.rows);
        }
    }
    store_raw_rows(at<void>(patches.address), patches.pitch, task.destination, tile);
}

}  // namespace npu::tensix::device
