// The NPU's registers and its states: stopped, running, and being reset.
#include "sim/ethosu/simulator.h"

#include <array>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <new>

#include "sim/ethosu/registers.h"
#include "sim/ethosu/sequencer.h"

namespace npu::sim::ethosu {
namespace {

using namespace registers;

struct Identity {
    uint32_t id;
    uint32_t config;
    uint32_t cores;  // that are modelled
    uint32_t axi_registers;
    uint32_t monitor_offset;
    uint32_t counters;
};

/// By `Variant`. ID and CONFIG are the values that Vela records in a model compiled for that chip.
constexpr std::array<Identity, 3> kIdentities{{
    {0x10066001, 0x10003008, 1, 4, 0, 4},
    {0x10066001, 0x10006009, 2, 4, 0, 4},
    {0x20007000, 0x20000118, 0, 6, kU85MonitorOffset, 8},
}};

uint32_t status_bit(Cause cause) {
    switch (cause) {
    case Cause::Bus: return kBusError;
    case Cause::Weights: return kWeightError;
    default: return kParseError;
    }
}

}  // namespace

class Npu::State {
public:
    State(Variant variant, Bus& bus)
        : identity_(kIdentities.at(static_cast<size_t>(variant))), bus_(bus), sequencer_(identity_.cores) {}

    uint32_t read(uint32_t offset) {
        const std::scoped_lock lock(mutex_);
        switch (offset) {
        case kId: return identity_.id;
        case kConfig: return identity_.config;
        case kStatus: return status_;
        case kCommand: return requests_;
        case kQueueRead: return position_;
        case kReset:
        case kProtection: return levels_;
        default: break;
        }
        if (offset == identity_.monitor_offset + kMonitorControl) {
            return (stored(offset) & kMonitorEnables) | identity_.counters << kCountersShift;
        }
        return stored(offset);
    }

    void write(uint32_t offset, uint32_t value) {
        std::unique_lock lock(mutex_);
        if (offset == kReset) {
            reset(lock, value);
        } else if ((status_ & kResetting) != 0) {
            return;
        } else if (offset == kCommand) {
            command(value);
        } else if (is_storage(offset)) {
            storage_[offset] = value;
            if (offset == kQueueBase || offset == kQueueSize) {
                status_ &= ~kEndReached;
            }
        }
    }

    void run(uint64_t most_work) {
        std::unique_lock lock(mutex_);
        if ((status_ & kRunning) == 0 || is_executing_) {
            return;
        }
        is_executing_ = true;
        lock.unlock();
        try {
            execute(most_work);
        } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the reset that is waiting sets every register
        } catch (const Fault& fault) {
            fail(fault.cause(), fault.what());
        } catch (const std::bad_alloc&) {
            fail(Cause::Parse, "the host has too little memory to model this operation");
        } catch (...) {
            fail(Cause::Bus, "the bus threw an exception");
            leave();
            throw;
        }
        leave();
    }

    [[nodiscard]] uint32_t status() const { return status_; }

    std::string fault() {
        const std::scoped_lock lock(mutex_);
        return fault_;
    }

private:
    /// Whether a register keeps what is written. All other offsets ignore writes.
    [[nodiscard]] bool is_storage(uint32_t offset) const {
        const auto among = [&](uint32_t first, uint32_t words) { return offset - first < words * 4; };
        return offset % 4 == 0 &&
               (among(kQueueBase, 2) || offset == kQueueConfig || offset == kQueueSize || offset == kRegionConfig ||
                among(kAxiLimits, identity_.axi_registers) || among(kRegionBases, 2 * kRegions) ||
                among(identity_.monitor_offset + kMonitorControl, (kMonitorEnd - kMonitorControl) / 4));
    }

    [[nodiscard]] uint32_t stored(uint32_t offset) const {
        const auto found = storage_.find(offset);
        return found == storage_.end() ? 0 : found->second;
    }

    [[nodiscard]] uint64_t stored_address(uint32_t offset) const {
        return (uint64_t{stored(offset + 4)} << 32 | stored(offset)) & kAddressMask;
    }

    void reset(std::unique_lock<std::mutex>& lock, uint32_t value) {
        while (is_executing_) {
            status_ = kResetting;
            is_reset_ = true;
            has_left_.wait(lock);
        }
        is_reset_ = false;
        storage_.clear();
        sequencer_.reset();
        fault_.clear();
        levels_ = value & kLevels;
        requests_ = kMayStopClock | kMayPowerDown;
        position_ = 0;
        status_ = 0;
    }

    void command(uint32_t value) {
        requests_ = value & (kMayStopClock | kMayPowerDown);
        status_ &= ~(value & kHistory);
        if ((value & kClearInterrupt) != 0) {
            status_ &= ~kInterruptRaised;
        }
        if ((value & kStart) != 0 && (status_ & kRunning) == 0) {
            start();
        }
        if ((value & kStopRequest) != 0) {
            is_stop_requested_ = true;
        }
    }

    /// The registers are latched here, so that later writes cannot move a running stream's memory.
    void start() {
        queue_ = {stored_address(kQueueBase), stored(kQueueSize)};
        for (uint32_t region = 0; region < kRegions; ++region) {
            bases_[region] = stored_address(kRegionBases + region * 8);
        }
        obstacle_ = nullptr;
        if ((status_ & kErrors) != 0) {
            obstacle_ = "the NPU was started after a fault, without a reset";
        } else if (!storage_.contains(kRegionConfig) || !storage_.contains(kQueueBase) ||
                   !storage_.contains(kQueueSize)) {
            obstacle_ = "the NPU was started before REGIONCFG, QBASE and QSIZE were set";
        } else if (identity_.cores == 0) {
            obstacle_ = "only the registers of the U85 are modelled";
        }
        fault_.clear();
        is_stop_requested_ = false;
        position_ = 0;
        status_ = (status_ & ~kEndReached) | kRunning;
    }

    void execute(uint64_t most_work) {
        require(obstacle_ == nullptr, obstacle_);
        Context context(bus_, bases_, sequencer_.shram(), is_reset_, most_work);
        sequencer_.begin();
        while (!is_stop_requested_) {
            context.poll();
            const Step step = sequencer_.step(bus_, queue_, position_, context);
            position_ = step.next;
            if (step.signal == Signal::Stop) {
                const std::scoped_lock lock(mutex_);
                halt(step.mask << kHistoryShift);
                return;
            }
            if (step.signal == Signal::Interrupt) {
                const std::scoped_lock lock(mutex_);
                context.poll();
                status_ |= kInterruptRaised | step.mask << kHistoryShift;
            }
        }
        const std::scoped_lock lock(mutex_);
        halt(0);
    }

    /// With the mutex held.
    void halt(uint32_t bits) {
        if (!is_reset_) {
            const uint32_t end = position_ == queue_.size && obstacle_ == nullptr ? kEndReached : 0;
            status_ = (status_ & ~kRunning) | kInterruptRaised | end | bits;
        }
    }

    void fail(Cause cause, const char* text) {
        const std::scoped_lock lock(mutex_);
        fault_ = "at byte " + std::to_string(position_) + " of the stream: " + text;
        halt(status_bit(cause));
    }

    void leave() {
        const std::scoped_lock lock(mutex_);
        is_executing_ = false;
        has_left_.notify_all();
    }

    const Identity& identity_;
    Bus& bus_;

    std::mutex mutex_;
    std::condition_variable has_left_;
    bool is_executing_ = false;
    std::map<uint32_t, uint32_t> storage_;  // what has been written since the last reset
    uint32_t levels_ = 0;
    uint32_t requests_ = kMayStopClock | kMayPowerDown;
    std::string fault_;
    std::atomic<uint32_t> status_ = 0;  // changes only under the mutex
    std::atomic<uint32_t> position_ = 0;
    std::atomic<bool> is_reset_ = false;
    std::atomic<bool> is_stop_requested_ = false;

    // These belong to `run` from a start until the halt.
    Queue queue_;
    RegionBases bases_{};
    const char* obstacle_ = nullptr;  // why this start must fail
    Sequencer sequencer_;
};

Npu::Npu(Variant variant, Bus& bus) : state_(std::make_unique<State>(variant, bus)) {}

Npu::~Npu() = default;

uint32_t Npu::read(uint32_t offset) const {
    return state_->read(offset);
}

void Npu::write(uint32_t offset, uint32_t value) {
    state_->write(offset, value);
}

bool Npu::is_running() const {
    return (state_->status() & kRunning) != 0;
}

bool Npu::is_interrupting() const {
    return (state_->status() & kInterruptRaised) != 0;
}

void Npu::run(uint64_t most_work) {
    state_->run(most_work);
}

std::string Npu::fault() const {
    return state_->fault();
}

}  // namespace npu::sim::ethosu
