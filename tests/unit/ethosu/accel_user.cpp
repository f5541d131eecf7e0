// A program that knows only libc and /dev/accel, for preload_test.cpp to run under the preload library. Its argument
// names a part, and it ends with status 1 at the first check that fails.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <source_location>
#include <vector>

#include "support/files.h"
#include "targets/ethosu/driver/abi.h"

// What `open` becomes under _FORTIFY_SOURCE.
// NOLINTBEGIN(readability-identifier-naming, readability-redundant-declaration)
extern "C" {
int __open_2(const char* path, int flags);
int __open64_2(const char* path, int flags);
int __openat_2(int folder, const char* path, int flags);
int __openat64_2(int folder, const char* path, int flags);
}
// NOLINTEND(readability-identifier-naming, readability-redundant-declaration)

namespace {

namespace drm = npu::ethosu::abi;
using npu::test::read_file;

constexpr const char* kNode = "/dev/accel/accel0";

void check(bool holds, std::source_location place = std::source_location::current()) {
    if (!holds) {
        std::fprintf(stderr, "%s:%u: failed, with errno %d\n", place.file_name(), place.line(), errno);
        _exit(1);
    }
}

/// As libdrm asks: first for the lengths, and then for the texts.
std::string driver_name(int node) {
    drm::Version version;
    check(ioctl(node, drm::kVersion, &version) == 0);
    std::string name(version.name_length, ' ');
    std::string date(version.date_length, ' ');
    std::string description(version.description_length, ' ');
    version.name = name.data();
    version.date = date.data();
    version.description = description.data();
    // libdrm needs all three.
    check(ioctl(node, drm::kVersion, &version) == 0 && version.major == 1 && !date.empty() && !description.empty());
    return name;
}

struct Buffer {
    uint32_t handle;
    size_t size;
    char* bytes;
};

Buffer create(int node, size_t size) {
    drm::BoCreate request{.size = size};
    check(ioctl(node, drm::kBoCreate, &request) == 0);
    drm::BoMmapOffset place{.handle = request.handle};
    check(ioctl(node, drm::kBoMmapOffset, &place) == 0);
    void* const bytes =
        mmap64(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, node, static_cast<off_t>(place.offset));
    check(bytes != MAP_FAILED);
    return {request.handle, size, static_cast<char*>(bytes)};
}

char* when_idle(int node, const Buffer& buffer) {
    drm::BoWait wait{.handle = buffer.handle, .timeout_ns = INT64_MAX};
    check(ioctl(node, drm::kBoWait, &wait) == 0);
    return buffer.bytes;
}

void destroy(int node, const Buffer& buffer) {
    drm::GemClose request{.handle = buffer.handle};
    check(munmap(buffer.bytes, buffer.size) == 0 && ioctl(node, drm::kGemClose, &request) == 0);
}

/// The calls of Mesa 26.1, from its search for a device to the end of a model. It goes on to accel255, which would
/// reach the devices of the machine that runs this test.
void teflon() {
    const int counted = open64(kNode, O_RDWR | O_CLOEXEC);
    check(driver_name(counted) == "ethosu" && close(counted) == 0);
    const int found = open64(kNode, O_RDWR | O_CLOEXEC);
    check(driver_name(found) == "ethosu");
    const int node = fcntl(found, F_DUPFD_CLOEXEC, 3);
    struct stat status{};
    check(fstat(node, &status) == 0);  // the key of its table of screens

    drm::NpuInfo info;
    drm::DevQuery query{.size = drm::kNpuInfoBytesWithoutPerfmon, .pointer = drm::to_field(&info)};
    check(ioctl(node, drm::kDevQuery, &query) == 0 && info.id >> 28 == 1 && info.sram_size > 0);

    const std::string commands = read_file("stream");
    const std::string input = read_file("input");
    drm::CmdstreamBoCreate stream{.size = static_cast<uint32_t>(commands.size()),
                                  .data = drm::to_field(commands.data())};
    check(ioctl(node, drm::kCmdstreamBoCreate, &stream) == 0);
    const Buffer constants = create(node, input.size());
    input.copy(when_idle(node, constants), input.size());
    const Buffer tensors = create(node, input.size() / 2);
    std::memset(when_idle(node, tensors), 0xff, tensors.size);

    const drm::Job job{stream.handle, info.sram_size, {constants.handle, tensors.handle}};
    drm::Submit submit{.jobs = drm::to_field(&job), .job_count = 1};
    check(ioctl(node, drm::kSubmit, &submit) == 0);
    std::ofstream("output", std::ios::binary) << std::string_view(when_idle(node, tensors), tensors.size);

    destroy(node, tensors);
    destroy(node, constants);
    drm::GemClose closing{.handle = stream.handle};
    check(ioctl(node, drm::kGemClose, &closing) == 0 && close(found) == 0 && close(node) == 0);
}

std::vector<int> open_in_every_way(const char* path) {
    return {open(path, O_RDWR),
            open64(path, O_RDWR),
            openat(AT_FDCWD, path, O_RDWR),
            openat64(AT_FDCWD, path, O_RDWR),
            __open_2(path, O_RDWR),
            __open64_2(path, O_RDWR),
            __openat_2(AT_FDCWD, path, O_RDWR),
            __openat64_2(AT_FDCWD, path, O_RDWR)};
}

void descriptors() {
    for (const int node : open_in_every_way(kNode)) {
        check(driver_name(node) == "ethosu" && fcntl(node, F_GETFD) == 0 && close(node) == 0);
    }
    const int node = open(kNode, O_RDWR | O_CLOEXEC);
    check(fcntl(node, F_GETFD) == FD_CLOEXEC);
    const Buffer buffer = create(node, 1);
    buffer.bytes[0] = 'x';
    const std::array copies{dup(node), dup2(node, 100), dup3(node, 101, O_CLOEXEC), fcntl(node, F_DUPFD, 102)};
    check(close(node) == 0);
    drm::BoMmapOffset place{.handle = buffer.handle};
    for (const int copy : copies) {
        check(ioctl(copy, drm::kBoMmapOffset, &place) == 0);
        void* const again = mmap(nullptr, 1, PROT_READ, MAP_SHARED, copy, static_cast<off_t>(place.offset));
        check(again != MAP_FAILED && *static_cast<char*>(again) == 'x' && close(copy) == 0);
    }
    // The mapping outlives the file, and the number is an ordinary one again.
    check(buffer.bytes[0] == 'x' && open("plain", O_RDWR | O_CREAT, 0600) == node);
    check(ioctl(node, drm::kBoMmapOffset, &place) == -1 && errno == ENOTTY);
}

void forking() {
    const int node = open(kNode, O_RDWR);
    const Buffer shared = create(node, 1);
    const pid_t child = fork();
    const size_t size = (child == 0 ? 1 : 2) << 16;
    for (int round = 0; round < 100; ++round) {
        drm::BoCreate request{.size = size};
        check(ioctl(node, drm::kBoCreate, &request) == 0 && request.size == size);
    }
    if (child == 0) {
        *when_idle(node, shared) = 'c';
        _exit(close(node));
    }
    int status = -1;
    check(waitpid(child, &status, 0) == child && status == 0 && *when_idle(node, shared) == 'c');
}

void before_exec() {
    check(dup2(open(kNode, O_RDWR), STDIN_FILENO) == STDIN_FILENO);
    check(execl("/proc/self/exe", "accel-user", "inherited", nullptr) == 0);
}

void after_exec() {
    check(driver_name(STDIN_FILENO) == "ethosu" && *create(STDIN_FILENO, 1).bytes == 0);
}

void pointers() {
    const int node = open(kNode, O_RDWR);
    void* const bad = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    drm::Version version{.name_length = 6, .name = static_cast<char*>(bad)};
    drm::DevQuery query{.size = sizeof(drm::NpuInfo), .pointer = drm::to_field(bad)};
    drm::CmdstreamBoCreate stream{.size = 64, .data = drm::to_field(bad)};
    drm::Submit submit{.jobs = drm::to_field(bad), .job_count = 1};
    const auto faults = [&](unsigned long request, void* argument) {
        return ioctl(node, request, argument) == -1 && errno == EFAULT;
    };
    check(faults(drm::kBoCreate, nullptr) && faults(drm::kBoCreate, bad));
    check(faults(drm::kVersion, &version) && faults(drm::kDevQuery, &query));
    check(faults(drm::kCmdstreamBoCreate, &stream) && faults(drm::kSubmit, &submit));
    check(mmap(nullptr, 1, PROT_READ, MAP_SHARED, node, 0) == MAP_FAILED && errno == EINVAL);
    check(driver_name(node) == "ethosu");
}

void others() {
    umask(0);
    struct stat status{};
    const int file = openat(AT_FDCWD, "accel0", O_RDWR | O_CREAT, 0641);
    check(write(file, "text", 4) == 4 && fstat(file, &status) == 0 && (status.st_mode & 0777) == 0641);
    for (const int again : open_in_every_way("accel0")) {
        errno = 0;
        int unread = 0;
        void* const bytes = mmap(nullptr, 4, PROT_READ, MAP_PRIVATE, again, 0);
        check(bytes != MAP_FAILED && std::memcmp(bytes, "text", 4) == 0);
        check(ioctl(again, FIONREAD, &unread) == 0 && unread == 4 && errno == 0);
    }
    check(open("missing", O_RDONLY) == -1 && errno == ENOENT);
}

}  // namespace

int main(int count, char** arguments) {
    using Part = std::pair<std::string_view, void (*)()>;
    for (const auto& [name, run] : {Part{"teflon", teflon},
                                    {"descriptors", descriptors},
                                    {"fork", forking},
                                    {"exec", before_exec},
                                    {"inherited", after_exec},
                                    {"pointers", pointers},
                                    {"others", others}}) {
        if (count == 2 && name == arguments[1]) {
            run();
            return 0;
        }
    }
    return 2;
}
