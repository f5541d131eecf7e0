// The ioctls' checks and answers.
#include "sim/tensix/board/driver.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>
#include <utility>

namespace npu::sim::tensix {
namespace {

constexpr uint16_t kVendor = 0x1E52;
constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint64_t kUncachedWindows = uint64_t{6} << 36;
constexpr uint64_t kCombiningWindows = uint64_t{7} << 36;
constexpr size_t kNocRegions = 16;  // Of the PCIe tile's outbound translation, one for each pin.
constexpr uint32_t kLargestCoordinate = 63;
constexpr uint32_t kLocks = 64;

struct WindowKind {
    uint32_t count;
    uint64_t bytes;
};
// Without the one window that the driver keeps for itself.
constexpr WindowKind kBlackholeWindows[] = {{201, 2 * kMebibyte}, {8, 4096 * kMebibyte}};
constexpr WindowKind kWormholeWindows[] = {{156, kMebibyte}, {10, 2 * kMebibyte}, {19, 16 * kMebibyte}};

struct Identity {
    uint16_t device;
    uint16_t subsystem;
};

Identity identity_of(Card card) {
    switch (card) {
    case Card::P100a: return {0xB140, 0x43};
    case Card::P150: return {0xB140, 0x40};
    case Card::N150: return {0x401E, 0x18};
    case Card::N300: return {0x401E, 0x14};
    case Card::Grayskull: return {0xFACA, 0x03};
    default: return {0x7E57, 0};
    }
}

template <class Arguments>
concept Answered = requires { typename Arguments::Answer; };

// A request, and room for the whole of its answer.
template <class Arguments>
struct Exchange : Arguments {
    Arguments::Answer answer;
};

template <class Arguments>
Arguments::Answer& answer_of(Arguments& arguments) {
    return static_cast<Exchange<Arguments>&>(arguments).answer;
}

}  // namespace

Driver::Driver(Chip& chip) : chip_(chip) {
    using Kinds = std::span<const WindowKind>;
    uint64_t offset = 0;
    for (const WindowKind& kind : chip.architecture().blackhole ? Kinds(kBlackholeWindows) : Kinds(kWormholeWindows)) {
        for (uint32_t i = 0; i < kind.count; ++i) {
            windows_.push_back({kind.bytes, offset});
            offset += kind.bytes;
        }
    }
}

int Driver::open() {
    return std::exchange(open_, true) ? -EBUSY : 0;
}

void Driver::close() {
    if (!restored_ && (cleanup_ || pinned_at_reset_)) {
        chip_.fail("the host: hazard: closing makes the driver write to a chip that is not restored after its reset");
    } else if (cleanup_) {
        const auto value = static_cast<uint32_t>(cleanup_->value);
        chip_.write(cleanup_->noc, pack_coordinates(cleanup_->x, cleanup_->y), cleanup_->address,
                    std::as_bytes(std::span(&value, 1)));
    }
    cleanup_.reset();
    pinned_at_reset_ = false;
    locks_ = 0;
    release_all();
    open_ = false;
}

void Driver::release_all() {
    for (Window& window : windows_) {
        window.allocated = false;
        window.aim.reset();
    }
    pins_.clear();
    chip_.pins().clear();
}

// An older driver lacks the later requests. The versions at which they came are approximate.
bool Driver::knows(uint32_t request) const {
    const DriverVersion version = chip_.options().driver;
    const auto since = [&](int major, int minor) {
        return std::tie(version.major, version.minor) >= std::tie(major, minor);
    };
    if (request >= requests::kPower) {
        return since(2, 6);
    }
    if (request == requests::kCleanup) {
        return since(2, 2);
    }
    return request < requests::kUnpin || since(1, 34);
}

template <class Arguments>
int Driver::call(int (Driver::*handler)(Arguments&), void* argument) {
    if constexpr (Answered<Arguments>) {
        Exchange<Arguments> exchange{};
        Arguments& arguments = exchange;
        std::memcpy(&arguments, argument, sizeof arguments);
        const int result = (this->*handler)(arguments);
        std::byte* answer = static_cast<std::byte*>(argument) + sizeof arguments;
        std::memset(answer, 0, arguments.answer_bytes);
        std::memcpy(answer, &exchange.answer, std::min<size_t>(arguments.answer_bytes, sizeof exchange.answer));
        return result;
    } else {
        Arguments arguments;
        std::memcpy(&arguments, argument, sizeof arguments);
        const int result = (this->*handler)(arguments);
        if constexpr (std::is_same_v<Arguments, requests::AllocateWindow>) {
            std::memcpy(argument, &arguments, sizeof arguments);
        }
        return result;
    }
}

int Driver::ioctl(uint32_t request, void* argument) {
    if (!open_ || argument == nullptr) {
        return open_ ? -EFAULT : -EBADF;
    }
    if (request == requests::kDeviceInformation) {
        return call(&Driver::describe_device, argument);
    }
    if (request == requests::kDriverInformation) {
        return call(&Driver::describe_driver, argument);
    }
    if (chip_.options().card == Card::Grayskull || chip_.options().card == Card::Unknown || !knows(request)) {
        return -EINVAL;
    }
    if (resetting_ && request != requests::kReset) {
        return -ENODEV;
    }
    switch (request) {
    case requests::kReset: return call(&Driver::reset, argument);
    case requests::kPin: return call(&Driver::pin, argument);
    case requests::kLock: return call(&Driver::lock, argument);
    case requests::kUnpin: return call(&Driver::unpin, argument);
    case requests::kAllocateWindow: return call(&Driver::allocate_window, argument);
    case requests::kFreeWindow: return call(&Driver::free_window, argument);
    case requests::kConfigureWindow: return call(&Driver::configure_window, argument);
    case requests::kCleanup: return call(&Driver::set_cleanup, argument);
    case requests::kPower: return call(&Driver::set_power, argument);
    default: return -EINVAL;
    }
}

int Driver::describe_device(requests::DeviceInformation& arguments) {
    auto& answer = answer_of(arguments);
    const Identity identity = identity_of(chip_.options().card);
    answer = {sizeof answer, kVendor, identity.device, kVendor, identity.subsystem, 1 << 8, 28, 0, 0};
    return 0;
}

int Driver::describe_driver(requests::DriverInformation& arguments) {
    auto& answer = answer_of(arguments);
    const DriverVersion version = chip_.options().driver;
    answer = {sizeof answer, version.major >= 2 ? 2U : 1U, version.major, version.minor, version.patch, 0};
    return 0;
}

int Driver::reset(requests::Reset& arguments) {
    using Reset = requests::Reset;
    if (arguments.kind >= Reset::kByUser && arguments.kind <= Reset::kChipAndBoard) {
        return start_reset(arguments);
    }
    if (arguments.kind != Reset::kAfterReset && arguments.kind != Reset::kRestore) {
        return -EINVAL;
    }
    const bool finishes = arguments.kind == Reset::kAfterReset;
    finishes_ += finishes ? 1 : 0;
    const bool is_back = finishes_ + (finishes ? 0 : 1) > chip_.options().early_finishes;
    const bool restores = !finishes || std::exchange(resetting_, false);
    restored_ = restored_ || (restores && is_back);
    answer_of(arguments) = {sizeof(Reset::Answer), is_back ? 0U : 1U};
    return 0;
}

int Driver::start_reset(requests::Reset& arguments) {
    const Options& options = chip_.options();
    if (++starts_ <= options.refused_resets) {
        return -EBUSY;
    }
    const bool fails = starts_ - options.refused_resets <= options.failed_resets;
    resetting_ = true;
    pinned_at_reset_ = !pins_.empty();
    release_all();
    if (!fails) {
        restored_ = false;
        chip_.reset();
    }
    answer_of(arguments) = {sizeof(requests::Reset::Answer), fails ? 1U : 0U};
    return 0;
}

int Driver::lock(requests::Lock& arguments) {
    using Lock = requests::Lock;
    if (arguments.index >= kLocks || arguments.action > Lock::kTest) {  // waiting for a lock is not modelled
        return -EINVAL;
    }
    const uint64_t bit = uint64_t{1} << arguments.index;
    const bool is_own = (locks_ & bit) != 0;
    const bool is_held = is_own || (chip_.options().foreign_locks & bit) != 0;
    uint8_t& value = answer_of(arguments).value;
    if (arguments.action == Lock::kAcquire) {
        value = is_held ? 0 : 1;
        locks_ |= is_held ? 0 : bit;
    } else if (arguments.action == Lock::kRelease) {
        value = is_own ? 1 : 0;
        locks_ &= ~bit;
    } else {
        value = (is_own ? 1 : 0) | (is_held ? 2 : 0);
    }
    return 0;
}

int Driver::pin(requests::Pin& arguments) {
    using Request = requests::Pin;
    const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    if ((arguments.flags & ~(Request::kContiguous | Request::kForNoc | Request::kFromTop)) != 0 ||
        arguments.virtual_address % page != 0 || arguments.bytes % page != 0 || arguments.bytes == 0 ||
        (!chip_.options().iommu && arguments.bytes > page)) {
        return -EINVAL;
    }
    if (std::ranges::any_of(pins_, [&](const Pin& pin) {
            return pin.virtual_address == arguments.virtual_address && pin.bytes == arguments.bytes;
        })) {
        return -EEXIST;
    }
    uint64_t noc_address = 0;
    if ((arguments.flags & (Request::kForNoc | Request::kFromTop)) != 0) {
        const Architecture& architecture = chip_.architecture();
        noc_address = architecture.host_base;
        for (const auto& [start, bytes] : chip_.pins()) {
            noc_address = start - noc_address >= arguments.bytes ? noc_address : start + bytes.size();
        }
        if (chip_.pins().size() == kNocRegions ||
            arguments.bytes > architecture.host_base + architecture.host_bytes - noc_address) {
            return -ENOMEM;
        }
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the ioctl passes its pointer as a number.
        chip_.pins()[noc_address] = {reinterpret_cast<uint8_t*>(arguments.virtual_address), arguments.bytes};
    }
    pins_.push_back({arguments.virtual_address, arguments.bytes, noc_address});
    answer_of(arguments) = {arguments.virtual_address, noc_address};
    return 0;
}

int Driver::unpin(requests::Unpin& arguments) {
    const auto found = std::ranges::find_if(pins_, [&](const Pin& pin) {
        return pin.virtual_address == arguments.virtual_address && pin.bytes == arguments.bytes;
    });
    if (found == pins_.end() || arguments.unused != 0) {
        return -EINVAL;
    }
    chip_.pins().erase(found->noc_address);
    pins_.erase(found);
    return 0;
}

int Driver::allocate_window(requests::AllocateWindow& arguments) {
    if (std::ranges::find(windows_, arguments.bytes, &Window::bytes) == windows_.end()) {
        return -EINVAL;
    }
    const auto found = std::ranges::find_if(
        windows_, [&](const Window& window) { return window.bytes == arguments.bytes && !window.allocated; });
    if (found == windows_.end()) {
        return -ENOMEM;
    }
    found->allocated = true;
    arguments.id = static_cast<uint32_t>(found - windows_.begin());
    arguments.uncached_offset = kUncachedWindows + found->offset;
    arguments.combining_offset = kCombiningWindows + found->offset;
    return 0;
}

int Driver::free_window(requests::FreeWindow& arguments) {
    if (arguments.id >= windows_.size() || !windows_[arguments.id].allocated) {
        return arguments.id >= windows_.size() ? -EINVAL : -EPERM;
    }
    windows_[arguments.id].allocated = false;
    windows_[arguments.id].aim.reset();
    return 0;
}

int Driver::configure_window(requests::ConfigureWindow& arguments) {
    if (arguments.id >= windows_.size() || !windows_[arguments.id].allocated) {
        return arguments.id >= windows_.size() ? -EINVAL : -EPERM;
    }
    Window& window = windows_[arguments.id];
    // A window for multicasts is the driver's to give, but is not modelled.
    if (arguments.address % window.bytes != 0 || arguments.noc >= kNocs || arguments.multicast != 0 ||
        std::max(arguments.x, arguments.y) > kLargestCoordinate) {
        return -EINVAL;
    }
    window.aim = arguments;
    return 0;
}

int Driver::set_cleanup(requests::Cleanup& arguments) {
    if (arguments.bytes != sizeof arguments || arguments.flags != 0 || arguments.enabled > 1 ||
        arguments.address % 4 != 0 || arguments.noc >= kNocs ||
        std::max(arguments.x, arguments.y) > kLargestCoordinate) {
        return -EINVAL;
    }
    cleanup_ = arguments.enabled != 0 ? std::optional(arguments) : std::nullopt;
    return 0;
}

// The clock is always at its top.
int Driver::set_power(requests::Power& arguments) {
    const bool valid = arguments.bytes == sizeof arguments && arguments.flags == 0 && arguments.unused == 0 &&
                       arguments.counts / 16U <= std::size(arguments.levels);
    return valid && chip_.options().knows_power ? 0 : -EINVAL;
}

std::optional<Driver::Spot> Driver::locate(uint64_t offset, size_t bytes) {
    if (!restored_) {
        chip_.fail("the host: hazard: it uses a chip that is not restored after its reset");
        return std::nullopt;
    }
    const uint64_t own = offset - (offset >= kCombiningWindows ? kCombiningWindows : kUncachedWindows);
    const Window& window = *std::prev(std::ranges::upper_bound(windows_, own, {}, &Window::offset));
    if (window.aim && own - window.offset < window.bytes && bytes <= window.bytes - (own - window.offset)) {
        return Spot{window.aim->noc, pack_coordinates(window.aim->x, window.aim->y),
                    window.aim->address + own - window.offset};
    }
    chip_.fail(fmt::format("the host: refused: {} bytes at offset {:#x} are in no configured window", bytes, offset));
    return std::nullopt;
}

void Driver::read(uint64_t offset, std::span<std::byte> bytes) {
    if (bytes.empty()) {
        return;
    }
    if (const std::optional<Spot> spot = locate(offset, bytes.size())) {
        chip_.read(spot->noc, spot->coordinates, spot->address, bytes);
    } else {
        std::ranges::fill(bytes, std::byte{0xFF});
    }
}

void Driver::write(uint64_t offset, std::span<const std::byte> bytes) {
    if (bytes.empty()) {
        return;
    }
    if (const std::optional<Spot> spot = locate(offset, bytes.size())) {
        chip_.write(spot->noc, spot->coordinates, spot->address, bytes);
    }
}

}  // namespace npu::sim::tensix
