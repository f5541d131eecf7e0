// Decodes an image with stb_image, resizes it and quantises it.
#include "frontends/tflite/commands/image.h"

#include <stb/stb_image.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace npu::tflite {
namespace {

constexpr uint64_t kMostPixels = uint64_t{64} << 20;
constexpr uint64_t kLargestFile = uint64_t{256} << 20;  // bytes

struct Extent {
    uint64_t height;
    uint64_t width;
    uint64_t channels;
};

struct Picture {
    Extent extent;
    std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> samples;
};

/// Feeds the decoder, which would take the missing end of a file for zeros and say nothing.
struct Source {
    ConstBytes rest;
    bool ran_out = false;

    static int read(void* self, char* destination, int wanted) {
        auto& source = *static_cast<Source*>(self);
        const ConstBytes piece = source.take(wanted);
        source.ran_out |= piece.empty() && wanted > 0;
        std::ranges::copy(piece, reinterpret_cast<std::byte*>(destination));
        return static_cast<int>(piece.size());
    }
    static void skip(void* self, int count) { static_cast<Source*>(self)->take(count); }
    static int is_at_end(void* self) { return static_cast<Source*>(self)->rest.empty() ? 1 : 0; }

    ConstBytes take(int count) {
        const ConstBytes piece = rest.first(std::min(rest.size(), static_cast<size_t>(std::max(count, 0))));
        rest = rest.subspan(piece.size());
        return piece;
    }
};

Extent extent_of(const Tensor& tensor) {
    std::span<const int32_t> shape = tensor.shape;
    if (shape.size() == 4 && shape[0] == 1) {
        shape = shape.subspan(1);
    }
    const bool is_of_samples =
        tensor.type == ElementType::Uint8 || tensor.type == ElementType::Int8 || tensor.type == ElementType::Int16;
    if (!is_of_samples || shape.size() != 3 || (shape[2] != 1 && shape[2] != 3) || tensor.bytes == 0) {
        throw Error("an image fits a tensor of 1 x height x width x 1 or 3, and not {}. Give its {} raw bytes",
                    describe(tensor), tensor.bytes);
    }
    return {static_cast<uint64_t>(shape[0]), static_cast<uint64_t>(shape[1]), static_cast<uint64_t>(shape[2])};
}

Picture decode(ConstBytes file, uint64_t channels) {
    if (file.size() > kLargestFile) {
        throw Error("the image has {} bytes, and the limit is {}. Shrink it first", file.size(), kLargestFile);
    }
    int width = 0;
    int height = 0;
    int own_channels = 0;
    if (!looks_like_image(file) ||
        stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(file.data()), static_cast<int>(file.size()), &width,
                              &height, &own_channels) == 0) {
        throw Error("it is not a BMP, PNG or JPEG image of at most {} pixels. Convert it to one", kMostPixels);
    }
    // A BMP that is stored from the top down has a negative height.
    const Extent extent = {static_cast<uint64_t>(std::abs(int64_t{height})), static_cast<uint32_t>(width), channels};
    if (extent.height * extent.width == 0 || extent.height * extent.width > kMostPixels) {
        throw Error("the image has {} x {} pixels, and may have 1 to {}. Resize it first", extent.width, extent.height,
                    kMostPixels);
    }
    Source source{.rest = file};
    const stbi_io_callbacks callbacks = {Source::read, Source::skip, Source::is_at_end};
    Picture picture{
        extent,
        {stbi_load_from_callbacks(&callbacks, &source, &width, &height, &own_channels, static_cast<int>(channels)),
         stbi_image_free}};
    if (!picture.samples || source.ran_out) {
        throw Error("the image is cut short or corrupt. Copy or convert it again");
    }
    return picture;
}

struct Cover {
    uint64_t begin;
    uint64_t end;
};

/// Those of `from` pixels that lie under one of `to`: at least one.
Cover covered(uint64_t index, uint64_t to, uint64_t from) {
    const uint64_t begin = index * from / to;
    return {begin, std::max(begin + 1, (index + 1) * from / to)};
}

uint8_t mean(const Picture& picture, Cover rows, Cover columns, uint64_t channel) {
    uint64_t sum = 0;
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
        for (uint64_t column = columns.begin; column < columns.end; ++column) {
            sum += picture.samples.get()[(row * picture.extent.width + column) * picture.extent.channels + channel];
        }
    }
    const uint64_t count = (rows.end - rows.begin) * (columns.end - columns.begin);
    return static_cast<uint8_t>((sum + count / 2) / count);
}

}  // namespace

bool looks_like_image(ConstBytes file) {
    const std::string_view start(reinterpret_cast<const char*>(file.data()), file.size());
    return start.starts_with("BM") || start.starts_with("\x89PNG") || start.starts_with("\xff\xd8\xff");
}

bool is_stored_tensor(ConstBytes file, const Tensor& tensor) {
    // Windows' BITMAPINFOHEADER from its biWidth on, which follows the file's own header and its size.
    constexpr size_t kStart = 18;
    struct {
        int32_t width;
        int32_t height;
        uint16_t planes;
        uint16_t bits;
    } header = {};
    if (file.size() < kStart + sizeof(header) || std::memcmp(file.data(), "BM", 2) != 0) {
        return false;
    }
    std::memcpy(&header, &file[kStart], sizeof(header));
    return header.bits == 8 && tensor.type == ElementType::Int8 &&
           tensor.shape == std::vector<int32_t>{1, header.height, header.width, 1};
}

std::vector<std::byte> image_as_tensor(ConstBytes file, const Tensor& tensor, PixelRule rule) {
    const Extent extent = extent_of(tensor);
    if (rule == PixelRule::Bytes && tensor.type == ElementType::Int16) {
        throw Error("--pixels bytes is for tensors of 8 bits, and not {}. Leave it out", describe(tensor));
    }
    const Picture picture = decode(file, extent.channels);
    const std::byte sign{rule == PixelRule::Range && tensor.type != ElementType::Uint8 ? uint8_t{0x80} : uint8_t{0}};
    std::vector<std::byte> result;
    result.reserve(tensor.bytes);
    for (uint64_t row = 0; row < extent.height; ++row) {
        const Cover rows = covered(row, extent.height, picture.extent.height);
        for (uint64_t column = 0; column < extent.width; ++column) {
            const Cover columns = covered(column, extent.width, picture.extent.width);
            for (uint64_t channel = 0; channel < extent.channels; ++channel) {
                const std::byte sample{mean(picture, rows, columns, channel)};
                if (tensor.type == ElementType::Int16) {
                    result.push_back(sample);  // the low byte of 257 * sample - 32768
                }
                result.push_back(sample ^ sign);
            }
        }
    }
    return result;
}

}  // namespace npu::tflite
