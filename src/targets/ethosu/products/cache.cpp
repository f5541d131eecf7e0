// Names, checks, writes and evicts the cache's files.
#include "targets/ethosu/products/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <optional>
#include <random>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/text.h"

namespace npu::ethosu {
namespace {

namespace fs = std::filesystem;

/// Any change to the file or to `round_weights` needs a new version, which also gives the files new names.
constexpr uint32_t kVersion = 1;
constexpr std::array<char, 8> kMagic = {'N', 'P', 'U', 'E', 'T', 'H', 'W', '\n'};
constexpr const char* kExtension = ".weights";
constexpr uint32_t kMostCores = 2;
/// Other processes fill the folder too, so each counts it this many times on the way to its capacity.
constexpr uint64_t kCountsPerCapacity = 64;

/// All that an encoding depends on.
struct Identity {
    std::array<char, 8> magic = kMagic;
    uint32_t version = kVersion;
    uint32_t cores = 0;
    uint32_t depth = 0;
    uint32_t rows = 0;
    std::array<uint64_t, 2> hash = {};  // of the original bytes, seeded by the name of their type

    bool operator==(const Identity&) const = default;
};

/// The column scales, the row scales, and each core's weights and shifts follow it. A checksum of all ends the file.
struct Header {
    Identity identity;
    std::array<uint32_t, kMostCores> weight_bytes = {};
    std::array<uint32_t, kMostCores> shift_bytes = {};
};
static_assert(sizeof(Header) == 56);

Identity identify(const Rows& weights, uint32_t cores) {
    const std::string_view type = traits(weights.type).name;
    const ConstBytes bytes = weights.bytes();
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(type.data(), type.size()));
    return {.cores = cores, .depth = weights.length, .rows = weights.count, .hash = {hash.low64, hash.high64}};
}

std::string name_of(const Identity& identity) {
    return fmt::format("{:016x}{:016x}-{}x{}-c{}-v{}{}", identity.hash[1], identity.hash[0], identity.rows,
                       identity.depth, identity.cores, identity.version, kExtension);
}

std::vector<std::byte> serialise(const Identity& identity, const EncodedMatrix& matrix) {
    Header header = {identity};
    for (uint32_t core = 0; core < identity.cores; ++core) {
        header.weight_bytes.at(core) = static_cast<uint32_t>(matrix.weights[core].size());
        header.shift_bytes.at(core) = static_cast<uint32_t>(matrix.shifts[core].size());
    }
    std::vector<std::byte> file;
    const auto append = [&](const auto& values) {
        const ConstBytes bytes = std::as_bytes(std::span(values));
        file.insert(file.end(), bytes.begin(), bytes.end());
    };
    append(std::array{header});
    append(matrix.column_scales);
    append(matrix.row_scales);
    for (uint32_t core = 0; core < identity.cores; ++core) {
        append(matrix.weights[core]);
        append(matrix.shifts[core]);
    }
    append(std::array{XXH3_64bits(file.data(), file.size())});
    return file;
}

/// Nothing unless the file is whole, and of this very matrix.
std::optional<EncodedMatrix> load(const fs::path& path, const Identity& identity) {
    // No stream is near this long, so a damaged length can't ask for much memory.
    const uint64_t longest_stream = 4 * (uint64_t{identity.rows} + kBlockDepth) * (identity.depth + kPaddingUnit);
    std::ifstream file(path, std::ios::binary);
    XXH3_state_t checksum = {};
    XXH3_64bits_reset(&checksum);
    const auto read = [&](auto values) {
        file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
        XXH3_64bits_update(&checksum, values.data(), values.size_bytes());
    };
    const auto read_stream = [&](uint32_t bytes) {
        std::vector<std::byte> stream(std::min<uint64_t>(bytes, longest_stream));
        read(std::span(stream));
        return stream;
    };

    Header header;
    read(std::span(&header, 1));
    if (!file || header.identity != identity) {
        return std::nullopt;
    }
    EncodedMatrix matrix = {std::vector<float>(identity.depth), std::vector<double>(identity.rows), {}, {}};
    read(std::span(matrix.column_scales));
    read(std::span(matrix.row_scales));
    for (uint32_t core = 0; core < identity.cores; ++core) {
        matrix.weights.push_back(read_stream(header.weight_bytes.at(core)));
        matrix.shifts.push_back(read_stream(header.shift_bytes.at(core)));
    }
    const uint64_t computed = XXH3_64bits_digest(&checksum);
    uint64_t stored = 0;
    read(std::span(&stored, 1));
    return file && stored == computed ? std::optional(std::move(matrix)) : std::nullopt;
}

}  // namespace

WeightCache::WeightCache(fs::path folder, uint64_t capacity) : folder_(std::move(folder)), capacity_(capacity) {}

EncodedMatrix WeightCache::encode(const Rows& weights, uint32_t cores) {
    if (folder_.empty() || uint64_t{weights.count} * weights.length < kFewestWeights) {
        return round_weights(weights, cores);
    }
    const Identity identity = identify(weights, cores);
    const fs::path file = folder_ / name_of(identity);
    std::error_code ignored;
    if (fs::is_regular_file(file, ignored)) {
        if (std::optional<EncodedMatrix> matrix = load(file, identity)) {
            fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
            return std::move(*matrix);
        }
        if (!has_reported_damage_.test_and_set()) {
            report(fmt::format("{} is damaged, and is being rebuilt", file.string()));
        }
    }
    EncodedMatrix matrix = round_weights(weights, cores);
    try {
        store(file, serialise(identity, matrix));
    } catch (const std::exception& error) {
        if (!has_reported_failure_.test_and_set()) {
            report(
                fmt::format("encoded weights can't be kept in {}: {}; set GGML_NPU_CACHE to another folder, or to off",
                            folder_.string(), error.what()));
        }
    }
    return matrix;
}

void WeightCache::store(const fs::path& file, ConstBytes contents) {
    const std::scoped_lock lock(mutex_);
    fs::create_directories(folder_);
    make_room(contents.size());
    // Processes in different containers have the same ids, so the name is random. It has the cache's extension, so that
    // a file which a killed process leaves is evicted in its turn.
    std::random_device random;
    const fs::path partial = folder_ / fmt::format("partial-{:08x}{:08x}{}", random(), random(), kExtension);
    std::ofstream out(partial, std::ios::binary);
    out.write(reinterpret_cast<const char*>(contents.data()), static_cast<std::streamsize>(contents.size()));
    out.close();
    if (!out || std::rename(partial.c_str(), file.c_str()) != 0) {
        const std::string cause = last_system_error();
        fs::remove(partial);
        throw Error("{}", cause);
    }
}

void WeightCache::make_room(uint64_t bytes) {
    if (bytes > room_) {
        std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
        uint64_t total = 0;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
            std::error_code gone;
            const uint64_t size = entry.file_size(gone);
            if (!gone && entry.path().extension() == kExtension) {
                files.emplace_back(entry.last_write_time(gone), size, entry.path());
                total += size;
            }
        }
        std::ranges::sort(files, std::greater());
        for (; !files.empty() && total + bytes > capacity_; files.pop_back()) {
            total -= std::get<uint64_t>(files.back());
            fs::remove(std::get<fs::path>(files.back()));
        }
        room_ = std::max(std::min(capacity_ - total, capacity_ / kCountsPerCapacity), bytes);
    }
    room_ -= bytes;
}

fs::path cache_folder(const Settings& settings) {
    if (to_lower(settings.cache_folder) == "off") {
        return {};
    }
    const fs::path root =
        settings.cache_folder.empty() ? user_folder("XDG_CACHE_HOME", ".cache") : settings.cache_folder;
    return root.empty() ? root : root / "ethos-u";
}

}  // namespace npu::ethosu
