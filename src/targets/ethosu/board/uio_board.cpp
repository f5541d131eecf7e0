// The registers and the interrupt come through Linux's uio_pdrv_genirq, and the two windows through /dev/mem.
//
// User space cannot switch a clock. That driver holds a runtime-PM reference while its node is open or mapped, so the
// node is open only while the NPU is awake, and the NPU's power domain does the rest.
#include "targets/ethosu/board/uio_board.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include <atomic>
#include <cerrno>

#include "runtime/descriptor.h"
#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/text.h"
#include "targets/ethosu/board/device_tree.h"
#include "targets/ethosu/driver/mapping.h"
#include "targets/ethosu/driver/registers.h"

namespace npu::ethosu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUioDriver = "uio_pdrv_genirq";

/// Completes earlier accesses to device memory, which an ordinary fence does not order on arm64.
void finish_accesses() {
#if defined(__aarch64__)
    asm volatile("dsb sy" ::: "memory");
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

Descriptor open_node(const fs::path& path, int flags) {
    Descriptor node(open(path.c_str(), flags | O_CLOEXEC));
    if (!node.is_open()) {
        throw Error("cannot open {}: {}; the user-space driver needs root", path.string(), last_system_error());
    }
    return node;
}

/// The folder in sysfs that Linux made for the node.
fs::path platform_device_of(const NpuNode& npu, const fs::path& sys) {
    const fs::path node = sys / "firmware/devicetree/base" / fs::path(npu.path).relative_path();
    std::error_code ignored;
    for (const fs::directory_entry& device : fs::directory_iterator(sys / "bus/platform/devices", ignored)) {
        if (fs::equivalent(device.path() / "of_node", node, ignored)) {
            return device.path();
        }
    }
    throw Error("Linux has no device for {}; boot with the device tree that describes it", npu.path);
}

/// Such as uio0.
fs::path uio_name_of(const fs::path& device) {
    std::error_code ignored;
    const fs::path driver = fs::read_symlink(device / "driver", ignored).filename();
    if (!driver.empty() && driver != kUioDriver) {
        throw Error("the kernel's driver '{}' has the NPU; use it as ETHOSU0, or write {} to {} and bind it to {}",
                    driver.string(), device.filename().string(), (device / "driver/unbind").string(), kUioDriver);
    }
    const fs::directory_iterator names(device / "uio", ignored);
    if (driver.empty() || names == fs::directory_iterator()) {
        throw Error("{} is not bound to {}; docs/ethos-u-driver.md says how to bind it", device.string(), kUioDriver);
    }
    return names->path().filename();
}

/// A range that need not start on a page.
class PhysicalMapping {
public:
    PhysicalMapping() = default;
    /// `offset` is where the range's first page lies in the node.
    PhysicalMapping(const PhysicalRange& range, const Descriptor& node, uint64_t offset, std::string_view what)
        : pages_(range.address % page_bytes() + range.size, MAP_SHARED, node.number(), offset) {
        if (pages_.bytes().empty()) {
            const char* cure = errno == EPERM ? "; unbind the driver that claims it, or boot with iomem=relaxed" : "";
            throw Error("cannot map the NPU's {} at {:#x}: {}{}", what, range.address, last_system_error(), cure);
        }
        window_ = {range.address, pages_.bytes().last(range.size)};
    }

    [[nodiscard]] const Window& window() const { return window_; }

private:
    Mapping pages_;
    Window window_;
};

PhysicalMapping map_memory(const std::optional<PhysicalRange>& range, const fs::path& dev, std::string_view what) {
    if (!range) {
        return {};
    }
    // O_SYNC asks for no caching, since the NPU does not see the CPU's caches.
    return {*range, open_node(dev / "mem", O_RDWR | O_SYNC), range->address / page_bytes() * page_bytes(), what};
}

Descriptor claim(const fs::path& device) {
    Descriptor lock = open_node(device, O_RDONLY | O_DIRECTORY);
    if (flock(lock.number(), LOCK_EX | LOCK_NB) != 0) {
        throw Error("another process drives {}; reach it as ETHOSU0@server", device.string());
    }
    return lock;
}

class UioBoard final : public Board {
public:
    UioBoard(const NpuNode& npu, const fs::path& device, const fs::path& dev, const fs::path& name)
        : path_(dev / name),
          product_(npu.product),
          register_range_{npu.registers.address, registers::kBytes},
          claim_(claim(device)),
          dram_(map_memory(npu.reserved_memory, dev, "reserved memory")),
          sram_(map_memory(npu.sram, dev, "SRAM")) {}

    void set_power(bool is_on) override {
        registers_ = {};
        node_ = {};
        if (is_on) {
            Descriptor node = open_node(path_, O_RDWR | O_NONBLOCK);
            registers_ = PhysicalMapping(register_range_, node, 0, "registers");  // UIO's first map is the first `reg`
            node_ = std::move(node);
        }
    }

    uint32_t read(uint32_t offset) override {
        const uint32_t value = register_at(offset);
        finish_accesses();
        return value;
    }

    void write(uint32_t offset, uint32_t value) override {
        finish_accesses();
        register_at(offset) = value;
    }

    bool wait_for_interrupt(std::chrono::milliseconds time) override {
        // The kernel masks the line at each interrupt. Writing 1 unmasks it, and reading takes the count so far.
        uint32_t word = 1;
        if (::write(node_.number(), &word, sizeof(word)) != sizeof(word)) {
            throw Error("cannot unmask the interrupt of {}: {}", path_.string(), last_system_error());
        }
        pollfd request{node_.number(), POLLIN, 0};
        const int ready = poll(&request, 1, static_cast<int>(time.count()));
        if (ready > 0 && ::read(node_.number(), &word, sizeof(word)) != sizeof(word)) {
            throw Error("cannot take the interrupt of {}: {}", path_.string(), last_system_error());
        }
        return ready != 0;  // after a signal, the time has not passed
    }

    [[nodiscard]] Window dram() const override { return dram_.window(); }
    [[nodiscard]] Window sram() const override { return sram_.window(); }
    [[nodiscard]] std::optional<Product> declared_product() const override { return product_; }

private:
    [[nodiscard]] volatile uint32_t& register_at(uint32_t offset) const {
        const Bytes bytes = registers_.window().bytes;
        if (offset >= bytes.size()) {
            throw Error("register {:#x} cannot be reached: the NPU is off, or has none there", offset);
        }
        return reinterpret_cast<volatile uint32_t*>(bytes.data())[offset / sizeof(uint32_t)];
    }

    fs::path path_;
    Product product_;
    PhysicalRange register_range_;
    Descriptor claim_;
    PhysicalMapping dram_;
    PhysicalMapping sram_;
    Descriptor node_;
    PhysicalMapping registers_;
};

}  // namespace

std::unique_ptr<Board> open_uio_board(const BoardPaths& paths) {
    const NpuNode npu = find_npu(paths.device_tree);
    const fs::path device = platform_device_of(npu, paths.sys);
    const fs::path name = uio_name_of(device);
    if (!npu.reserved_memory) {
        throw Error(
            "in the device tree, the property 'memory-region' of {} is missing; docs/ethos-u-driver.md shows "
            "how to reserve memory for the NPU",
            npu.path);
    }
    return std::make_unique<UioBoard>(npu, device, paths.dev, name);
}

}  // namespace npu::ethosu
