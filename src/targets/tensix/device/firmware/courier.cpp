// Copies DRAM to pinned host memory, whatever else the chip does. The host's own loads through a window would be a
// hundred times slower.
#include "targets/tensix/device/firmware/services.h"
#include "targets/tensix/device/isa/waits.h"

namespace npu::tensix::device {
namespace {

/// It reads no byte more than it is asked for, since a kernel may be writing the next.
void deliver(uint64_t address, uint32_t bytes) {
    const uint32_t skipped = static_cast<uint32_t>(address) % noc::kReadAlignment;
    const uint32_t end = skipped + bytes;
    for (uint32_t place = skipped; place < end;) {
        const uint32_t room = kCourierBufferBytes - place % kCourierBufferBytes;
        const uint32_t piece = end - place < room ? end - place : room;
        const uint32_t buffer = kCourierBuffers + place % (2 * kCourierBufferBytes);
        noc::read(buffer, address - skipped + place, piece);
        noc::wait_for_reads();
        noc::wait_for_posts();  // of the other buffer, which the next turn fills
        noc::post_to_host(kReceiptBytes + place, buffer, piece);
        place += piece;
    }
}

}  // namespace

void run_errands() {
    volatile Control& shared = control();
    for (uint32_t turn = 1;; ++turn) {
        wait_for_count<Wait::Order>(shared.errand.number, turn);
        deliver(shared.errand.address, shared.errand.bytes);
        shared.receipt.value = turn;
        settle(shared.receipt.value);
        noc::post_to_host(0, address_of(&shared.receipt), sizeof(Slot));
        noc::wait_for_posts();
    }
}

}  // namespace npu::tensix::device
