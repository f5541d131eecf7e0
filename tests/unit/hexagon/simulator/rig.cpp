// The shared parts of the stand-in's tests.
#include "unit/hexagon/simulator/rig.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace npu::test {

void* stand_in_symbol(const char* name) {
    static void* const library = dlopen(STAND_IN, RTLD_NOW | RTLD_LOCAL);
    void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
    if (symbol == nullptr) {
        std::fprintf(stderr, "%s can't be loaded, or lacks %s\n", STAND_IN, name);
        std::abort();
    }
    return symbol;
}

std::string last_reason() {
    return SIM(npu_hexagon_sim_last_error)();
}

std::string uri_of(const std::string& file, const std::string& place) {
    return "file:///" + file + "?probe_skel_handle_invoke&_modver=1.0" + place;
}

int try_open(const std::string& uri, uint64_t& handle) {
    EXPECT_EQ(control(AllowUnsignedModule, UnsignedModule{kEveryDomain, 1}), 0);
    return SIM(remote_handle64_open)(uri.c_str(), &handle);
}

Dsp::Dsp(const std::string& uri) {
    if (try_open(uri, handle) != 0) {
        throw std::runtime_error(last_reason());
    }
}

Dsp::~Dsp() {
    SIM(remote_handle64_close)(handle);
}

int Dsp::call(Probe method, std::array<uint32_t, 4> words, uint32_t* result) const {
    uint32_t ignored = 0;
    RemoteArgument arguments[] = {{words.data(), sizeof words}, {result != nullptr ? result : &ignored, 4}};
    return SIM(remote_handle64_invoke)(handle, static_cast<uint32_t>(method) << 24 | 0x010100, arguments);
}

uint32_t Dsp::operator()(Probe method, std::array<uint32_t, 4> words) const {
    uint32_t result = 0;
    EXPECT_EQ(call(method, words, &result), 0) << last_reason();
    return result;
}

Buffer::Buffer(size_t size)
    : bytes(size),
      words(static_cast<uint32_t*>(SIM(rpcmem_alloc2)(kSystemHeap, 1, size))),
      fd(SIM(rpcmem_to_fd)(words)) {}

Buffer::~Buffer() {
    SIM(rpcmem_free)(words);
}

int Buffer::map(int domain, int flags) const {
    return SIM(fastrpc_mmap)(domain, static_cast<int>(fd), words, 0, bytes, flags);
}

int Buffer::unmap(int domain) const {
    return SIM(fastrpc_munmap)(domain, static_cast<int>(fd), words, bytes);
}

void Simulator::SetUp() {
    setenv("ADSP_LIBRARY_PATH", "/nowhere;" PROBES, 1);  // NOLINT(concurrency-mt-unsafe): no other thread reads it
    configure("", "phone");                              // a change of board forgets the sessions' settings
    configure("");
}

void Simulator::TearDown() {
    EXPECT_EQ(SIM(npu_hexagon_sim_processes)(kEvery, kEvery), 0);
}

void Simulator::configure(const std::string& options, const char* board) {
    ASSERT_EQ(SIM(npu_hexagon_sim_configure)(board, options.c_str()), 0) << last_reason();
}

}  // namespace npu::test
