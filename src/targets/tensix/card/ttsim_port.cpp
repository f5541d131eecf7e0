// The port to the vendor's simulator. That is a bare PCI device, so this does the little that we ask of tt-kmd.
#include <array>
#include <cerrno>
#include <cstring>

#include "runtime/error.h"
#include "targets/tensix/card/port.h"
#include "targets/tensix/card/protocol.h"
#include "targets/tensix/card/ttsim_process.h"

namespace npu::tensix {
namespace {

/// It interprets every running RISC-V in every cycle.
constexpr uint32_t kCyclesPerTurn = 500;

// From tt-isa-documentation, PCIExpressTile/TLBs.md and README.md of each chip. Window i is the i-th of BAR 0.
constexpr uint32_t kIdentityRegister = 0x00, kBarRegister = 0x10, kBarFlags = 0xF;
constexpr uint64_t kWindowRegisters = 0x1FC00000;
constexpr uint32_t kWindowCount = 156;
/// The NoC addresses of the host's bus address 0.
constexpr uint64_t kBlackholeHost = uint64_t{4} << 58, kWormholeHost = uint64_t{8} << 32;

class TtsimPort final : public Port {
public:
    explicit TtsimPort(std::filesystem::path library) : library_(std::move(library)) { start(); }

    [[nodiscard]] std::string_view transport() const override { return "ttsim"; }

    int control(uint32_t request, void* argument) override {
        switch (request) {
        case kmd::DeviceInformation::kRequest: return answer(*static_cast<kmd::DeviceInformation*>(argument));
        case kmd::DriverInformation::kRequest: return answer(*static_cast<kmd::DriverInformation*>(argument));
        case kmd::PinPages::kRequest: return answer(*static_cast<kmd::PinPages*>(argument));
        case kmd::AllocateWindow::kRequest: return answer(*static_cast<kmd::AllocateWindow*>(argument));
        case kmd::AimWindow::kRequest: return answer(*static_cast<kmd::AimWindow*>(argument));
        case kmd::Lock::kRequest: static_cast<kmd::Lock*>(argument)->is_taken = 1; return 0;
        case kmd::UnpinPages::kRequest: pinned_ = {}; return 0;
        case kmd::Reset::kRequest:  // `reopen` starts a new chip
        case kmd::WriteAtClose::kRequest:
        case kmd::PowerUp::kRequest: return 0;
        default: return ENOTTY;
        }
    }

    void read(uint64_t offset, Bytes data) override { process_->read(bar_ + offset, data); }
    void write(uint64_t offset, ConstBytes data) override { process_->write(bar_ + offset, data); }

    bool advance() override {
        bool has_strayed = false;
        process_->clock(kCyclesPerTurn, [&](uint64_t address, ConstBytes data) {
            if (address > pinned_.size() || data.size() > pinned_.size() - address) {
                has_strayed = true;
            } else {
                std::memcpy(pinned_.data() + address, data.data(), data.size());
            }
        });
        if (has_strayed) {
            throw Error("a core wrote to host memory that is not pinned");
        }
        return true;
    }

    [[nodiscard]] uint64_t cycles_per_turn() const override { return kCyclesPerTurn; }

    bool reopen() override {
        start();
        return true;
    }

private:
    void start() {
        process_ = std::make_unique<TtsimProcess>(library_);
        windows_ = 0;
        pinned_ = {};
        identity_ = process_->read_configuration(kIdentityRegister);
        bar_ = process_->read_configuration(kBarRegister) & ~kBarFlags;
        bar_ |= uint64_t{process_->read_configuration(kBarRegister + sizeof(uint32_t))} << 32;
    }

    [[nodiscard]] bool is_blackhole() const { return identity_ >> 16 == kmd::kBlackhole; }

    int answer(kmd::DeviceInformation& information) const {
        information.vendor = static_cast<uint16_t>(identity_);
        information.device = static_cast<uint16_t>(identity_ >> 16);
        return 0;
    }

    static int answer(kmd::DriverInformation& information) {
        information.major = 2;
        information.minor = 10;
        return 0;
    }

    int answer(kmd::PinPages& pages) {
        pinned_ = {reinterpret_cast<std::byte*>(pages.address), pages.size};  // NOLINT(performance-no-int-to-ptr)
        pages.noc_address = is_blackhole() ? kBlackholeHost : kWormholeHost;
        return 0;
    }

    int answer(kmd::AllocateWindow& window) {
        if (windows_ == kWindowCount) {
            return ENOMEM;
        }
        window.id = windows_++;
        window.uncached_offset = window.combining_offset = window.id * window.size;
        return 0;
    }

    int answer(const kmd::AimWindow& aim) {
        const uint64_t tile = aim.x | uint64_t{aim.y} << 6;
        const auto ordering = static_cast<uint64_t>(aim.ordering);
        const uint64_t low =
            is_blackhole() ? aim.address >> 21 | tile << 43 : aim.address >> 20 | tile << 16 | ordering << 42;
        const std::array<uint32_t, 3> words = {static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32),
                                               static_cast<uint32_t>(ordering << 6)};
        const size_t count = is_blackhole() ? 3 : 2;
        for (size_t index = 0; index < count; ++index) {
            write(kWindowRegisters + (aim.id * count + index) * sizeof(uint32_t),
                  std::as_bytes(std::span(&words[index], 1)));
        }
        return 0;
    }

    std::filesystem::path library_;
    std::unique_ptr<TtsimProcess> process_;
    uint32_t identity_ = 0;
    uint64_t bar_ = 0;
    uint32_t windows_ = 0;
    Bytes pinned_;
};

}  // namespace

std::unique_ptr<Port> open_ttsim_port(const std::filesystem::path& library) {
    return std::make_unique<TtsimPort>(library);
}

}  // namespace npu::tensix
