// A board around the model: two memories on its bus, and a thread that stands for the NPU running by itself.
#include "targets/ethosu/driver/simulated_board.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>

#include "runtime/error.h"
#include "runtime/text.h"
#include "sim/ethosu/simulator.h"
#include "targets/ethosu/driver/mapping.h"
#include "targets/ethosu/driver/registers.h"

namespace npu::ethosu {
namespace {

namespace model = sim::ethosu;

constexpr uint64_t kSramAddress = 0x2048'0000;     // as on an i.MX93
constexpr uint64_t kDramAddress = 0x08'8000'0000;  // above 4 GiB, so that the high words of addresses matter
constexpr uint64_t kDramBytes = uint64_t{256} << 20;
constexpr int kSlowdown = 20;

Mapping make_memory(uint64_t size) {
    Mapping memory(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    if (memory.bytes().size() != size) {
        throw Error("cannot give the simulated Ethos-U {} bytes of memory: {}", size, last_system_error());
    }
    return memory;
}

model::Variant variant_of(std::string_view chip) {
    if (chip == "u85-256") {  // It runs no stream, so only tests name it.
        return model::Variant::U85With256Macs;
    }
    return chip == "u65-512" ? model::Variant::U65With512Macs : model::Variant::U65With256Macs;
}

class SimulatedBoard final : public Board, private model::Bus {
public:
    SimulatedBoard(model::Variant variant, uint64_t sram_bytes)
        : dram_(make_memory(kDramBytes)),
          sram_(make_memory(sram_bytes)),
          npu_(variant, *this),
          thread_([this](const std::stop_token& stop) { execute(stop); }) {}
    ~SimulatedBoard() override { npu_.write(registers::kReset, registers::kResetNonSecure); }

    void set_power(bool is_on) override { is_on_ = is_on; }

    uint32_t read(uint32_t offset) override {
        check_power(offset);
        return npu_.read(offset);
    }

    void write(uint32_t offset, uint32_t value) override {
        check_power(offset);
        npu_.write(offset, value);
        if (npu_.is_running()) {
            const std::scoped_lock lock(mutex_);
            was_started_ = true;
            changed_.notify_all();
        }
    }

    bool wait_for_interrupt(std::chrono::milliseconds time) override {
        std::unique_lock lock(mutex_);
        const bool has_come = changed_.wait_for(lock, time, [&] { return crash_ || npu_.is_interrupting(); });
        if (crash_) {
            std::rethrow_exception(std::exchange(crash_, nullptr));
        }
        return has_come;
    }

    [[nodiscard]] Window dram() const override { return {kDramAddress, dram_.bytes()}; }
    [[nodiscard]] Window sram() const override { return {kSramAddress, sram_.bytes()}; }
    [[nodiscard]] std::string fault() const override { return npu_.fault(); }

private:
    std::byte* map(uint64_t address, uint64_t size, model::Access /*access*/) override {
        const Window window = address >= kDramAddress ? dram() : sram();
        const uint64_t offset = address - window.address;
        const bool is_inside = offset < window.bytes.size() && size <= window.bytes.size() - offset;
        return is_inside ? window.bytes.data() + offset : nullptr;
    }

    void check_power(uint32_t offset) const {
        if (!is_on_) {
            throw Error("register {:#x} was reached while the NPU had no power, which would hang a real bus", offset);
        }
    }

    void execute(const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), "npu-ethosu-sim");
        std::unique_lock lock(mutex_);
        while (changed_.wait(lock, stop, [&] { return was_started_; })) {
            was_started_ = false;
            lock.unlock();
            std::exception_ptr crash;
            try {
                npu_.run();
            } catch (...) {
                crash = std::current_exception();
            }
            lock.lock();
            crash_ = crash;
            changed_.notify_all();
        }
    }

    Mapping dram_;
    Mapping sram_;
    model::Npu npu_;
    bool is_on_ = false;

    std::mutex mutex_;
    std::condition_variable_any changed_;
    bool was_started_ = false;
    std::exception_ptr crash_;  // such as a lack of memory in the model, for the driver to blame on the job
    std::jthread thread_;
};

/// A forked child has none of the driver's threads, and its copies of their locks may be held for good.
class SimulatedPort final : public Port {
public:
    explicit SimulatedPort(std::unique_ptr<Port> file) : file_(std::move(file)) {}
    ~SimulatedPort() override {
        if (is_inherited()) {
            std::ignore = file_.release();  // its destructor would join those threads
        }
    }

    int ioctl(unsigned long request, void* argument, std::string* reason) override {
        if (!is_inherited()) {
            return file_->ioctl(request, argument, reason);
        }
        if (reason != nullptr) {
            *reason = "the simulated NPU stayed in the parent of this forked process; open the device after the fork";
        }
        return ENODEV;
    }

    int map(uint64_t offset, uint64_t size, std::byte** address) override {
        return is_inherited() ? ENODEV : file_->map(offset, size, address);
    }

private:
    [[nodiscard]] bool is_inherited() const { return getpid() != owner_; }

    std::unique_ptr<Port> file_;
    pid_t owner_ = getpid();
};

}  // namespace

std::unique_ptr<Board> open_simulated_board(const Settings& settings) {
    return std::make_unique<SimulatedBoard>(variant_of(settings.ethosu_chip),
                                            uint64_t{settings.ethosu_sram_kibibytes} << 10);
}

DriverOptions simulated_options() {
    DriverOptions options;
    options.timeout *= kSlowdown;
    options.longest_job *= kSlowdown;
    return options;
}

std::unique_ptr<Port> open_simulated_port(const Settings& settings) {
    DriverOptions options = simulated_options();
    // The host's descriptors are few, and not ours to use up. A buffer still takes two of its 65530 mappings.
    options.shares_buffers = false;
    options.most_buffers = 16384;
    return std::make_unique<SimulatedPort>(Driver(open_simulated_board(settings), options).open());
}

}  // namespace npu::ethosu
