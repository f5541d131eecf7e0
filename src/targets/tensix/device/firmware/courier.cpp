// Copies DRAM to pinned host memory, whatever else the chip does. The host's own loads through a window would be a
// hundred times slower.
#include "targets/tensix/device/firmware/services.h"
#include "targets/tensix/device/isa/waits.h"

namespace npu::tensix::device {
namespace {

void deliver(uint64_t address, uint32_t bytes) {
    uint32_t buffer = 0;
    for (uint32_t done = 0; done < bytes; done += kCourierBufferBytes) {
        const uint32_t piece = bytes - done < kCourierBufferBytes ? bytes - done : kCourierBufferBytes;
        noc::read(kCourierBuffers + buffer, address + done, piece, noc::kCourierTag);
        noc::wait_for_reads(noc::kCourierTag);
        noc::wait_for_posts();  // of the other buffer, which the next turn fills
        noc::post_to_host(kReceiptBytes + done, kCourierBuffers + buffer, piece);
        buffer ^= kCourierBufferBytes;
    }
}

}  // namespace

void run_errands() {
    volatile Control& shared = control();
    for (uint32_t turn = 1;; ++turn) {
        wait_for_count<Wait::Flag>(shared.errand.number, turn);
        deliver(shared.errand.address, shared.errand.bytes);
        shared.receipt.value = turn;
        settle(shared.receipt.value);
        noc::post_to_host(0, address_of(&shared.receipt), sizeof(Slot));
        noc::wait_for_posts();
    }
}

}  // namespace npu::tensix::device
