// Where the five RISC-Vs start. The host releases BRISC alone, which points the others at their entries.
#include "targets/tensix/device/firmware/services.h"
#include "targets/tensix/device/isa/registers.h"

namespace npu::tensix::device {
namespace {

/// Wormhole's sizes of private RAM, which are the smaller.
constexpr uint32_t kTriscStackTop = kPrivateRam + 2048;
constexpr uint32_t kMoverStackTop = kPrivateRam + 4096;

template <uint32_t kStackTop, void (*kMain)()>
[[gnu::naked]] void enter_with() {
    asm volatile("li sp, %0; j %1" : : "i"(kStackTop), "i"(kMain));
}

template <uint32_t kStackTop, void (*kMain)()>
uint32_t entry() {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&enter_with<kStackTop, kMain>));
}

void start_leader() {
    noc::start(noc::User::Leader);
    lead();
}

void start_unpacker() {
    serve(Role::Unpacker);
}

void start_writer() {
    noc::start(noc::User::Writer);
    serve(Role::Writer);
}

void start_courier() {
    noc::start(noc::User::Courier);
    run_errands();
}

void start_feeder() {
    noc::start(noc::User::Feeder);
    if (kIsBlackhole) {
        word_at(kBlackholeDstClockGating) = 0;
    }
    auto& vectors = *at<volatile ResetVectors>(kIsBlackhole ? kBlackholeResetVectors : kWormholeResetVectors);
    vectors.trisc[0] = entry<kTriscStackTop, start_unpacker>();
    vectors.trisc[1] = entry<kLeaderStack + kLeaderStackBytes, start_leader>();
    vectors.trisc[2] = entry<kTriscStackTop, start_writer>();
    vectors.ncrisc = entry<kMoverStackTop, start_courier>();
    vectors.ncrisc_enable = 1;
    vectors.trisc_enables = 0b111;
    if (kIsBlackhole) {
        settle(vectors.trisc_enables);
    } else {
        // These lie in another unit than kSoftReset. Three more stores push them out of the queue (MemoryOrdering.md).
        for (uint32_t store = 0; store < 3; ++store) {
            vectors.trisc_enables = 0b111;
        }
    }
    word_at(kSoftReset) = setup().has_courier != 0 ? 0 : kHoldNcrisc;
    serve(Role::Feeder);
}

}  // namespace

extern "C" [[gnu::naked, gnu::section(".text.enter")]] void enter() {
    asm volatile("li sp, %0; j %1" : : "i"(kMoverStackTop), "i"(start_feeder));
}

}  // namespace npu::tensix::device
