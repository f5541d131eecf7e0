// The host's half of device/firmware/control.h.
#include "targets/tensix/card/card.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "program/sizes.h"
#include "runtime/error.h"
#include "targets/tensix/card/image.h"
#include "targets/tensix/card/protocol.h"
#include "targets/tensix/device/firmware/registers.h"

namespace npu::tensix {
namespace {

using namespace std::chrono_literals;
using device::Control;
using Time = std::chrono::steady_clock;

constexpr uint64_t kPage = uint64_t{1} << device::kPageShift;
/// Left unallocated at both ends of DRAM.
constexpr uint64_t kMargin = uint64_t{1} << 20;
/// On a card each word takes a microsecond, so the courier is faster for anything longer.
constexpr size_t kShortRead = 32;

/// The limits of a boot and of an errand: on a card, and in a simulator's cycles, where an errand's bytes add to them.
constexpr auto kBriefTime = 2s;
constexpr uint64_t kBriefCycles = 200'000, kCyclesPerByte = 4;
/// A run is polled without pause for this long, so that a short graph loses no time to the scheduler.
constexpr auto kEagerTime = 2ms;
constexpr auto kPollingPause = 50us;

constexpr uint32_t kStartedAt = device::kControl + offsetof(Control, started);
constexpr uint32_t kLaunchAt = device::kControl + offsetof(Control, launch);
constexpr uint32_t kCompletionAt = device::kControl + offsetof(Control, completion);
constexpr uint32_t kCompletedAt = kCompletionAt + offsetof(device::Completion, number);
constexpr uint32_t kStatusAt = device::kControl + offsetof(Control, status);
constexpr uint32_t kErrandAt = device::kControl + offsetof(Control, errand);

uint64_t usable_memory(const Floorplan& plan, uint64_t limit) {
    const uint64_t bytes = plan.bank_bytes * plan.banks.size() - 2 * kMargin;
    return limit == 0 ? bytes : std::min(bytes, limit);
}

std::atomic_ref<uint32_t> receipt_in(const PinnedPages& pages) {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(pages.bytes().data()));
}

}  // namespace

Card::Card(std::string name, std::unique_ptr<Bus> bus, const CardOptions& options)
    : name_(std::move(name)),
      options_(options),
      bus_(std::move(bus)),
      whole_(bus_->read_floorplan()),
      plan_(whole_.cut_to(options.columns, options.rows)),
      allocator_(kMargin, usable_memory(plan_, options.memory), kPage) {
    if (was_abandoned()) {
        report(fmt::format("{}: its last user left a program unfinished, so the card is reset", name_));
        bus_->reset_chip();
    }
    boot();
}

Card::~Card() {
    try {
        bus_->hold_cores(plan_);
        stop_courier_at_close(false);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a chip that is gone runs nothing
    }
}

// Holding the RISC-Vs would not do then: the coprocessors could still be waiting for each other.
bool Card::was_abandoned() {
    const Tile first = plan_.core(0);
    return bus_->load<uint32_t>(first, kStartedAt) == device::kStarted &&
           bus_->load<device::Launch>(first, kLaunchAt).number != bus_->load<uint32_t>(first, kCompletedAt);
}

void Card::boot() {
    bus_->hold_cores(whole_);
    pinned_.pin(bus_->port());
    if (pinned_.bytes().empty()) {
        report(fmt::format("{}: the driver pins no host memory, so reading from the card is slow; see dmesg", name_));
    } else {
        receipt_in(pinned_) = 0;
    }
    const std::vector<std::byte> image = device_image(plan_.chip, options_.without);
    for (uint32_t index = 0; index < plan_.core_count(); ++index) {
        load(index, image);
    }
    for (uint32_t index = 0; index < plan_.core_count(); ++index) {
        bus_->store(plan_.core(index), device::kSoftReset, device::kHoldAll & ~device::kHoldBrisc);
    }
    uint32_t started = 0;
    const bool have_all_started = wait_briefly(kBriefCycles, [&] {
        while (started < plan_.core_count() &&
               bus_->load<uint32_t>(plan_.core(started), kStartedAt) == device::kStarted) {
            ++started;
        }
        return started == plan_.core_count();
    });
    if (!have_all_started) {
        bus_->hold_cores(plan_);
        const Tile tile = plan_.core(started);
        throw Error("core {} of {}, at x {} and y {}, did not start; reset the card with tt-smi -r", started,
                    plan_.core_count(), tile.x, tile.y);
    }
    stop_courier_at_close(true);
    launches_ = 0;
    errands_ = 0;
    has_courier_ = !pinned_.bytes().empty();
    is_ready_ = true;
}

void Card::load(uint32_t index, ConstBytes image) {
    Control control = {};
    control.setup = plan_.setup_of(index);
    control.setup.has_courier = plan_.core(index) == courier() ? 1 : 0;
    control.setup.is_vendors_simulator = transport() == "ttsim" ? 1 : 0;
    control.setup.host_memory = pinned_.noc_address();
    bus_->write(plan_.core(index), 0, image);
    bus_->store(plan_.core(index), device::kControl, control);
}

// If this process is killed, its pages are unpinned, and nothing else on the chip writes to them. The other RISC-Vs go
// on, so that a program can end and leave the chip in good order.
void Card::stop_courier_at_close(bool is_wanted) {
    const Tile tile = courier();
    kmd::WriteAtClose write = {.is_enabled = static_cast<uint8_t>(is_wanted),
                               .x = tile.x,
                               .y = tile.y,
                               .address = device::kSoftReset,
                               .value = device::kHoldNcrisc};
    if (bus_->port().control(write) != 0) {
        throw Error("the driver refused to register a clean-up; see dmesg");
    }
}

// Closing the port during a reset would make the driver write to a chip that it has not restored.
void Card::dismiss_courier() {
    has_courier_ = false;
    try {
        stop_courier_at_close(false);
        bus_->store(courier(), device::kSoftReset, device::kHoldNcrisc);  // it may still be on an errand
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a chip that is out of reach needs its reset all the more
    }
    pinned_.unpin(bus_->port());
}

bool Card::wait_briefly(uint64_t cycles, const std::function<bool()>& has_happened) {
    const uint64_t turn = bus_->port().cycles_per_turn();
    const Time::time_point deadline = Time::now() + kBriefTime;
    for (uint64_t passed = 0;; passed += turn) {
        const bool is_in_time = turn == 0 ? Time::now() < deadline : passed < cycles;
        const bool moves = bus_->port().advance();
        if (has_happened()) {
            return true;
        }
        if (!moves || !is_in_time) {
            return false;
        }
    }
}

void Card::write(uint64_t address, ConstBytes data) {
    // In pieces, so that a large weight does not hold up the end of a run.
    constexpr size_t kPiece = size_t{1} << 20;
    for (size_t done = 0; done < data.size(); done += kPiece) {
        const ConstBytes piece = data.subspan(done, std::min(kPiece, data.size() - done));
        // Wormhole takes only whole words, and writing the rest of one back could undo what a kernel has just written.
        std::unique_lock between_runs(run_mutex_, std::defer_lock);
        if (plan_.chip == Chip::Wormhole && (address | piece.size()) % sizeof(uint32_t) != 0) {
            between_runs.lock();
        }
        const std::scoped_lock lock(mutex_);
        bus_->write_dram(plan_, address + done, piece);
    }
}

void Card::read(uint64_t address, Bytes data) {
    while (!data.empty()) {
        const std::scoped_lock lock(mutex_);
        const size_t room = has_courier_ ? pinned_.bytes().size() - device::kReceiptBytes : kPage;
        const Bytes piece = data.first(std::min<size_t>(data.size(), room - address % kLineBytes));
        if (!has_courier_ || piece.size() <= kShortRead || !fetch(address, piece)) {
            bus_->read_dram(plan_, address, piece);
        }
        address += piece.size();
        data = data.subspan(piece.size());
    }
}

bool Card::fetch(uint64_t address, Bytes data) {
    const uint64_t skipped = address % kLineBytes;
    bus_->store(courier(), kErrandAt, device::Errand{address, static_cast<uint32_t>(data.size()), ++errands_});
    std::string cause = "the core that copies to the host does not answer";
    try {
        if (wait_briefly(kBriefCycles + kCyclesPerByte * data.size(),
                         [&] { return receipt_in(pinned_) == errands_; })) {
            std::ranges::copy(pinned_.bytes().subspan(device::kReceiptBytes + skipped, data.size()), data.begin());
            bytes_delivered_ += data.size();
            return true;
        }
    } catch (const Error& error) {
        cause = error.what();
    }
    has_courier_ = false;
    report(fmt::format("{}: reading from the card is slow until it is reset, since {}", name_, cause));
    return false;
}

Outcome Card::run(uint64_t tasks, uint32_t count) {
    const std::scoped_lock running(run_mutex_);
    uint64_t losses = 0;
    {
        const std::scoped_lock lock(mutex_);
        if (!std::exchange(is_ready_, false)) {
            return {Outcome::Kind::Broken, kAbsent, "the card has failed, and has not been reset since"};
        }
        losses = losses_;
        bus_->store(plan_.core(0), kLaunchAt, device::Launch{tasks, count, ++launches_});
    }
    const bool is_real = transport() == "chip";
    const Time::time_point patient = Time::now() + kEagerTime;
    for (;;) {
        if (is_real && Time::now() > patient) {
            std::this_thread::sleep_for(kPollingPause);
        }
        const std::scoped_lock lock(mutex_);
        if (losses_ != losses) {
            return {Outcome::Kind::Broken, kAbsent, "the card was reset"};
        }
        if (std::optional<Outcome> outcome = poll()) {
            return *std::move(outcome);
        }
    }
}

std::optional<Outcome> Card::poll() {
    try {
        const bool moves = bus_->port().advance();
        if (bus_->load<uint32_t>(plan_.core(0), kCompletedAt) == launches_) {
            return conclude();
        }
        if (moves) {
            return std::nullopt;
        }
        return broken("the cores hang: " + bus_->port().why_still());
    } catch (const Error& error) {
        return broken(error.what());
    }
}

// The cores that are furthest behind hold up the others.
Outcome Card::broken(std::string cause) {
    uint32_t command = kAbsent;
    try {
        for (uint32_t index = 0; index < plan_.core_count(); ++index) {
            command = std::min(command, bus_->load<device::Status>(plan_.core(index), kStatusAt).command);
        }
    } catch (const Error&) {
        command = kAbsent;
    }
    return {Outcome::Kind::Broken, command, std::move(cause)};
}

Outcome Card::conclude() {
    const auto completion = bus_->load<device::Completion>(plan_.core(0), kCompletionAt);
    Outcome outcome = {.nanoseconds = completion.cycles * 1000 / plan_.megahertz};
    for (uint32_t index = 0; completion.troubled_cores != 0 && index < plan_.core_count(); ++index) {
        const auto status = bus_->load<device::Status>(plan_.core(index), kStatusAt);
        if (status.trouble == device::Trouble::IndexOutOfRange) {
            outcome.kind = Outcome::Kind::BadIndex;
            outcome.command = std::min(outcome.command, status.troubled_command);
            bus_->store(plan_.core(index), kStatusAt + offsetof(device::Status, trouble), device::Trouble::None);
        } else if (status.trouble != device::Trouble::None) {
            return {Outcome::Kind::Broken, status.troubled_command,
                    fmt::format("a stack of core {} overflowed", index)};
        }
    }
    is_ready_ = true;
    return outcome;
}

uint64_t Card::progress() {
    const std::scoped_lock lock(mutex_);
    uint64_t sum = 0;
    for (uint32_t index = 0; index < plan_.core_count(); ++index) {
        sum += bus_->load<uint32_t>(plan_.core(index), kStatusAt + offsetof(device::Status, heartbeat));
    }
    return sum;
}

AfterReset Card::reset() {
    const std::scoped_lock lock(mutex_);
    if (is_ready_) {
        return AfterReset::Needless;
    }
    ++losses_;
    dismiss_courier();
    try {
        bus_->reset_chip();
        boot();
    } catch (const Error& error) {
        throw Error("{}: {}", name_, error.what());
    }
    return AfterReset::MemoryLost;
}

}  // namespace npu::tensix
