// The conformance suite runs each test on every kind of target in `kinds_of_target`. A chip that has every op gets
// there through npu_add_chip, in its own folder.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <ostream>

#include "support/manual_clock.h"
#include "support/mock_target.h"
#include "support/workbench.h"

namespace npu::test {

/// The normalised error that computing in F32 stays within.
inline constexpr double kFloatError = 1e-7;

enum class Ops : uint8_t { All, OfWhisperAndLlama, ProductsByWeights };

struct KindOfTarget {
    const char* name;
    /// Opens one of `count` devices.
    std::function<std::unique_ptr<Target>(uint32_t index, uint32_t count)> open;
    Ops ops = Ops::All;
    /// Of MatMul and Attention, which a matrix unit may compute from fewer bits.
    double product_error = kFloatError;
};

inline void PrintTo(const KindOfTarget& kind, std::ostream* out) {  // NOLINT(readability-identifier-naming)
    *out << kind.name;
}

std::vector<KindOfTarget> kinds_of_target();

inline constexpr std::chrono::milliseconds kTimeout{300};

/// A device behind a mock, on a clock of its own.
struct Puppet {
    Puppet(const KindOfTarget& kind, uint32_t index, uint32_t count, Settings settings = {});

    /// Moves the clock until the watchdog resets the stuck device.
    void let_time_run_out();

    ManualClock clock;
    MockTarget* mock = nullptr;
    std::shared_ptr<Device> device;
};

/// Adds a vector for `add_affine_step` to read.
TensorId add_affine_input(Workbench& bench, uint32_t length);

/// y = factor * x + 1, where x is one whole number throughout. A target that has only products gets one: behind x,
/// its buffer then holds a 1, and weights whose rows are all (factor, 1).
void add_affine_step(Workbench& bench, TensorId y, TensorId x, float factor);

/// A context with one program: y = 2 x + 1.
struct Doubler : Workbench {
    static constexpr uint32_t kLength = 100;

    explicit Doubler(const std::shared_ptr<Device>& device);

    /// Gives the same context new buffers.
    void reload();

    /// These four only queue their work.
    Fence send(float value);
    Fence submit() { return queue.submit(program); }
    Fence fetch() { return queue.read(buffer_of(y), {0, kBytes}, reinterpret_cast<std::byte*>(fetched.data()), 0); }
    Fence pass_to(Doubler& next) { return queue.copy(buffer_of(y), 0, next.buffer_of(next.x), 0, kBytes); }

    /// All of y, when the queue has finished.
    const std::vector<float>& result() {
        fetch().wait();
        return fetched;
    }

    static constexpr uint64_t kBytes = kLength * sizeof(float);
    TensorId x = 0;
    TensorId y = 0;
    std::shared_ptr<const Program> program;
    std::vector<float> fetched;
};

/// Holds back the queues that wait for it, on any target, until it is opened or goes.
class Gate {
public:
    Gate() = default;
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate() { open(); }

    [[nodiscard]] Fence fence() const { return {timeline_, point_}; }
    void open() { timeline_->signal(point_, false); }

private:
    std::shared_ptr<Timeline> timeline_ = std::make_shared<Timeline>();
    uint64_t point_ = timeline_->promise();
};

class Conformance : public testing::TestWithParam<KindOfTarget> {
protected:
    static std::shared_ptr<Device> open(uint32_t index = 0, uint32_t count = 1) {
        return std::make_shared<Device>(GetParam().open(index, count), Settings{});
    }
};

}  // namespace npu::test
