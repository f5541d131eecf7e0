// Divides a product into jobs, and converts what goes into each and what comes out.
#include "targets/ethosu/products/multiplier.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "program/sizes.h"

namespace npu::ethosu {
namespace {

// A job is one operation, so QREAD stands still while it runs. These keep it to 2^31 multiply-adds, far inside the
// driver's 500 ms, and each buffer, which Linux must find in one piece, to 32 MiB.
constexpr uint32_t kMostWeights = 1 << 23;
constexpr uint32_t kMostRows = 1 << 15;
constexpr uint32_t kMostPixels = 256;

/// The streams follow one another, and their sizes keep them aligned.
Convolution lay_out(const EncodedMatrix& matrix) {
    Convolution convolution = {round_up(static_cast<uint32_t>(matrix.column_scales.size()), kPaddingUnit),
                               round_up(static_cast<uint32_t>(matrix.row_scales.size()), kPaddingUnit),
                               {}};
    uint64_t end = 0;
    for (size_t core = 0; core < matrix.weights.size(); ++core) {
        const Range weights = {end, end + matrix.weights[core].size()};
        end = weights.end + matrix.shifts[core].size();
        convolution.cores.push_back({weights, {weights.end, end}});
    }
    return convolution;
}

}  // namespace

Band::Band(std::shared_ptr<Client> client, uint32_t first_row, EncodedMatrix matrix)
    : client_(std::move(client)),
      first_row_(first_row),
      convolution_(lay_out(matrix)),
      constants_(*client_, convolution_.cores.back().shifts.end),
      column_scales_(std::move(matrix.column_scales)),
      row_scales_(std::move(matrix.row_scales)) {
    for (size_t core = 0; core < convolution_.cores.size(); ++core) {
        std::ranges::copy(matrix.weights[core], &constants_.bytes()[convolution_.cores[core].weights.begin]);
        std::ranges::copy(matrix.shifts[core], &constants_.bytes()[convolution_.cores[core].shifts.begin]);
    }
}

const Stream& Band::stream_for(uint32_t pixels) {
    if (!stream_ || stream_pixels_ != pixels) {
        stream_pixels_ = pixels;
        return stream_.emplace(*client_, emit(convolution_, pixels));
    }
    return *stream_;
}

Multiplier::Multiplier(std::shared_ptr<Client> client, std::filesystem::path cache, std::function<void()> between_jobs)
    : client_(std::move(client)), cache_(std::move(cache)), between_jobs_(std::move(between_jobs)) {}

LoadedMatrix Multiplier::load(const Rows& weights, bool is_worth_keeping) {
    const uint32_t cores = client_->chip().cores();
    const uint32_t rows = std::min(kMostWeights / weights.length / kBlockDepth * kBlockDepth, kMostRows);
    LoadedMatrix matrix;
    for (uint32_t first = 0; first < weights.count; first += rows) {
        const Rows band = weights.part(first, rows);
        matrix.push_back(std::make_unique<Band>(
            client_, first, is_worth_keeping ? cache_.encode(band, cores) : round_weights(band, cores)));
    }
    return matrix;
}

void Multiplier::multiply(const LoadedMatrix& weights, const Rows& input, const Rows& output) {
    try {
        for (const std::unique_ptr<Band>& band : weights) {
            const Rows columns = output.columns(band->first_row_, static_cast<uint32_t>(band->row_scales_.size()));
            for (uint32_t first = 0; first < input.count; first += kMostPixels) {
                run_job(*band, input.part(first, kMostPixels), columns.part(first, kMostPixels));
                between_jobs_();
            }
        }
    } catch (...) {
        output_.reset();  // a job that was given up may yet write to it
        throw;
    }
}

const SharedBuffer& Multiplier::reserve(std::optional<SharedBuffer>& buffer, uint64_t bytes) {
    return buffer && buffer->bytes().size() >= bytes ? *buffer : buffer.emplace(*client_, std::bit_ceil(bytes));
}

// The NPU's buffers may be uncached, so they are reached only by whole rows.
void Multiplier::run_job(Band& band, const Rows& input, const Rows& output) {
    std::vector<int16_t> codes(band.convolution_.input_depth);
    std::vector<int32_t> sums(band.convolution_.output_depth);
    const size_t code_bytes = std::span(codes).size_bytes();
    const size_t sum_bytes = std::span(sums).size_bytes();
    const SharedBuffer& all_codes = reserve(input_, code_bytes * padded_pixels(input.count));
    const SharedBuffer& all_sums = reserve(output_, sum_bytes * padded_pixels(input.count));

    std::vector<double> scales(input.count);
    std::vector<float> values(input.length);
    for (uint32_t row = 0; row < input.count; ++row) {
        input.read(row, values);
        scales[row] = round_input(values, band.column_scales_, codes);
        std::memcpy(&all_codes.bytes()[row * code_bytes], codes.data(), code_bytes);
    }

    Regions regions = {};
    regions[kConstantRegion] = &band.constants_;
    regions[kInputRegion] = &all_codes;
    regions[kOutputRegion] = &all_sums;
    client_->run(band.stream_for(input.count), regions);

    values.resize(output.length);
    for (uint32_t row = 0; row < input.count; ++row) {
        std::memcpy(sums.data(), &all_sums.bytes()[row * sum_bytes], sum_bytes);
        for (uint32_t n = 0; n < output.length; ++n) {
            values[n] = static_cast<float>(sums[n] * band.row_scales_[n] * scales[row]);
        }
        output.write(row, values);
    }
}

}  // namespace npu::ethosu
