// Turns a BMP, PNG or JPEG file into a model's input.
#pragma once

#include "frontends/tflite/model/model.h"

namespace npu::tflite {

/// How a sample of 0 to 255 becomes an element.
enum class PixelRule : uint8_t {
    Range,  // black is the type's least value, and white its greatest
    Bytes,  // its bits are kept, for an image that already holds int8 values
};

/// By its first bytes.
bool looks_like_image(ConstBytes file);

/// Whether it is an 8-bit BMP of just the size of an int8 tensor with one channel. TensorFlow Lite Micro keeps its
/// test inputs in such files, and takes their bytes as they are.
bool is_stored_tensor(ConstBytes file, const Tensor& tensor);

/// Stretches it to the tensor's height and width: each pixel is the mean of those that it covers.
std::vector<std::byte> image_as_tensor(ConstBytes file, const Tensor& tensor, PixelRule rule);

}  // namespace npu::tflite
