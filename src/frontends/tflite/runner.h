// Runs the parts of a compiled model on an NPU, for `npuctl infer` and for the delegate.
#pragma once

#include <functional>
#include <memory>

#include "frontends/tflite/model/container.h"
#include "runtime/stats.h"
#include "targets/ethosu/client/client.h"

namespace npu::tflite {

/// An open device, and the counts of what models did on it.
class Accelerator {
public:
    /// `device` is what the user typed, which may be nothing. The settings come from the environment.
    explicit Accelerator(std::string_view device);

    [[nodiscard]] ethosu::Client& client() { return *client_; }
    [[nodiscard]] Stats& stats() { return stats_; }

    /// To the file that GGML_NPU_STATS names, if it names one.
    void write_stats() const;

private:
    std::string stats_file_;
    std::unique_ptr<ethosu::Client> client_;
    Stats stats_;
};

/// The caller's copy of a tensor, or no bytes for one that can stay in the arena.
using TensorMemory = std::function<Bytes(int32_t tensor)>;

class Runner {
public:
    /// Throws if the model is not for this device, with the command that would compile the one at `path` for it.
    Runner(std::shared_ptr<Accelerator> accelerator, const Model& model, const std::string& path);

    [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

    /// Copies a part's inputs in, runs it, and copies its outputs out. Any but the first must follow the one before.
    void run(size_t index, const TensorMemory& memory);

private:
    struct Job {
        std::unique_ptr<ethosu::Stream> stream;
        ethosu::Regions regions = {};
    };

    void give_memory();
    const ethosu::SharedBuffer* allocate(uint64_t bytes);

    std::shared_ptr<Accelerator> accelerator_;
    std::vector<Part> parts_;
    std::vector<std::unique_ptr<ethosu::SharedBuffer>> buffers_;
    std::vector<Job> jobs_;  // one a part
    size_t next_part_ = 0;
};

}  // namespace npu::tflite
