#include "targets/ethosu/stream/proof.h"

#include "runtime/error.h"
#include "targets/ethosu/stream/writer.h"

namespace npu::ethosu {

std::vector<std::byte> with_proof(ConstBytes stream, uint32_t region) {
    if (stream.size() < kWordBytes || region >= kRegions) {
        throw Error("a proof of completion needs a stream that ends in a stop, and one of the {} regions", kRegions);
    }
    Writer writer(stream.first(stream.size() - kWordBytes));
    writer.operation(Code::KernelWait).operation(Code::DmaWait);
    // The regions' registers also hold every mode of the DMA, and a linear copy reads no size or stride.
    writer.set(Code::DmaSourceRegion, region).address(Code::DmaSource, 0);
    writer.set(Code::DmaDestinationRegion, region).address(Code::DmaDestination, kProofBytes);
    writer.address(Code::DmaLength, kProofBytes);
    writer.operation(Code::DmaStart).operation(Code::DmaWait).stop();
    return std::move(writer).bytes();
}

}  // namespace npu::ethosu
