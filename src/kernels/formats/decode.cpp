// Quantised blocks to floats.
#include "kernels/formats/block_readers.h"

namespace npu::kernels::inline NPU_ISA {

void decode_blocks(Type type, const uint8_t* from, size_t step, uint32_t blocks, float* out) {
    block_readers::read(type, from, step, blocks, out);
}

}  // namespace npu::kernels::inline NPU_ISA
