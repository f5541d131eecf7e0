// Identifies a card, aims windows at its tiles, reads its telemetry and resets it.
#include "targets/tensix/card/bus.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "program/sizes.h"
#include "runtime/error.h"
#include "targets/tensix/card/protocol.h"
#include "targets/tensix/device/firmware/registers.h"

namespace npu::tensix {
namespace {

using namespace std::chrono_literals;

/// The first release with all the ioctls of protocol.h.
constexpr std::pair<uint8_t, uint8_t> kLeastDriver = {2, 6};
constexpr uint64_t kWord = sizeof(uint32_t);
constexpr uint64_t kPage = uint64_t{1} << device::kPageShift;
/// A longer write is worth a write-combined window, and the read that then has to wait for it.
constexpr size_t kShortWrite = 64;

/// A card leaves the bus for a while, and then trains its DRAM again. tt-kmd's tools/reset.c names these times.
constexpr auto kResetPause = 2s;
constexpr auto kLookPause = 100ms;
constexpr uint32_t kMostLooks = 50, kMostStarts = 2, kMostFinishes = 10;

/// The ARC as the NoC sees it, from tt-kmd's blackhole.c and wormhole.c. Two of its registers point into its memory: at
/// a directory of tags, and at their values.
struct Arc {
    Tile tile;
    uint64_t base;
    uint32_t directory_pointer;
    uint32_t values_pointer;
};
constexpr Arc kBlackholeArc = {{8, 0}, 0, 0x80030434, 0x80030430};
constexpr Arc kWormholeArc = {{0, 10}, uint64_t{8} << 32, 0x800301D0, 0x800301D4};
constexpr uint32_t kArcMemory = 0x10000000, kArcMemoryBytes = 512 << 10;
constexpr uint32_t kMostTags = 1024;

struct DirectoryHeader {
    uint32_t version;
    uint32_t count;
};

struct DirectoryEntry {
    uint16_t tag;
    uint16_t index;
};

bool is_in_arc_memory(uint64_t address, uint64_t bytes) {
    return address % kWord == 0 && address >= kArcMemory && address + bytes <= kArcMemory + kArcMemoryBytes;
}

template <class Request>
Request ask(Port& port, std::string_view what, Request request = {}) {
    if (const int error = port.control(request)) {
        throw Error("the driver refused to {}: {}; see dmesg", what, std::generic_category().message(error));
    }
    return request;
}

Error reset_error(std::string_view cause) {
    return Error("the card can't be reset: {}; try tt-smi -r, or else a reboot", cause);
}

Chip identify(Port& port) {
    const auto card = ask<kmd::DeviceInformation>(port, "name the card");
    if (card.vendor == kmd::kVendor && card.device == kmd::kGrayskull) {
        throw Error("this card is a Grayskull, which is not supported; Wormhole and Blackhole cards are");
    }
    if (card.vendor != kmd::kVendor || (card.device != kmd::kBlackhole && card.device != kmd::kWormhole)) {
        throw Error("this card is unknown, with the PCI id {:04x}:{:04x}; Wormhole and Blackhole cards are supported",
                    card.vendor, card.device);
    }
    // An old driver leaves its release at zero, or does not know the question.
    kmd::DriverInformation driver;
    if (port.control(driver) != 0 || std::pair(driver.major, driver.minor) < kLeastDriver) {
        throw Error("the driver is too old: tt-kmd {}; install tt-kmd {}.{} or later",
                    driver.major == 0 ? "of an unknown release"
                                      : fmt::format("{}.{}.{}", driver.major, driver.minor, driver.patch),
                    kLeastDriver.first, kLeastDriver.second);
    }
    return card.device == kmd::kBlackhole ? Chip::Blackhole : Chip::Wormhole;
}

/// Calls `visit(bank, address in its tile, bytes done, bytes)` for each page that a range touches.
template <class Visit>
void for_each_page(const Floorplan& plan, uint64_t address, size_t size, Visit visit) {
    for (size_t done = 0; done < size;) {
        const uint64_t page = (address + done) / kPage;
        const uint64_t within = (address + done) % kPage;
        const uint64_t stripe = page / plan.banks.size();
        const size_t bank = device::bank_of(stripe, page % plan.banks.size(), plan.banks.size());
        const size_t piece = std::min<uint64_t>(size - done, kPage - within);
        visit(bank, plan.banks[bank].base + stripe * kPage + within, done, piece);
        done += piece;
    }
}

}  // namespace

Bus::Bus(std::unique_ptr<Port> port) : port_(std::move(port)), chip_(identify(*port_)) {
    if (claim()) {
        power_up();
        return;
    }
    report("a reset of the Tenstorrent card was left unfinished, and is finished now");
    finish_reset();
}

bool Bus::claim() {
    kmd::Lock lock;
    const int error = port_->control(lock);
    if (error == ENODEV) {
        return false;
    }
    if (error != 0) {
        throw Error("the driver refused to lock the card: {}; see dmesg", std::generic_category().message(error));
    }
    if (lock.is_taken == 0) {
        throw Error("another process holds the card, maybe in another container; end it, or use another card");
    }
    is_claimed_ = true;
    return true;
}

void Bus::power_up() {
    kmd::PowerUp request;
    const int error = port_->control(request);
    // The driver gives EINVAL if the firmware lacks the message: tt-kmd's blackhole.c and wormhole.c.
    if (error != 0 && error != EINVAL) {
        throw Error("the driver refused to power the card up: {}; see dmesg", std::generic_category().message(error));
    }
    if (error != 0 && !std::exchange(has_reported_power_, true)) {
        report(
            "the Tenstorrent card's firmware takes no request for power, so it may run slowly; update it with "
            "tt-flash");
    }
}

uint64_t Bus::window_bytes() const {
    return chip_ == Chip::Blackhole ? 2 << 20 : 1 << 20;  // the size that the chip has most windows of
}

uint64_t Bus::aim(Window& window, Tile tile, uint64_t address) {
    if (!is_claimed_) {
        throw Error("the card was lost in a reset; start the program again");
    }
    if (!window.id) {
        const auto lent = ask(*port_, "lend a window", kmd::AllocateWindow{.size = window_bytes()});
        window.offset = window.is_bulk ? lent.combining_offset : lent.uncached_offset;
        port_->map(window.offset, window_bytes());
        window.id = lent.id;
    }
    const uint64_t base = address - address % window_bytes();
    if (window.tile != tile || window.base != base) {
        window.tile.reset();
        ask(*port_, "aim a window",
            kmd::AimWindow{.id = *window.id,
                           .address = base,
                           .x = tile.x,
                           .y = tile.y,
                           .ordering = window.is_bulk ? kmd::Ordering::Relaxed : kmd::Ordering::Strict});
        window.tile = tile;
        window.base = base;
    }
    return window.offset + (address - base);
}

void Bus::read_through(Window& window, Tile tile, uint64_t address, Bytes data) {
    while (!data.empty()) {
        const uint64_t within = address % kWord;
        size_t piece = std::min<uint64_t>(data.size() / kWord * kWord, window_bytes() - address % window_bytes());
        if (within == 0 && piece != 0) {
            port_->read(aim(window, tile, address), data.first(piece));
        } else {
            std::array<std::byte, kWord> word = {};
            port_->read(aim(window, tile, address - within), word);
            piece = std::min<uint64_t>(data.size(), kWord - within);
            std::copy_n(word.begin() + static_cast<ptrdiff_t>(within), piece, data.begin());
        }
        address += piece;
        data = data.subspan(piece);
    }
}

void Bus::write_through(Window& window, Tile tile, uint64_t address, ConstBytes data) {
    while (!data.empty()) {
        size_t piece = std::min<uint64_t>(data.size() / kWord * kWord, window_bytes() - address % window_bytes());
        if (address % kWord == 0 && piece != 0) {
            port_->write(aim(window, tile, address), data.first(piece));
        } else {
            piece = std::min<uint64_t>(data.size(), kWord - address % kWord);
            write_part_of_word(window, tile, address, data.first(piece));
        }
        address += piece;
        data = data.subspan(piece);
    }
}

// The vendor's own driver never sends Wormhole less than a word, since its DRAM then gets wrong bytes.
void Bus::write_part_of_word(Window& window, Tile tile, uint64_t address, ConstBytes data) {
    if (chip_ == Chip::Blackhole) {
        port_->write(aim(window, tile, address), data);
        return;
    }
    const uint64_t offset = aim(window, tile, address - address % kWord);
    std::array<std::byte, kWord> word = {};
    port_->read(offset, word);
    std::ranges::copy(data, word.begin() + static_cast<ptrdiff_t>(address % kWord));
    port_->write(offset, word);
}

// PCIe lets no read pass a write, and the chip ends a write only when its tile has answered.
void Bus::flush(Window& window, Tile tile, uint64_t address) {
    std::byte last = {};
    read_through(window, tile, address, {&last, 1});
}

void Bus::read(Tile tile, uint64_t address, Bytes data) {
    read_through(registers_, tile, address, data);
}

void Bus::write(Tile tile, uint64_t address, ConstBytes data) {
    if (data.size() <= kShortWrite) {
        write_through(registers_, tile, address, data);
    } else {
        write_through(bulk_, tile, address, data);
        flush(bulk_, tile, address + data.size() - 1);
    }
}

void Bus::read_dram(const Floorplan& plan, uint64_t address, Bytes data) {
    for_each_page(plan, address, data.size(), [&](size_t bank, uint64_t place, size_t done, size_t piece) {
        read_through(banks_[bank], plan.banks[bank].ports[0], place, data.subspan(done, piece));
    });
}

void Bus::write_dram(const Floorplan& plan, uint64_t address, ConstBytes data) {
    for_each_page(plan, address, data.size(), [&](size_t bank, uint64_t place, size_t done, size_t piece) {
        write_through(banks_[bank], plan.banks[bank].ports[0], place, data.subspan(done, piece));
        if (done + piece == data.size()) {
            flush(banks_[bank], plan.banks[bank].ports[0], place + piece - 1);
        }
    });
}

Telemetry Bus::read_telemetry() {
    const Arc& arc = chip_ == Chip::Blackhole ? kBlackholeArc : kWormholeArc;
    const auto directory = load<uint32_t>(arc.tile, arc.base + arc.directory_pointer);
    const auto values = load<uint32_t>(arc.tile, arc.base + arc.values_pointer);
    const auto check = [&](bool is_sound) {
        if (!is_sound) {
            throw Error(
                "the card's firmware publishes no telemetry (its pointers are {:#x} and {:#x}); reset the card with "
                "tt-smi -r, or update the firmware with tt-flash",
                directory, values);
        }
    };
    check(is_in_arc_memory(directory, sizeof(DirectoryHeader)));
    const auto count = load<uint32_t>(arc.tile, arc.base + directory + offsetof(DirectoryHeader, count));
    const uint64_t entries = uint64_t{directory} + sizeof(DirectoryHeader);
    check(count <= kMostTags && is_in_arc_memory(entries, count * sizeof(DirectoryEntry)));
    Telemetry telemetry;
    for (uint32_t index = 0; index < count; ++index) {
        const auto entry = load<DirectoryEntry>(arc.tile, arc.base + entries + index * sizeof(DirectoryEntry));
        const uint64_t place = values + entry.index * kWord;
        check(is_in_arc_memory(place, kWord));
        telemetry.emplace(entry.tag, load<uint32_t>(arc.tile, arc.base + place));
    }
    return telemetry;
}

void Bus::hold_cores(const Floorplan& plan) {
    for (uint32_t index = 0; index < plan.core_count(); ++index) {
        store(plan.core(index), device::kSoftReset, device::kHoldAll);
    }
}

void Bus::pause(std::chrono::milliseconds time) const {
    if (is_real()) {
        std::this_thread::sleep_for(time);
    }
}

void Bus::reset_chip() {
    if (!is_claimed_ && !claim()) {
        finish_reset();
    }
    std::string cause;
    for (uint32_t attempt = 0; attempt < kMostStarts; ++attempt) {
        pause(attempt == 0 ? 0s : kResetPause);
        kmd::Reset start;
        if (const int error = port_->control(start)) {
            cause = "the driver refused: " + std::generic_category().message(error);
            continue;
        }
        finish_reset();  // also if it has failed, since the driver takes no other request until then
        if (start.has_failed == 0) {
            return;
        }
        cause = "the chip does not answer the driver";
    }
    throw reset_error(cause);
}

void Bus::finish_reset() {
    registers_ = {.is_bulk = false};
    bulk_ = {};
    std::ranges::fill(banks_, Window{});
    is_claimed_ = false;
    pause(kResetPause);
    for (uint32_t look = 0; look < kMostLooks && port_->is_in_reset(); ++look) {
        pause(kLookPause);
    }
    const auto take = [&](kmd::Reset::Step step) {
        kmd::Reset request = {.step = step};
        return port_->control(request) == 0 && request.has_failed == 0;
    };
    std::string cause = "it did not come back";
    // Only the first Finish restores the chip. If that fails, later ones succeed and do nothing (tt-kmd's chardev.c).
    bool needs_restoring = false;
    for (uint32_t attempt = 0; attempt < kMostFinishes; ++attempt) {
        pause(attempt == 0 ? 0s : kResetPause);
        if (!is_claimed_) {
            if (!port_->reopen()) {
                continue;
            }
            if (!take(kmd::Reset::Step::Finish) || (needs_restoring && !take(kmd::Reset::Step::Restore))) {
                needs_restoring = true;
                continue;
            }
            if (!claim()) {
                continue;
            }
        }
        try {
            read_floorplan();  // first, since firmware that has not started refuses power as old firmware does
            power_up();
            return;
        } catch (const Error& error) {
            cause = error.what();
        }
    }
    throw reset_error(cause);
}

}  // namespace npu::tensix
