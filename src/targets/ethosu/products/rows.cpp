// Converts with the portable kernels' code.
#include "targets/ethosu/products/rows.h"

#include "kernels/formats/rows.h"

namespace npu::ethosu {

void Rows::read(uint32_t row, std::span<float> values) const {
    kernels::decode({data + row * pitch, step, type}, 0, length, values.data());
}

void Rows::write(uint32_t row, std::span<const float> values) const {
    kernels::encode(values.data(), {data + row * pitch, step, type}, 0, length);
}

}  // namespace npu::ethosu
