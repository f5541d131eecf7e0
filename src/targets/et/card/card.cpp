// Opens a conversation with the firmware, and launches and aborts kernels.
#include "targets/et/card/card.h"

#include <algorithm>
#include <bit>
#include <system_error>
#include <vector>

#include "runtime/error.h"
#include "targets/et/card/diagnosis.h"
#include "targets/et/card/dma.h"
#include "targets/et/card/exchange.h"

namespace npu::et {
namespace {

using protocol::HartRecord;
using protocol::Lane;
using protocol::LaunchStatus;
using protocol::State;

/// An abort ends all that came through its queue, so transfers take another one where the card has two.
constexpr uint16_t kLaunchQueue = 0;

template <class Answer>
Answer ask(Port& port, uint32_t request, const std::string& name) {
    Answer answer = {};
    if (const int result = port.control(request, &answer); result < 0) {
        throw Error("{}: the device does not answer as the ET-SoC-1's driver does: {}", name,
                    std::generic_category().message(-result));
    }
    return answer;
}

void check_state(State state, const std::string& name) {
    if (state == State::Resetting) {
        throw Error("{}: the card is not ready, since it is being reset; try again in a minute", name);
    }
    if (state != State::Ready && state != State::CommandsPending) {
        throw Error("{}: the card is not ready, since its firmware does not respond; {}", name, kResetAdvice);
    }
}

size_t harts_up_to_last(uint32_t shire_mask) {
    return size_t{protocol::kHartsPerShire} * std::bit_width(shire_mask);
}

}  // namespace

/// Tells `abort` that a launch is under way.
class Card::Running {
public:
    explicit Running(Card& card) : card_(card) { set(true); }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() { set(false); }

private:
    void set(bool running) {
        const std::scoped_lock lock(card_.mutex_);
        card_.running_ = running;
        card_.ended_.notify_all();
    }

    Card& card_;
};

Card::Card(std::string name, std::unique_ptr<Port> port, Patience patience)
    : name_(std::move(name)), patience_(patience), port_(std::move(port)) {
    check_state(ask<State>(*port_, protocol::kGetState, name_), name_);
    const auto configuration = ask<protocol::Configuration>(*port_, protocol::kGetConfiguration, name_);
    const auto memory = ask<protocol::MemoryRange>(*port_, protocol::kGetMemoryRange, name_);
    const auto queues = ask<uint16_t>(*port_, protocol::kGetQueueCount, name_);
    if (configuration.architecture != 0) {
        throw Error("{}: the chip is no ET-SoC-1, but has the architecture {}", name_, configuration.architecture);
    }
    if (configuration.shire_mask == 0 || queues == 0 ||
        ask<uint16_t>(*port_, protocol::kGetMessageLimit, name_) < sizeof(protocol::LaunchCommand)) {
        throw Error("{}: the card reports no shire or no queue to launch on; {}", name_, kResetAdvice);
    }

    exchange_ = std::make_unique<Exchange>(name_, *port_);
    greet(queues);
    dma_ = std::make_unique<Dma>(name_, *port_, *exchange_, std::min<uint16_t>(queues - 1, 1), memory, patience_.reply);
    allocator_ = std::make_unique<Allocator>(memory.base, memory.size, kAlignment);
    const auto shires = static_cast<uint32_t>(std::popcount(configuration.shire_mask));
    info_ = {port_->transport(), configuration.shire_mask, configuration.scratchpad_kilobytes / shires * 1024,
             configuration.megahertz, allocator_->total()};

    arguments_ = allocate(kMostArgumentBytes);
    // Only the firmware and the host use the records, so no kernel needs them kept.
    hart_records_ = allocate(harts_up_to_last(info_.shire_mask) * sizeof(HartRecord), Contents::Scratch);
    clear_hart_records(info_.shire_mask);
}

Card::~Card() = default;

void Card::greet(uint16_t queues) {
    // The driver stops nothing when a process dies.
    for (uint16_t queue = 0; queue < queues; ++queue) {
        abort_queue(queue);
    }
    // An abort's reply may overtake those of its victims, but a barrier waits for them.
    Reply reply;
    for (uint16_t queue = 0; queue < queues; ++queue) {
        reply = exchange_->await(exchange_->send({queue, Lane::Plain}, protocol::VersionCommand{}), patience_.reply);
    }
    exchange_->expect_order();
    if (reply.status != 0) {
        throw Error("{}: the firmware failed the version check with the status {}; {}", name_, reply.status,
                    kResetAdvice);
    }
    if (reply.version[0] != protocol::kMajorVersion) {
        throw Error("{}: the firmware has version {}.{}.{} of the operations API, and this plugin needs version {}",
                    name_, reply.version[0], reply.version[1], reply.version[2], protocol::kMajorVersion);
    }
    throw_if_stuck();
}

void Card::abort_queue(uint16_t queue) {
    const Reply reply =
        exchange_->await(exchange_->send({queue, Lane::Urgent}, protocol::AbortCommand{}), patience_.abort);
    if (reply.status != 0) {
        exchange_->give_up(fmt::format("the firmware failed an abort with the status {}", reply.status));
    }
}

CardInfo Card::info() const {
    CardInfo info = info_;
    info.free_memory = allocator_->available();
    return info;
}

uint64_t Card::allocate(uint64_t size, Contents contents) {
    const std::optional<uint64_t> address = allocator_->allocate(size);
    if (!address) {
        throw Error("{}: out of memory for {} bytes; {} of {} are free, and the largest piece has {}", name_, size,
                    allocator_->available(), allocator_->total(), allocator_->largest_piece());
    }
    if (contents == Contents::Kept) {
        port_->keep(*address, size);
    }
    return *address;
}

void Card::release(uint64_t address) noexcept {
    port_->forget(address);
    allocator_->release(address);
}

void Card::write(uint64_t address, ConstBytes data) {
    dma_->write(address, data);
}

void Card::read(uint64_t address, Bytes data) {
    dma_->read(address, data);
}

LaunchReport Card::launch(uint64_t entry, ConstBytes arguments, uint32_t shire_mask) {
    if (arguments.size() > kMostArgumentBytes) {
        throw Error("{}: a launch takes at most {} bytes of arguments, not {}", name_, kMostArgumentBytes,
                    arguments.size());
    }
    if (shire_mask == 0 || (shire_mask & ~info_.shire_mask) != 0) {
        throw Error("{}: can't launch on the shires {:#x}; the card has {:#x}", name_, shire_mask, info_.shire_mask);
    }
    protocol::LaunchCommand command = {
        .entry = entry, .arguments_address = arguments_, .hart_records = hart_records_, .shire_mask = shire_mask};
    std::ranges::copy(arguments, command.arguments.begin());

    const std::scoped_lock turn(turn_);
    std::unique_lock start(start_);
    throw_if_stuck();
    const Running running(*this);
    // All the arguments are sent, used or not, which keeps the firmware's queue aligned to 8 bytes.
    const uint16_t tag = exchange_->send({kLaunchQueue, Lane::Plain}, command);
    start.unlock();

    const Reply reply = exchange_->await(tag, std::nullopt);
    LaunchReport report = reply.status == 0 ? LaunchReport{true} : explain(reply.status, entry, shire_mask);
    report.cycles = reply.cycles;
    return report;
}

LaunchReport Card::explain(uint32_t status, uint64_t entry, uint32_t shire_mask) {
    if (leaves_harts_stuck(LaunchStatus{status})) {
        stuck_ = true;
    }
    std::vector<HartRecord> records(harts_up_to_last(shire_mask));
    read(hart_records_, std::as_writable_bytes(std::span(records)));
    clear_hart_records(shire_mask);
    LaunchReport report = diagnose(LaunchStatus{status}, records, entry, port_->finding());
    if (const std::string reason = why_stuck(); !reason.empty()) {
        report.message += "; " + reason;
    }
    return report;
}

void Card::clear_hart_records(uint32_t shire_mask) {
    write(hart_records_, std::vector<std::byte>(harts_up_to_last(shire_mask) * sizeof(HartRecord)));
}

bool Card::abort() {
    const std::scoped_lock start(start_);
    std::unique_lock lock(mutex_);
    if (running_) {
        lock.unlock();
        try {
            abort_queue(kLaunchQueue);
        } catch (const Error& error) {
            exchange_->give_up(error.what());  // the launch throws the reason
        }
        lock.lock();
        if (!ended_.wait_for(lock, patience_.abort, [&] { return !running_; })) {
            exchange_->give_up(fmt::format("a launch went on for {} ms after its abort", patience_.abort.count()));
        }
    }
    return !exchange_->is_broken() && why_stuck().empty();
}

std::string Card::why_stuck() const {
    std::string reason = exchange_->alarm();
    if (reason.empty() && stuck_) {
        reason = "some harts can't be stopped, as happens when they wait for a credit";
    }
    return reason.empty() ? reason : fmt::format("{}, so the card can launch no more; {}", reason, kResetAdvice);
}

void Card::throw_if_stuck() const {
    if (const std::string reason = why_stuck(); !reason.empty()) {
        throw Error("{}: {}", name_, reason);
    }
}

}  // namespace npu::et
