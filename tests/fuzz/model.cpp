// Fuzzes the reader of .tflite files and the container of Vela's operator.
#include <cstdlib>
#include <fstream>

#include "unit/ethosu/sample_model.h"
#include "unit/ethosu/sound_model.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
    if (const char* corpus = std::getenv("FUZZ_CORPUS")) {  // NOLINT(concurrency-mt-unsafe): there is one thread
        for (const bool is_outside : {false, true}) {
            const std::vector<std::byte> seed = npu::test::SampleModel{.has_constants_outside = is_outside}.bytes();
            std::ofstream(fmt::format("{}/sample-{}", corpus, is_outside), std::ios::binary)
                .write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
        }
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    try {
        if (!npu::test::reads_soundly(std::as_bytes(std::span(data, size)))) {
            std::abort();
        }
    } catch (const npu::Error&) {
        return 0;
    }
    return 0;
}
// NOLINTEND(readability-identifier-naming)
