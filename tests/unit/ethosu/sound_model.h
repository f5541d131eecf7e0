// What a runner relies on in a model that the reader and the container have accepted.
#pragma once

#include <algorithm>

#include "frontends/tflite/model/container.h"

namespace npu::test {

/// Throws an `Error` if the file is refused.
inline bool reads_soundly(ConstBytes file) {
    const tflite::Model model = tflite::read_model(file);
    const auto is_in_file = [&](ConstBytes bytes) {
        return bytes.empty() ||
               (bytes.data() >= file.data() && bytes.data() + bytes.size() <= file.data() + file.size());
    };
    const auto is_tensor = [&](int32_t index) { return index >= 0 && index < std::ssize(model.tensors); };
    const auto is_sound = [&](const tflite::Part& part) {
        const auto is_placed = [&](const tflite::Placement& place) {
            return is_tensor(place.tensor) && place.bytes == model.tensor(place.tensor).bytes &&
                   place.offset + place.bytes <= part.region_bytes[tflite::kArenaRegion];
        };
        return is_in_file(part.stream) && is_in_file(part.constants) && part.stream.size() <= ethosu::kLongestStream &&
               std::ranges::max(part.region_bytes) <= tflite::kLargestTensor &&
               std::ranges::all_of(part.inputs, is_placed) && std::ranges::all_of(part.outputs, is_placed);
    };
    return std::ranges::all_of(model.inputs, is_tensor) && std::ranges::all_of(model.outputs, is_tensor) &&
           std::ranges::all_of(model.tensors, is_in_file, &tflite::Tensor::data) &&
           std::ranges::all_of(tflite::unpack_parts(model), is_sound);
}

}  // namespace npu::test
