// `npu-peak THREADS` measures this machine's ceilings, the multiply-accumulate rate of its vector units and its read
// bandwidth, and prints them as JSON. The benchmark gives our speed as a share of these.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <memory>
#include <new>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr unsigned kMostThreads = 1024;

/// Runs `work(thread)` on all the threads at once, several times over, and gives the shortest time in seconds.
template <class Work>
double best_seconds(unsigned threads, size_t repeats, Work work) {
    using Clock = std::chrono::steady_clock;
    std::vector<Clock::time_point> meetings;
    meetings.reserve(repeats + 1);
    std::barrier meeting(threads, [&]() noexcept { meetings.push_back(Clock::now()); });
    {
        std::vector<std::jthread> team;
        team.reserve(threads);
        for (unsigned thread = 0; thread < threads; ++thread) {
            team.emplace_back([&, thread] {
                meeting.arrive_and_wait();
                for (size_t repeat = 0; repeat < repeats; ++repeat) {
                    work(thread);
                    meeting.arrive_and_wait();
                }
            });
        }
    }
    auto best = Clock::duration::max();
    for (size_t repeat = 0; repeat < repeats; ++repeat) {
        best = std::min(best, meetings[repeat + 1] - meetings[repeat]);
    }
    return std::chrono::duration<double>(best).count();
}

/// Independent sums in flight: enough for two pipes with a latency of six cycles.
constexpr size_t kSums = 12;
/// A loop adds to each sum this many times, which takes some milliseconds.
constexpr size_t kSteps = 4'000'000;

struct Loop {
    const char* type;
    const char* instructions;
    bool available;
    /// Multiply-accumulates each time that it adds to one sum.
    unsigned macs;
    void (*run)();
};

#if defined(__x86_64__)

using Ymm = uint32_t __attribute__((vector_size(32)));
using Zmm = uint32_t __attribute__((vector_size(64)));

/// Near 1 as a float and as two BF16 values, so that no sum overflows or turns subnormal.
constexpr uint32_t kOperand = 0x3f813f81;

// A compiler would hoist or drop intrinsics whose operands never change, so the instructions are written out. It is a
// macro since a template can't take its instruction set from its caller.
// NOLINTBEGIN(bugprone-macro-parentheses): a type and a string of instructions take none
#define NPU_PEAK_LOOP(name, features, Vector, instructions)                                  \
    [[gnu::target(features)]] void name() {                                                  \
        std::array<Vector, kSums> sums = {};                                                 \
        const Vector x = Vector{} + kOperand;                                                \
        for (size_t step = 0; step < kSteps; ++step) {                                       \
            _Pragma("GCC unroll 16") for (size_t i = 0; i < kSums; ++i) {                    \
                Vector t;                                                                    \
                asm volatile(instructions : [sum] "+x"(sums[i]), [t] "=&x"(t) : [x] "x"(x)); \
            }                                                                                \
        }                                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

NPU_PEAK_LOOP(f32_avx2, "avx2,fma", Ymm, "vfmadd231ps %[x], %[x], %[sum]")
NPU_PEAK_LOOP(f32_avx512, "avx512f", Zmm, "vfmadd231ps %[x], %[x], %[sum]")
NPU_PEAK_LOOP(bf16_avx512, "avx512f,avx512bf16", Zmm, "vdpbf16ps %[x], %[x], %[sum]")
NPU_PEAK_LOOP(int8_avx_vnni, "avx2,avxvnni", Ymm, "%{vex%} vpdpbusd %[x], %[x], %[sum]")
NPU_PEAK_LOOP(int8_avx512_vnni, "avx512f,avx512vnni", Zmm, "vpdpbusd %[x], %[x], %[sum]")

// Without VNNI, each pair of 8-bit products must be widened before it is added.
#define NPU_PEAK_WIDENING "vpmaddubsw %[x], %[x], %[t]; vpmaddwd %[x], %[t], %[t]; vpaddd %[t], %[sum], %[sum]"
NPU_PEAK_LOOP(int8_avx2, "avx2", Ymm, NPU_PEAK_WIDENING)
NPU_PEAK_LOOP(int8_avx512, "avx512f,avx512bw", Zmm, NPU_PEAK_WIDENING)

// Products of 4-bit weights can pile up in 16 bits for a whole block, so a kernel's widening tends to nothing.
#define NPU_PEAK_NARROW "vpmaddubsw %[x], %[x], %[t]; vpaddw %[t], %[sum], %[sum]"
NPU_PEAK_LOOP(int4_avx2, "avx2", Ymm, NPU_PEAK_NARROW)
NPU_PEAK_LOOP(int4_avx512, "avx512f,avx512bw", Zmm, NPU_PEAK_NARROW)

std::vector<Loop> loops() {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx_vnni = __builtin_cpu_supports("avxvnni");
    const bool avx512 = __builtin_cpu_supports("avx512bw");
    const bool avx512_vnni = __builtin_cpu_supports("avx512vnni");
    const bool avx512_bf16 = __builtin_cpu_supports("avx512bf16");
    return {
        {"int4", "AVX2", avx2, 32, int4_avx2},
        {"int4", "AVX-VNNI", avx_vnni, 32, int8_avx_vnni},
        {"int4", "AVX-512", avx512, 64, int4_avx512},
        {"int4", "AVX-512 VNNI", avx512_vnni, 64, int8_avx512_vnni},
        {"int8", "AVX2", avx2, 32, int8_avx2},
        {"int8", "AVX-VNNI", avx_vnni, 32, int8_avx_vnni},
        {"int8", "AVX-512", avx512, 64, int8_avx512},
        {"int8", "AVX-512 VNNI", avx512_vnni, 64, int8_avx512_vnni},
        {"f32", "AVX2", avx2, 8, f32_avx2},
        {"f32", "AVX-512", avx512, 16, f32_avx512},
        {"bf16", "AVX-512 BF16", avx512_bf16, 32, bf16_avx512},
    };
}

#else

std::vector<Loop> loops() {
    return {};
}

#endif

/// Adds the fastest loop of each type. A type that this processor has no loop for is left out.
void measure_arithmetic(unsigned threads, nlohmann::ordered_json& peaks) {
    for (const Loop& loop : loops()) {
        if (!loop.available) {
            continue;
        }
        const double macs = static_cast<double>(kSteps * kSums) * loop.macs * threads;
        const double rate = macs / best_seconds(threads, 8, [&](unsigned /*thread*/) { loop.run(); });
        if (!peaks.contains(loop.type) || rate > peaks[loop.type]["per_second"].get<double>()) {
            peaks[loop.type] = {{"per_second", rate}, {"unit", "MAC"}, {"method", loop.instructions}};
        }
    }
}

constexpr size_t kMebibyte = size_t{1} << 20;
constexpr size_t kHugePage = 2 * kMebibyte;
constexpr size_t kCacheLine = 64;

/// Pulls in every cache line, walking `Streams` parts side by side: a core's prefetchers can follow several at once.
template <size_t Streams>
void read_lines(const volatile uint8_t* memory, size_t size) {
    // An odd number of lines apart, so that the streams don't meet in one cache set.
    const size_t part = size / Streams - kCacheLine;
    for (size_t offset = 0; offset < part; offset += kCacheLine) {
#pragma GCC unroll 8
        for (size_t stream = 0; stream < Streams; ++stream) {
            [[maybe_unused]] const uint8_t byte = memory[stream * part + offset];
        }
    }
}

size_t bytes_in_huge_pages() {
    std::ifstream totals("/proc/self/smaps_rollup");
    size_t kibibytes = 0;
    for (std::string word; totals >> word;) {
        if (word == "AnonHugePages:") {
            totals >> kibibytes;
        }
    }
    return kibibytes * 1024;
}

void measure_bandwidth(unsigned threads, nlohmann::ordered_json& peaks) {
    // Far more than the caches hold, however many threads share them.
    const size_t share = std::max(1024 * kMebibyte / threads, 32 * kMebibyte) / kHugePage * kHugePage;
    const size_t size = share * threads;
    const std::unique_ptr<uint8_t, decltype(&std::free)> memory(
        static_cast<uint8_t*>(std::aligned_alloc(kHugePage, size)), std::free);
    if (!memory) {
        throw std::bad_alloc();
    }
    madvise(memory.get(), size, MADV_HUGEPAGE);
    const auto share_of = [&](unsigned thread) { return memory.get() + thread * share; };
    // A page lands on the memory node of the thread that first writes to it.
    best_seconds(threads, 1, [&](unsigned thread) { std::fill_n(share_of(thread), share, uint8_t{1}); });

    double rate = 0;
    for (const auto read : {read_lines<1>, read_lines<2>, read_lines<4>, read_lines<8>}) {
        const double seconds = best_seconds(threads, 3, [&](unsigned thread) { read(share_of(thread), share); });
        rate = std::max(rate, static_cast<double>(size) / seconds);
    }
    const char* pages = bytes_in_huge_pages() > size / 2 ? "huge pages" : "small pages";
    peaks["read"] = {{"per_second", rate}, {"unit", "B"}, {"method", pages}};
}

std::optional<unsigned> parse_threads(std::string_view text) {
    unsigned threads = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), threads);
    if (error != std::errc() || end != text.end() || threads < 1 || threads > kMostThreads) {
        return std::nullopt;
    }
    return threads;
}

}  // namespace

int main(int argc, char** argv) {
    const auto threads = argc == 2 ? parse_threads(argv[1]) : std::nullopt;
    if (!threads) {
        std::cerr << "usage: npu-peak THREADS, a number from 1 to " << kMostThreads << '\n';
        return 2;
    }
    try {
        auto peaks = nlohmann::ordered_json::object();
        measure_arithmetic(*threads, peaks);
        measure_bandwidth(*threads, peaks);
        const nlohmann::ordered_json report = {{"version", 1}, {"threads", *threads}, {"peaks", peaks}};
        std::cout << report.dump(2) << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "npu-peak: " << error.what() << '\n';
        return 1;
    }
}
