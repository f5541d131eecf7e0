// What the tests of the client and the server share: streams, a served model, and child processes.
#pragma once

#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "runtime/system.h"
#include "support/files.h"
#include "targets/ethosu/client/client.h"
#include "targets/ethosu/client/ports.h"
#include "targets/ethosu/driver/simulated_board.h"
#include "targets/ethosu/server/server.h"
#include "unit/ethosu/raw_file.h"

namespace npu::ethosu::sharing {

using namespace std::chrono_literals;
using npu::test::ScratchFolder;
using test::append;
using Data = std::vector<std::byte>;

/// Only a test that has failed waits this long.
inline constexpr auto kPatience = 60s;

template <class Condition>
bool eventually(Condition holds) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(1ms);
    }
    return true;
}

/// Of a folder in /proc, say.
inline int64_t count_of(const char* folder) {
    return std::distance(std::filesystem::directory_iterator(folder), {});
}

/// The text of what it throws.
template <class Action>
std::string failure_of(Action action) {
    try {
        action();
    } catch (const std::exception& error) {
        return error.what();
    }
    return "no failure";
}

inline constexpr uint32_t kInput = 0;
inline constexpr uint32_t kOutput = 1;
inline constexpr uint32_t kDepth = 16;
inline constexpr uint32_t kColumns = 16;
inline constexpr uint32_t kRowBytes = kColumns * kDepth;

inline Data copying(uint32_t from, uint32_t to, uint32_t bytes) {
    return test::stream_of({{from, to, bytes}});
}

/// The greater of each byte of `kInput` and the one below it. With a stride of 0, all rows or columns are one.
inline Writer& pool(Writer& writer, uint32_t to, uint32_t rows, uint32_t columns, uint32_t stride_y,
                    uint32_t stride_x) {
    for (const Code code :
         {Code::IfmPadTop, Code::IfmPadLeft, Code::IfmPadRight, Code::IfmPadBottom, Code::IfmPrecision,
          Code::IfmUpscale, Code::IfmZeroPoint, Code::OfmPrecision, Code::OfmZeroPoint, Code::KernelWidthM1,
          Code::KernelStride, Code::AccFormat, Code::Activation, Code::ActivationMin, Code::BlockDependency}) {
        writer.set(code, 0);
    }
    for (const Code code : {Code::IfmWidth0M1, Code::IfmHeight0M1, Code::IfmHeight1M1, Code::OfmWidth0M1,
                            Code::OfmHeight0M1, Code::OfmHeight1M1}) {
        writer.set(code, UINT16_MAX);
    }
    writer.set(Code::IfmRegion, kInput).address(Code::IfmBase0, 0).set(Code::IfmDepthM1, kDepth - 1);
    writer.address(Code::IfmStrideY, stride_y).address(Code::IfmStrideX, stride_x).address(Code::IfmStrideC, 1);
    writer.set(Code::OfmRegion, to).address(Code::OfmBase0, 0).set(Code::OfmDepthM1, kDepth - 1);
    writer.address(Code::OfmStrideY, stride_y).address(Code::OfmStrideX, stride_x).address(Code::OfmStrideC, 1);
    writer.set(Code::OfmHeightM1, rows - 1).set(Code::OfmWidthM1, columns - 1).set(Code::KernelHeightM1, 1);
    writer.set(Code::OfmBlockHeightM1, 1).set(Code::OfmBlockWidthM1, 15).set(Code::OfmBlockDepthM1, kDepth - 1);
    writer.set(Code::IfmIbEnd, 16).set(Code::AbStart, 24).set(Code::ActivationMax, UINT8_MAX);
    return writer.operation(Code::Pool, PoolMode::Max).operation(Code::KernelWait);
}

/// From two rows of `kInput` to one of `kOutput`, by way of the SRAM.
inline Data pooling() {
    Writer writer;
    pool(writer, kSramRegion, 1, kColumns, kRowBytes, kDepth);
    return append(writer, {kSramRegion, kOutput, kRowBytes}).stop().bytes();
}

inline Data pooled(ConstBytes input) {
    Data result(kRowBytes);
    for (uint32_t index = 0; index < kRowBytes; ++index) {
        result[index] = std::max(input[index], input[kRowBytes + index]);
    }
    return result;
}

/// Copies the start of `kInput` to the SRAM, where a `SpiedBoard` sees it, and then pools 2^36 bytes.
inline Data endless() {
    Writer writer;
    append(writer, {kInput, kSramRegion, kDepth});
    return pool(writer, kOutput, UINT16_MAX, UINT16_MAX, 0, 0).stop().bytes();
}

/// Random bytes, other than those of a `Mark`.
inline void fill(Bytes bytes, uint32_t seed) {
    std::mt19937 random(seed);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random() % 250); });
}

/// What an `endless` job asks of a `SpiedBoard`.
enum class Mark : uint8_t { Linger = 254, TimeOut = 255 };

/// The model's board, on which time passes only while the SRAM starts with `Mark::TimeOut`, and then at once. So no
/// other job times out, however loaded the machine is.
class SpiedBoard final : public Board {
public:
    void set_power(bool is_on) override { board_->set_power(is_on); }
    uint32_t read(uint32_t offset) override { return board_->read(offset); }
    void write(uint32_t offset, uint32_t value) override { board_->write(offset, value); }
    [[nodiscard]] Window dram() const override { return board_->dram(); }
    [[nodiscard]] Window sram() const override { return board_->sram(); }
    [[nodiscard]] std::string fault() const override { return board_->fault(); }
    [[nodiscard]] std::chrono::steady_clock::time_point now() const override { return {}; }

    bool wait_for_interrupt(std::chrono::milliseconds /*time*/) override {
        if (board_->wait_for_interrupt(1ms)) {
            return true;
        }
        const auto mark = static_cast<Mark>(std::atomic_ref(sram().bytes[0]).load());
        lingerings_ += mark == Mark::Linger ? 1 : 0;
        return mark != Mark::TimeOut && (mark != Mark::Linger || !is_released_);
    }

    /// True once the driver is next seen waiting for a job that lingers.
    bool sees_lingering() {
        return eventually([this, before = lingerings_.load()] { return lingerings_ > before; });
    }

    /// Lets such jobs time out.
    void release() { is_released_ = true; }

private:
    static Settings with_little_sram() {
        Settings settings;
        settings.ethosu_sram_kibibytes = 96;
        return settings;
    }

    std::unique_ptr<Board> board_ = open_simulated_board(with_little_sram());
    std::atomic<uint64_t> lingerings_ = 0;
    std::atomic<bool> is_released_ = false;
};

/// A socket that queues clients from the start. No thread runs before `start`, so a test may fork until then.
struct Service {
    void start(const server::Limits& limits = {}) {
        auto owned = std::make_unique<SpiedBoard>();
        board = owned.get();
        server.emplace(driver.emplace(std::move(owned)), listener, limits);
    }

    [[nodiscard]] std::unique_ptr<Port> port() const { return open_server_port(socket, kPatience); }

    ScratchFolder folder;
    std::string socket = folder.path / "socket";
    server::Listener listener{socket};
    SpiedBoard* board = nullptr;
    std::optional<Driver> driver;
    std::optional<server::Server> server;
};

/// A client with the buffers of `pooling` and `endless`.
struct Tenant {
    explicit Tenant(std::unique_ptr<Port> owned, std::chrono::milliseconds patience = kPatience)
        : port(*owned), client(std::move(owned), "ETHOSU0@test", patience) {}

    bool pools_exactly(uint32_t seed) {
        fill(input.bytes(), seed);
        client.run(stream, {&input, &output});
        return std::ranges::equal(output.bytes(), pooled(input.bytes()));
    }

    /// Returns the failure.
    std::string hang(Mark mark) {
        input.bytes()[0] = static_cast<std::byte>(mark);
        return failure_of([&] { client.run(Stream(client, endless()), {&input, &output}); });
    }

    Port& port;
    Client client;
    SharedBuffer input{client, uint64_t{2} * kRowBytes};
    SharedBuffer output{client, kRowBytes};
    Stream stream{client, pooling()};
};

/// A forked process, which never outlives this object.
class Child {
public:
    /// The status is what `action` returns.
    template <class Action>
    explicit Child(Action action) : id_(fork()) {
        if (id_ < 0) {
            throw Error("cannot fork");
        }
        if (id_ == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            report(failure_of([&] { _exit(action()); }));
            _exit(UINT8_MAX);
        }
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (id_ > 0) {
            signal(SIGKILL);
            wait();
        }
    }

    void signal(int number) const { kill(id_, number); }

    void freeze() const {
        signal(SIGSTOP);
        waitpid(id_, nullptr, WUNTRACED);
    }

    /// The status, or minus the signal that ended it.
    int wait() {
        int status = 0;
        waitpid(std::exchange(id_, 0), &status, 0);
        return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    }

private:
    pid_t id_;
};

}  // namespace npu::ethosu::sharing
