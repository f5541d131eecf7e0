// Both ends of the socket to the child that runs libttsim.
#include "targets/tensix/card/ttsim_process.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <vector>

#include "runtime/error.h"
#include "runtime/text.h"

namespace npu::tensix {
namespace {

/// No call takes a working simulator a second.
constexpr timeval kPatience = {60, 0};
constexpr size_t kLargestPiece = size_t{64} << 10;
/// The child's end, after the three standard descriptors.
constexpr int kChildSocket = 3;

/// A Write is followed by its bytes. The child answers Clock with a Write for each of the chip's, and then Clock.
struct Message {
    enum class Kind : uint32_t { ReadConfiguration, Read, Write, Clock };
    Kind kind = Kind::Clock;
    uint32_t count = 0;
    uint64_t address = 0;
};

template <class T>
Bytes bytes_of(T& value) {
    return std::as_writable_bytes(std::span(&value, 1));
}

bool send_all(int socket, ConstBytes bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return false;
        }
        bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
    }
    return true;
}

bool receive_all(int socket, Bytes bytes) {
    while (!bytes.empty()) {
        const ssize_t got = recv(socket, bytes.data(), bytes.size(), 0);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return false;
        }
        bytes = bytes.subspan(std::max<ssize_t>(got, 0));
    }
    return true;
}

/// Loaded before the fork, since the child of a process with threads should do little.
class Library {
public:
    explicit Library(const std::filesystem::path& path) : handle_(dlopen(path.c_str(), RTLD_NOW), dlclose) {
        if (handle_ == nullptr) {
            throw Error("it can't be loaded: {}", dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
        }
        find(init, "libttsim_init");
        find(set_callbacks, "libttsim_set_pci_dma_mem_callbacks");
        find(read_configuration, "libttsim_pci_config_rd32");
        find(read, "libttsim_pci_mem_rd_bytes");
        find(write, "libttsim_pci_mem_wr_bytes");
        find(clock, "libttsim_clock");
    }

    using Read = void(uint64_t, void*, uint32_t);
    using Write = void(uint64_t, const void*, uint32_t);
    void (*init)() = nullptr;
    void (*set_callbacks)(Read*, Write*) = nullptr;
    uint32_t (*read_configuration)(uint32_t, uint32_t) = nullptr;
    Read* read = nullptr;
    Write* write = nullptr;
    void (*clock)(uint32_t) = nullptr;

private:
    template <class Function>
    void find(Function*& function, const char* name) {
        function = reinterpret_cast<Function*>(dlsym(handle_.get(), name));
        if (function == nullptr) {
            throw Error("it is not the vendor's libttsim.so, since it has no {}", name);
        }
    }

    std::unique_ptr<void, int (*)(void*)> handle_;
};

void answer(ConstBytes bytes) {
    if (!send_all(kChildSocket, bytes)) {
        _exit(0);
    }
}

void refuse_host_read(uint64_t /*address*/, void* /*data*/, uint32_t /*size*/) {
    constexpr std::string_view kWords = "a core read host memory, which our firmware never does";
    _exit(::write(STDOUT_FILENO, kWords.data(), kWords.size()) < 0 ? 2 : 1);
}

void forward_host_write(uint64_t address, const void* data, uint32_t size) {
    Message message = {Message::Kind::Write, size, address};
    answer(bytes_of(message));
    answer({static_cast<const std::byte*>(data), size});
}

/// It ends when the parent closes the socket, or dies.
[[noreturn]] void serve(const Library& library, Bytes buffer) {
    library.set_callbacks(refuse_host_read, forward_host_write);
    library.init();
    for (Message message; receive_all(kChildSocket, bytes_of(message));) {
        switch (message.kind) {
        case Message::Kind::ReadConfiguration: {
            uint32_t value = library.read_configuration(0, static_cast<uint32_t>(message.address));
            answer(bytes_of(value));
            break;
        }
        case Message::Kind::Read:
            library.read(message.address, buffer.data(), message.count);
            answer(buffer.first(message.count));
            break;
        case Message::Kind::Write:
            if (receive_all(kChildSocket, buffer.first(message.count))) {
                library.write(message.address, buffer.data(), message.count);
            }
            break;
        case Message::Kind::Clock:
            library.clock(message.count);
            answer(bytes_of(message));
            break;
        }
    }
    _exit(0);
}

/// Leaves the child none of the host program's descriptors and signal handlers.
void detach(int socket, int output) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(socket, kChildSocket);
    closefrom(kChildSocket + 1);
    for (int number = 1; number < NSIG; ++number) {
        static_cast<void>(std::signal(number, number == SIGINT ? SIG_IGN : SIG_DFL));
    }
}

}  // namespace

TtsimProcess::TtsimProcess(const std::filesystem::path& library) {
    const Library loaded(library);
    std::vector<std::byte> buffer(kLargestPiece);
    std::array ends = {-1, -1};
    output_ = memfd_create("ttsim", MFD_CLOEXEC);
    if (output_ >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
        child_ = fork();
    }
    if (child_ == 0) {
        close(ends[0]);
        detach(ends[1], output_);
        serve(loaded, buffer);
    }
    const std::string cause = last_system_error();
    socket_ = ends[0];
    close(ends[1]);
    if (child_ < 0) {
        close(socket_);
        close(output_);
        throw Error("no process can be started for it: {}", cause);
    }
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof(kPatience));
    setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof(kPatience));
}

TtsimProcess::~TtsimProcess() {
    stop();
    close(socket_);
    close(output_);
}

void TtsimProcess::stop() {
    // A host that reaps every child may have freed the id already, and then it is not ours to signal.
    if (child_ > 0 && waitpid(child_, nullptr, WNOHANG) == 0) {
        kill(child_, SIGKILL);
        while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
        }
    }
    child_ = -1;
}

void TtsimProcess::fail() {
    stop();
    std::array<char, 400> words = {};
    const off_t end = lseek(output_, 0, SEEK_END);
    const ssize_t count = pread(output_, words.data(), words.size(), std::max<off_t>(end - std::ssize(words), 0));
    const std::string text = join(split({words.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}, '\n'), "; ");
    throw Error("ttsim stopped{}", text.empty() ? " without a word" : ": " + text);
}

void TtsimProcess::send(ConstBytes bytes) {
    if (!send_all(socket_, bytes)) {
        fail();
    }
}

void TtsimProcess::receive(Bytes bytes) {
    if (!receive_all(socket_, bytes)) {
        fail();
    }
}

uint32_t TtsimProcess::read_configuration(uint32_t offset) {
    Message message = {Message::Kind::ReadConfiguration, 0, offset};
    send(bytes_of(message));
    uint32_t value = 0;
    receive(bytes_of(value));
    return value;
}

void TtsimProcess::read(uint64_t address, Bytes data) {
    for (size_t done = 0; done < data.size(); done += kLargestPiece) {
        const Bytes piece = data.subspan(done, std::min(kLargestPiece, data.size() - done));
        Message message = {Message::Kind::Read, static_cast<uint32_t>(piece.size()), address + done};
        send(bytes_of(message));
        receive(piece);
    }
}

void TtsimProcess::write(uint64_t address, ConstBytes data) {
    for (size_t done = 0; done < data.size(); done += kLargestPiece) {
        const ConstBytes piece = data.subspan(done, std::min(kLargestPiece, data.size() - done));
        Message message = {Message::Kind::Write, static_cast<uint32_t>(piece.size()), address + done};
        send(bytes_of(message));
        send(piece);
    }
}

void TtsimProcess::clock(uint32_t cycles, const HostWrite& write_to_host) {
    Message message = {Message::Kind::Clock, cycles};
    send(bytes_of(message));
    std::vector<std::byte> data;
    for (receive(bytes_of(message)); message.kind == Message::Kind::Write; receive(bytes_of(message))) {
        data.resize(message.count);
        receive(data);
        write_to_host(message.address, data);
    }
}

}  // namespace npu::tensix
