// The port to a card, through tt-kmd.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <system_error>

#include "runtime/error.h"
#include "runtime/text.h"
#include "targets/tensix/card/port.h"
#include "targets/tensix/card/protocol.h"

namespace npu::tensix {
namespace {

class DevicePort final : public Port {
public:
    explicit DevicePort(std::filesystem::path node) : node_(std::move(node)) {
        if (const int error = open()) {
            throw std::system_error(error, std::generic_category());
        }
        if (kmd::DeviceInformation card; Port::control(card) == 0) {
            pci_device_ =
                fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}", card.domain, card.bus_slot_function >> 8,
                            card.bus_slot_function >> 3 & 0x1F, card.bus_slot_function & 7);
        }
    }
    ~DevicePort() override { close(); }

    [[nodiscard]] std::string_view transport() const override { return "chip"; }

    int control(uint32_t request, void* argument) override {
        return ioctl(descriptor_, request, argument) == 0 ? 0 : errno;
    }

    void map(uint64_t offset, uint64_t size) override {
        void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, static_cast<off_t>(offset));
        if (start == MAP_FAILED) {
            throw Error("can't map a window of {}: {}", node_.string(), last_system_error());
        }
        windows_[offset] = {static_cast<std::byte*>(start), size};
    }

    // Neither uses memcpy on the window: it may touch a byte twice, or at an alignment that device memory forbids.
    void read(uint64_t offset, Bytes data) override {
        const auto* from = reinterpret_cast<const volatile uint32_t*>(find(offset, data.size()));
        for (size_t done = 0; done < data.size(); done += sizeof(uint32_t)) {
            const uint32_t word = *from++;
            std::memcpy(&data[done], &word, sizeof(word));
        }
    }

    void write(uint64_t offset, ConstBytes data) override {
        std::byte* to = find(offset, data.size());
        size_t done = 0;
        for (; done < data.size() && (offset + done) % sizeof(uint32_t) != 0; ++done) {
            store<uint8_t>(to, data, done);
        }
        for (; data.size() - done >= sizeof(uint32_t); done += sizeof(uint32_t)) {
            store<uint32_t>(to, data, done);
        }
        for (; done < data.size(); ++done) {
            store<uint8_t>(to, data, done);
        }
        drain_stores();
    }

    bool is_in_reset() override { return shows_reset(pci_device_); }

    bool reopen() override {
        close();
        return open() == 0;
    }

private:
    template <class Unit>
    static void store(std::byte* window, ConstBytes data, size_t place) {
        Unit unit = 0;
        std::memcpy(&unit, &data[place], sizeof(unit));
        *reinterpret_cast<volatile Unit*>(window + place) = unit;
    }

    /// Empties the processor's write-combining buffers.
    static void drain_stores() {
#if defined(__x86_64__)
        asm volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
        asm volatile("dsb st" ::: "memory");
#else
        __sync_synchronize();
#endif
    }

    int open() {
        // O_APPEND tells the driver that we ask for power ourselves, and O_NONBLOCK not to wait for another user.
        descriptor_ = ::open(node_.c_str(), O_RDWR | O_CLOEXEC | O_APPEND | O_NONBLOCK);
        if (descriptor_ < 0) {
            return errno == EAGAIN ? EBUSY : errno;
        }
        // The bus takes the driver's lock, which can't be asked for during a reset. This one can, but holds only for
        // this node, and each container has its own. O_EXCL would keep monitors such as tt-smi out too.
        if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            close();
            return EBUSY;
        }
        return 0;
    }

    void close() {
        for (const auto& [offset, window] : windows_) {
            munmap(window.data(), window.size());
        }
        windows_.clear();
        if (descriptor_ >= 0) {
            ::close(descriptor_);
        }
        descriptor_ = -1;
    }

    [[nodiscard]] std::byte* find(uint64_t offset, size_t size) const {
        const auto window = windows_.lower_bound(offset);
        if (window == windows_.end() || offset - window->first + size > window->second.size()) {
            throw Error("no window of {} is mapped at {:#x}", node_.string(), offset);
        }
        return window->second.data() + (offset - window->first);
    }

    std::filesystem::path node_;
    std::filesystem::path pci_device_;
    int descriptor_ = -1;
    std::map<uint64_t, Bytes, std::greater<>> windows_;  // by offset, the highest first
};

}  // namespace

// The mark is the bit for parity errors in the PCI command register: tt-kmd's pcie.c.
bool shows_reset(const std::filesystem::path& pci_device) {
    constexpr int kCommandRegister = 4;
    constexpr int kMark = 1 << 6;
    std::ifstream configuration;
    configuration.rdbuf()->pubsetbuf(nullptr, 0);  // no other register is to be read
    configuration.open(pci_device / "config", std::ios::binary);
    const int command = configuration.seekg(kCommandRegister).get();
    return !configuration || (command & kMark) != 0;
}

std::unique_ptr<Port> open_device_port(const std::filesystem::path& node) {
    return std::make_unique<DevicePort>(node);
}

}  // namespace npu::tensix
