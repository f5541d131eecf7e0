// Keeps encoded weights on disk, a file a matrix, under a hash of the original. docs/ethos-u.md gives the format.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>

#include "runtime/settings.h"
#include "targets/ethosu/products/rounding.h"

namespace npu::ethosu {

/// Several processes may share its folder. Trouble with the disk is reported once, and costs only time.
class WeightCache {
public:
    /// Smaller matrices are encoded in less time than a file takes.
    static constexpr uint64_t kFewestWeights = uint64_t{1} << 16;
    static constexpr uint64_t kCapacity = uint64_t{4} << 30;

    /// An empty path keeps nothing. Beyond `capacity` bytes, the files that have been unused for longest go.
    explicit WeightCache(std::filesystem::path folder, uint64_t capacity = kCapacity);

    /// What `round_weights` gives for these rows, which are dense.
    EncodedMatrix encode(const Rows& weights, uint32_t cores);

private:
    void store(const std::filesystem::path& file, ConstBytes contents);
    void make_room(uint64_t bytes);

    std::filesystem::path folder_;
    uint64_t capacity_;
    std::mutex mutex_;
    uint64_t room_ = 0;  // bytes that can be stored before the folder is counted again
    std::atomic_flag has_reported_damage_;
    std::atomic_flag has_reported_failure_;
};

/// Empty if GGML_NPU_CACHE is off, or the user has no home.
std::filesystem::path cache_folder(const Settings& settings);

}  // namespace npu::ethosu
