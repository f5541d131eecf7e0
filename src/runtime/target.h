// What a chip supplies to the runtime: one `Target` a device, and the `Memory` that it allocates.
//
// The runtime validates every range and command first. It runs one program at a time on a device, but calls everything
// else from any thread, during a run too. Failures are exceptions. Only `run` may wait without a limit of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "program/command.h"
#include "program/view.h"

namespace npu {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

/// An allocation on a device, which the host reaches only through these functions. It starts on a 128-byte boundary.
class Memory {
public:
    explicit Memory(uint64_t size) : size_(size) {}
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    virtual ~Memory() = default;

    [[nodiscard]] uint64_t size() const { return size_; }

    virtual void write(uint64_t offset, ConstBytes data) = 0;
    virtual void read(uint64_t offset, Bytes data) const = 0;

    /// Returns false if it has no better way than writing zeros.
    virtual bool clear(uint64_t /*offset*/, uint64_t /*size*/) { return false; }

    /// Copies from this or another device. Returns false if there is no direct path, and the runtime then stages it.
    virtual bool copy_from(const Memory& /*source*/, uint64_t /*source_offset*/, uint64_t /*offset*/,
                           uint64_t /*size*/) {
        return false;
    }

private:
    uint64_t size_;
};

struct Description {
    std::string name;     // "ET0"
    std::string runs_on;  // "cpu", "chip", or the name of a simulator
    std::string summary;  // one line for people
    uint64_t total_memory = 0;
    uint64_t free_memory = 0;
    bool launches_per_op = false;          // a setting of the chip's own asks for what GGML_NPU_PER_OP does
    uint32_t slowness = 1;                 // of a simulator: the factor on the watchdog's default timeout
    uint64_t largest_buffer = UINT64_MAX;  // hosts divide what is larger, unless it is one tensor
};

/// Which clock says how long a device's work takes.
enum class Timing : uint8_t {
    Host,   // this machine's
    Own,    // the chip's, in `Outcome::nanoseconds`
    Model,  // a simulator's timing model, in the same place
    None,   // none: this machine's tells only how slow the simulator is
};

/// What a profile holds a device's times against. A rate of 0 is unknown.
struct Limits {
    Timing timing = Timing::Host;
    double bytes_per_second = 0;                                   // of its memory
    std::array<double, kTypeCount> multiply_adds_per_second = {};  // by the type of the weights
    std::string source = {};                                       // where the rates come from, or why there are none
    std::string timing_setting = {};                               // what would start a timing model
};

/// A layout in which a command can read one of its sources.
struct Packing {
    Layout layout = kPlain;
    uint64_t size = 0;         // of the packed weight
    bool worthwhile = false;   // else the command only tolerates it
    bool is_in_place = false;  // it takes the weight's own bytes
};

/// Validated commands, with every view inside the memory that it names.
struct BoundProgram {
    std::vector<Command> commands;
    std::vector<View> views;
    std::vector<Memory*> memories;
};

/// A program in the form that a target runs. It may outlive the memories that it names, but is not run without them.
class Executable {
public:
    Executable() = default;
    Executable(const Executable&) = delete;
    Executable& operator=(const Executable&) = delete;
    virtual ~Executable() = default;
};

struct RunOptions {
    uint32_t threads = 0;  // what the host program asked for, or 0
    /// For a trace: when each command started, in nanoseconds of the steady clock. A target may leave them zero.
    std::span<uint64_t> start_times = {};
};

struct Outcome {
    enum class Kind : uint8_t {
        Done,
        BadIndex,  // the program's data is at fault, and the device is well
        Broken,    // it trapped, was reset or is gone
        Waiting,   // for the peers of an `Exchange`: it is to be run again
    };
    Kind kind = Kind::Done;
    uint32_t command = kAbsent;  // the one at fault, if known
    std::string cause = {};      // of Broken
    uint64_t nanoseconds = 0;    // by the device's own clock, if it has one
    uint64_t bytes_packed = 0;   // of weights that the target rearranged by itself for this run
};

enum class AfterReset : uint8_t {
    MemoryKept,
    MemoryLost,
    Needless,  // the device had started nothing, and was left as it was
    Failed,    // what the runtime makes of an exception. The memory is lost.
};

class Exchange;
struct Settings;

class Target {
public:
    Target() = default;
    Target(const Target&) = delete;
    Target& operator=(const Target&) = delete;
    virtual ~Target() = default;

    [[nodiscard]] virtual Description describe() const = 0;

    /// Asked once, and only for a trace, so it may take a moment to measure.
    [[nodiscard]] virtual Limits limits(const Settings& /*settings*/) const {
        const std::string runs_on = describe().runs_on;
        return {runs_on == "cpu" || runs_on == "chip" ? Timing::Host : Timing::None};
    }

    /// Whether the device can run a valid command, with its flags, on plain views. Ask `Device::supports`, which first
    /// declines for every chip what only the CPU's kernels are built with.
    [[nodiscard]] virtual bool supports(const Command& command, std::span<const View> views) const = 0;

    /// For a trace: which type, shape or parameter made `supports` decline the command.
    [[nodiscard]] virtual std::string objection(const Command& /*command*/, std::span<const View> /*views*/) const {
        return "the device has no kernel for this op with these operands";
    }

    virtual std::unique_ptr<Memory> allocate(uint64_t size) = 0;

    /// Told of a total that is about to be allocated in pieces. If one fails, its message can allow for all.
    virtual void expect_allocations(uint64_t /*total*/) {}

    /// Asked of sources that are dense and constant.
    [[nodiscard]] virtual Packing packing(const Command& /*command*/, uint32_t /*slot*/,
                                          std::span<const View> /*views*/) const {
        return {};
    }

    /// Fills `packed` from the bytes of `weights` in `original`. When it succeeds, it may release those bytes' storage
    /// until they are written again. In place, the two memories are the same, and a failure must change no byte.
    virtual void pack(const View& /*weights*/, Layout /*layout*/, Memory& /*original*/, Memory& /*packed*/) {}

    /// Gives back exactly the bytes that `pack` took, from the `offset`th on.
    virtual void read_packed(const View& /*weights*/, Layout /*layout*/, const Memory& /*packed*/, uint64_t /*offset*/,
                             Bytes /*data*/) const {}

    virtual std::unique_ptr<Executable> prepare(BoundProgram program) = 0;

    /// Submits the program and waits for its end, or for `reset`. Afterwards the device touches no memory.
    virtual Outcome run(Executable& executable, const RunOptions& options) = 0;

    /// A number that changes as long as the device moves.
    [[nodiscard]] virtual uint64_t progress() const = 0;

    /// Stops the device, makes a waiting `run` return, and leaves the device ready for another.
    virtual AfterReset reset() = 0;

    /// For sums of up to `bytes` among `ranks`, which start with this target and outlive the result. Null unless they
    /// are all of a kind that can do that.
    virtual std::shared_ptr<Exchange> open_exchange(std::span<Target* const> /*ranks*/, uint64_t /*bytes*/) {
        return nullptr;
    }
};

}  // namespace npu
