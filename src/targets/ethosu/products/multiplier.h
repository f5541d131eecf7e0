// Multiplies rows by weights on the NPU, in jobs of a bounded size.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "targets/ethosu/client/client.h"
#include "targets/ethosu/products/cache.h"
#include "targets/ethosu/products/emitter.h"

namespace npu::ethosu {

/// A feature map's depth has 16 bits.
inline constexpr uint32_t kDeepestProduct = 1 << 16;

/// As many neighbouring rows of weights as one job multiplies by, in a buffer of the NPU's.
class Band {
public:
    Band(std::shared_ptr<Client> client, uint32_t first_row, EncodedMatrix matrix);

private:
    friend class Multiplier;

    const Stream& stream_for(uint32_t pixels);

    std::shared_ptr<Client> client_;
    uint32_t first_row_;
    Convolution convolution_;
    SharedBuffer constants_;
    std::vector<float> column_scales_;
    std::vector<double> row_scales_;
    std::optional<Stream> stream_;  // the last that was used
    uint32_t stream_pixels_ = 0;
};

using LoadedMatrix = std::vector<std::unique_ptr<Band>>;

class Multiplier {
public:
    /// `between_jobs` is called after each piece of work, and may throw to end it.
    Multiplier(std::shared_ptr<Client> client, std::filesystem::path cache, std::function<void()> between_jobs);

    /// The rows are dense. Only weights that are likely to be met again are worth the disk.
    LoadedMatrix load(const Rows& weights, bool is_worth_keeping);

    /// Element n of the output's row r is the input's row r times the weights' row n. One thread calls it at a time.
    void multiply(const LoadedMatrix& weights, const Rows& input, const Rows& output);

private:
    void run_job(Band& band, const Rows& input, const Rows& output);
    const SharedBuffer& reserve(std::optional<SharedBuffer>& buffer, uint64_t bytes);

    std::shared_ptr<Client> client_;
    WeightCache cache_;
    std::function<void()> between_jobs_;
    std::optional<SharedBuffer> input_;
    std::optional<SharedBuffer> output_;
};

}  // namespace npu::ethosu
